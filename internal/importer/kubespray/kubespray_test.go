package kubespray

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/slipway-k8s/slipway/internal/spec"
)

const roles = "[kube_control_plane]\na ip=10.0.0.1\n"

// form is an inventory, as a txtar whose first file is the inventory itself. All of has must be in what comes of it.
type form struct {
	files string
	has   []string
}

func ini(text string, has ...string) form { return form{"-- hosts.ini --\n" + text, has} }

func vars(text string, has ...string) form {
	return ini(roles+"-- group_vars/all.yml --\n"+text, has...)
}

var forms = map[string]form{
	"a .cfg":                {"-- inventory.cfg --\n" + roles, []string{"<a=10.0.0.1=control-plane>"}},
	"no extension":          {"-- hosts --\n" + roles, []string{"<a=10.0.0.1=control-plane>"}},
	"INI in a .yaml":        {"-- hosts.yaml --\n---\n" + roles, []string{"<a=10.0.0.1=control-plane>"}},
	"hosts before sections": ini("b ansible_host=10.0.0.2\n"+roles+"[kube_node]\nb", "<b=10.0.0.2=worker a=10.0.0.1=control-plane>"),
	"variables over lines": ini("[all]\nb ansible_host=gate.example\nb ip=10.0.0.2\n[kube_node]\nb ansible_port=2222\n"+roles, "b=10.0.0.2=worker",
		"{address: gate.example, port: 2222}"),
	"ranges": ini(roles+"[kube_node]\n10.0.1.[1:5:2]\nn0[0:2]\nn[009:010].lan\nr[a:b]:2200\n",
		"10.0.1.1=10.0.1.1=worker 10.0.1.3=10.0.1.3=worker 10.0.1.5=", "n00=", "n02=", "n009.lan=", "n010.lan=", "{address: rb, port: 2200}"),
	"children and vars": ini("[masters]\na ip=10.0.0.1\n[empty]\n[kube_control_plane:children]\nmasters\nundefined\n[all:vars]\nAnsible_User = 'ops'\n"+
		"[masters:vars]\nnode_labels={'disk': 'ssd'}\n",
		"<a=10.0.0.1=control-plane>", "user: ops", "labels: {disk: ssd}"),
	"comments": ini("; one\n# two\n[kube_control_plane] # three\na ansible_host=10.0.0.1  # ip=10.3.0.1\n#b ip=10.0.0.2\n",
		"<a=10.0.0.1=control-plane>"),
	"ProxyCommand": ini(roles+"[all:vars]\n"+`ansible_ssh_common_args='-o ProxyCommand="ssh -W %h:%p -q -p 2200 me@gate.example"'`,
		"jump: me@gate.example:2200"),
	"ProxyCommand on a host's line": ini("[kube_control_plane]\n"+
		`a ip=10.0.0.1 ansible_ssh_common_args="-o StrictHostKeyChecking=no -o ProxyCommand='ssh -W %h:%p gate'"`,
		"jump: gate", "ansible_ssh_common_args all but the bastion"),
	"another ProxyCommand": ini(roles+"[all:vars]\nansible_ssh_common_args=-o ProxyCommand='nc %h %p'", "ansible_ssh_common_args"),
	"YAML": {`-- hosts.yaml --
all:
  vars: {ansible_user: ops}
  hosts:
    a: &one {ansible_host: 10.0.0.1, ip: 10.0.0.1, access_ip: null}
    b:
      <<: *one
      ip: 10.0.0.2
      node_labels: {disk: ssd, spare: ""}
      node_taints: [gpu=true:NoSchedule]
  children:
    kube_control_plane:
      hosts:
        a:
    kube_node:
      hosts: {b: {}}
      vars: {ansible_port: 2222}
    calico_rr:
      hosts: {}
`, []string{"<a=10.0.0.1=control-plane b=10.0.0.2=worker>", "user: ops", "port: 2222", `labels: {disk: ssd, spare: ""}`, "gpu=true:NoSchedule"}},
	"old names": ini("[kube-master]\na ansible_ssh_host=10.0.0.1 ansible_ssh_user=ops\n[kube-controlplane]\nb ip=10.0.0.2\n[kube-node]\nc ip=10.0.0.3\n"+
		"[kube_node]\nd ip=10.0.0.4\n-- group_vars/k8s-cluster.yml --\nkube_version: v1.34.3",
		"<a=10.0.0.1=control-plane b=10.0.0.2=control-plane c=10.0.0.3=worker d=10.0.0.4=worker>", "user: ops", "version: 1.34.3",
		"endpoint: 10.0.0.1\n  vip: none"),
	"a bastion host":  ini("bastion ansible_host=203.0.113.1 ansible_user=me\n"+roles, "<a=10.0.0.1=control-plane>", "jump: me@203.0.113.1"),
	"a bastion group": ini(roles+"[bastion]\ngate ansible_host=203.0.113.1 ansible_port=2200\n", "<a=10.0.0.1=control-plane>", "jump: 203.0.113.1:2200"),
	"precedence": ini(roles+"[all:vars]\nkube_version=1.33.1\n-- group_vars/all/x.yml --\nkube_version: 1.33.2\nkube_proxy_mode: ipvs\n"+
		"-- group_vars/k8s_cluster/any name.yaml --\nkube_version: 1.33.3\n-- group_vars/etcd.yml --\nkube_pods_subnet: 10.1.0.0/16\n"+
		"-- host_vars/a/main.yml --\nkube_proxy_mode: nftables\n-- group_vars/all/x.yml.bak --\n{{{\n", "version: 1.33.3", "proxyMode: nftables",
		"podCIDR: 10.233.64.0/18", "group_vars/etcd.yml kube_pods_subnet"),
	"credentials": ini(roles+"-- credentials/kubeadm_certificate_key.creds --\n{{{hidden\n-- group_vars/all/credentials/key --\n{{{hidden\n",
		"<a=10.0.0.1=control-plane>"),
	"Kubespray's defaults": ini(roles, "adopt: true", "cni: calico", "podCIDR: 10.233.64.0/18", "serviceCIDR: 10.233.0.0/18", "proxyMode: ipvs"),
	"metallb_config": vars("metallb_enabled: true\nmetallb_config:\n  address_pools:\n    Main_Pool: {ip_range: [10.0.0.80-10.0.0.89], "+
		"avoid_buggy_ips: true}\n  layer3:\n    metallb_peers:\n      one: {peer_address: 10.0.0.254, peer_asn: 64512, my_asn: 64513}\n",
		"{name: main-pool, addresses: [10.0.0.80-10.0.0.89]}", "asn: 64513", "{address: 10.0.0.254, asn: 64512}", "controller: none",
		"metallb_config.address_pools.Main_Pool.avoid_buggy_ips"),
	"metallb_ip_range": vars("metallb_enabled: yes\nmetallb_ip_range: [10.0.0.80/30]\ningress_nginx_enabled: True",
		"addresses: [10.0.0.80-10.0.0.83]", "controller: nginx"),
	"kube-vip and references": vars("kube_vip_enabled: true\nkube_vip_controlplane_enabled: true\nkube_vip_address: '{{ vip }}'\nvip: 10.0.0.9\n"+
		"loadbalancer_apiserver: {address: '{{kube_vip_address}}', port: 6443}", "endpoint: 10.0.0.9:6443\n  vip: kube-vip"),
	"loadbalancer_apiserver": vars("loadbalancer_apiserver: {address: 10.0.0.9, port: 8383}\napiserver_loadbalancer_domain_name: api.example.com",
		"endpoint: 10.0.0.9:8383\n  vip: none", "- api.example.com"),
	"templates": vars("kube_version: \"{{ v | default('1.34.1') }}\"\nansible_user: \"{{ lookup('env', 'hidden') }}\"\n"+
		"kube_proxy_mode: '{{ kube_proxy_mode }}'", "kube_version a template", "ansible_user a template", "kube_proxy_mode a template"),
	"secrets": vars("ansible_password: hidden\nansible_user: '{{ ansible_password }}'\nhttp_proxy: http://me:hidden@proxy:3128\n"+
		"ansible_become_pass: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  hidden\n-- group_vars/k8s_cluster.yml --\n$ANSIBLE_VAULT;1.1;AES256\nhidden",
		"ansible_password a password", "http_proxy a password", "ansible_become_pass a vault value", "the whole file a vault value", "SLIPWAY_SUDO_PASSWORD"),
	"separate etcd":  ini(roles+"[etcd]\ne1 ip=10.0.0.7\n", "<a=10.0.0.1=control-plane>", "e1 runs etcd apart"),
	"another CNI":    vars("kube_network_plugin: cilium", "cni: none", "cilium is unsupported"),
	"an old version": vars("kube_version: v1.24.6", "Upgrade with Kubespray first"),
	"a group as host": ini(roles+"[kube_node]\nkube_control_plane\n[k8s_cluster]\nkube_node\n", "<a=10.0.0.1=control-plane>",
		"kube_control_plane is a group"),
	"groups in a ring":  ini(roles+"[x:children]\nkube_control_plane\n[kube_control_plane:children]\nx\n", "<a=10.0.0.1=control-plane>"),
	"a shared address":  ini(roles+"[kube_node]\nb ip=10.0.0.1\n", "mistakes [a and b share the address 10.0.0.1"),
	"only a DNS name":   ini("[kube_control_plane]\na ansible_host=a.example\n", "mistakes [a has no IPv4 address"),
	"all commented out": ini("[all]\n# a ip=10.0.0.1\n[kube_control_plane]\n# a\n", "commented out"),
	"unrendered":        ini("[all]\n${connection_strings_master}\n"+roles, "hosts.ini:2 is still a template"),
	"an open quote":     ini(roles+"b ansible_password='hidden\n", "hosts.ini:3 has a quote"),
	"deep nesting":      ini("all: "+strings.Repeat("{children: {a: ", 4000)+"{}"+strings.Repeat("}}", 4000), "hosts.ini:1: The YAML is nested deeper"),
	"repeated ranges":   ini(roles+strings.Repeat("n[1:4000] a=1 b=2 c=3\n", 1000), "with its ranges written out"),
	"a huge range":      ini(roles+"n[0:999][0:999]\n", "more than 5000 hosts"),
}

