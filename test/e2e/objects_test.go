//go:build e2e && linux

package e2e

import (
	"strings"
)

const unrunFile = `apiVersion: slipway/v1
kind: Cluster
name: unrun
hosts: [{name: a, address: 192.0.2.5, role: control-plane, taints: ["site=edge:NoSchedule"]}]
controlPlane: {endpoint: 192.0.2.10, vip: kube-vip}
network: {cni: calico, NETWORK}
`

// kubeVIPVariables are from kube-vip/kube-vip pkg/kubevip/config_envvar.go.
const kubeVIPVariables = "address cp_enable cp_namespace port vip_arp vip_interface vip_leaderelection vip_leaseduration vip_leasename vip_nodename " +
	"vip_renewdeadline vip_retryperiod vip_subnet"

// takesUnrunObjects has a real API server judge what Slipway makes for Calico and kube-vip, whose images no registry here has.
func (s site) takesUnrunObjects(host string) {
	operator := decode[struct{ Dir string }](s, s.tool(s.folder, "go", "mod", "download", "-json", "github.com/tigera/operator@v1.42.3")).Dir
	s.tool(operator+"/pkg/imports/crds", "sh", "-ec", `for f in operator/*_installations.yaml operator/*_apiservers.yaml calico/v1.*/*_ipamconfigs.yaml `+
		`calico/v1.*/*_bgppeers.yaml calico/v1.*/*_bgpconfigurations.yaml; do cat $f; echo ---; done >"$0"`, s.folder+"/definitions")
	feed := func(text, command string) (string, error) {
		return s.try(host, "kubectl "+command+" <<'END'\n"+text+"\nEND")
	}
	_, err := feed(s.read("definitions"), "create --filename=-")
	s.check(err)
	s.sh(host, "kubectl wait --for=condition=Established crd --all; kubectl create namespace tigera-operator")
	s.write("unrun.yaml", strings.NewReplacer("NETWORK", "",
		"hosts: [", "hosts: [{name: b, address: 192.0.2.6, role: worker, os: windows}, ").Replace(unrunFile))
	s.expect(0, s.run("render", "-f", "unrun.yaml", "mixed"), nil)
	const judge = "create --dry-run=server --validate=strict --filename=-"
	taken, err := feed(s.read("mixed/addons/calico.yaml"), judge)
	s.check(err)
	s.contains(taken, "installation.operator.tigera.io/default created", "ipamconfig.crd.projectcalico.org/default created",
		"apiserver.operator.tigera.io/default created")
	for _, network := range []string{"proxyMode: nftables", "calico: {encapsulation: ipip}",
		"calico: {encapsulation: none, bgp: {peers: [{address: 192.0.2.1, asn: 64500, passwordEnv: HOME}]}}"} {
		s.write("unrun.yaml", strings.Replace(unrunFile, "NETWORK", network, 1))
		s.expect(0, s.run("render", "-f", "unrun.yaml", "unrun"), nil)
		taken, err := feed(s.read("unrun/addons/calico.yaml"), judge)
		s.check(err)
		s.contains(taken, "installation.operator.tigera.io/default created")
	}
	refusal, _ := feed(strings.Replace(s.read("unrun/addons/calico.yaml"), "natOutgoing", "natOut", 1), judge)
	s.contains(refusal, "unknown field", "bgppeer.crd.projectcalico.org/slipway-192-0-2-1 created")
	variables, err := feed(s.read("unrun/hosts/a/etc/kubernetes/manifests/kube-vip.yaml"), judge+" --output=jsonpath='{.spec.containers[0].env[*].name}'")
	s.check(err)
	for name := range strings.FieldsSeq(variables) {
		s.contains(" "+kubeVIPVariables+" ", " "+name+" ")
	}
}