// outcome is all that an import says, in one text.
func outcome(t *testing.T, files string, save func(string) string) string {
	folder := filepath.Join(t.TempDir(), "site")
	for _, file := range txtar.Parse([]byte(files)).Files {
		path := filepath.Join(folder, file.Name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(save(string(file.Data))), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	draft, err := Import(folder)
	if err != nil {
		return err.Error()
	}
	text, err := draft.YAML()
	if problems := spec.Parse("", text).Problems; err != nil || len(problems) > 0 && len(draft.Mistakes) == 0 {
		t.Errorf("%v, %+v in:\n%s", err, problems, text)
	}
	var hosts []string
	for _, h := range draft.Hosts {
		hosts = append(hosts, fmt.Sprintf("%s=%s=%s", h.Name, h.Address, h.Role))
	}
	return fmt.Sprintf("<%s>\n%s%v\n%v\nmistakes %v", strings.Join(hosts, " "), text, draft.Left, draft.Notes, draft.Mistakes)
}

func TestForms(t *testing.T) {
	onWindows := func(text string) string {
		return "\ufeff" + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\r\n")
	}
	for name, f := range forms {
		t.Run(name, func(t *testing.T) {
			got := outcome(t, f.files, strings.Clone)
			for _, want := range f.has {
				if !strings.Contains(got, want) || strings.Contains(got, "hidden") {
					t.Errorf("%q is missing from, or a secret is in:\n%s", want, got)
				}
			}
			if other := outcome(t, f.files, onWindows); other != got {
				t.Errorf("with a BOM, CRLF and no last line end:\n%s", other)
			}
		})
	}
}
