//go:build e2e && linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const stacksFile = `name: e2e-stacks
hosts:
  - {name: cp1, address: 10.8.0.11, role: control-plane}
  - {name: w1, address: 10.8.0.21, role: worker}
controlPlane: {endpoint: "10.8.0.1:7444", vip: none}
network: {proxyMode: iptables}
loadBalancer:
  bgp: {asn: 64600, peers: [{address: 10.8.0.1, asn: 64500, passwordEnv: BGP_PASSWORD}]}
  pools:
    - {name: routed, addresses: [10.200.0.1-10.200.0.9]}
    - {name: lan, addresses: [10.8.0.100], announce: layer2, interfaces: [eth0], autoAssign: false}
ingress: {gateway: true, tls: {certificate: ca.pem, key: key.pem}}
addons: [metrics-server, local-path]
charts: [{name: greeter, chart: greeter, values: {greeting: one, password: ` + mark + `-value}}]
manifests: [apps]
`

const bgpPassword = mark + "-bgp"

const routerSettings = `router bgp 64500
 bgp router-id 10.8.0.1
 no bgp ebgp-requires-policy
 neighbor nodes peer-group
 neighbor nodes remote-as 64600
 neighbor nodes password ` + bgpPassword + `
 neighbor 10.8.0.11 peer-group nodes
 neighbor 10.8.0.21 peer-group nodes
`

const balancerSettings = `listen api
  bind 10.8.0.1:7443
  timeout connect 3s
  timeout client 1h
  timeout server 1h
  server cp1 10.8.0.11:6443 check inter 500ms rise 1
`

// serve runs a program of Debian's on the lab's gateway until the test ends. The first package has the program.
func (s site) serve(packages []string, path string, args ...string) {
	root := s.tool("../..", append([]string{"kit/deb.sh"}, packages...)...)
	folders, _ := filepath.Glob(root + "/usr/lib/*-linux-gnu") // the pattern is well formed
	libraries := "LD_LIBRARY_PATH=" + strings.Join(folders, ":") + ":" + strings.Join(folders, "/frr:") + "/frr"
	// FRR wants a group of its own and writes to /var/tmp, so each program gets private ones.
	const private = `mount --bind group /etc/group; mount -t tmpfs none /var/tmp; exec env "$@"`
	command := s.command(append([]string{"lab", "exec", "--", "unshare", "--mount", "sh", "-ec", private, "sh", libraries, root + path}, args...)...)
	command.Stderr = s.Output()
	s.check(command.Start())
	s.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })
}

func (s site) startRouter() {
	s.write("bgpd.conf", routerSettings)
	s.write("zebra.conf", "")
	for _, daemon := range []string{"zebra", "bgpd"} {
		s.serve([]string{"frr", "libyang2", "libjson-c5", "libc-ares2"}, "/usr/lib/frr/"+daemon, "--user=root", "--group=root", "--vty_port=0",
			"--vty_socket="+s.folder,
			"--socket="+s.folder+"/zebra.sock", "--pid_file="+s.folder+"/"+daemon+".pid", "--config_file="+s.folder+"/"+daemon+".conf")
	}
}

// TestStacks has HAProxy in front of the API, an FRR router, the Gateway API, add-ons and a chart.
func TestStacks(t *testing.T) {
	long(t)
	s := newSite(t, stacksFile).withDemoApps()
	const ingress, name = "10.200.0.1", "greeter.example.test"
	s.check(os.CopyFS(s.folder+"/greeter", os.DirFS("../../examples/stacks/greeter")))
	s.tool(s.folder, "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem", "-out", "ca.pem", "-subj", "/CN=test",
		"-addext", "subjectAltName=DNS:*.example.test")
	// The lab itself serves the endpoint that it finds in the file.
	s.up().edit("cluster.yaml", ":7444", ":7443")
	s.write("group", "root:x:0:\nfrrvty:x:99:root\n")
	s.write("haproxy.cfg", balancerSettings)
	s.serve([]string{"haproxy", "liblua5.3-0", "libopentracing-c-wrapper0", "libopentracing1"}, "/usr/sbin/haproxy", "-db", "-f", "haproxy.cfg")
	s.startRouter()
	t.Setenv("BGP_PASSWORD", bgpPassword)
	commandLines := watchCommandLines()
	defer commandLines()
	greets := func(s site, want string) {
		s.Helper()
		s.awaitPage(time.Minute, want, "--cacert", "ca.pem", "--resolve", name+":443:"+ingress, "https://"+name)
	}

	s.step("it is built behind HAProxy, and the router learns the pool", func(s site) {
		s.equal(decode[checks](s, s.slipway(0, "apply", "-o", "json").stdout).results(), allPassed+" bgp=passed")
		s.servesApps(ingress, 30*time.Second)
		s.contains(s.onLAN("ip", "route", "show", ingress).stdout, "via 10.8.0.21", "proto bgp")
		s.isWhole("cp1")
		s.slipway(0, "doctor")
	})
	s.step("a pool in layer 2 serves only who asks for it", func(s site) {
		s.sh("cp1", `kubectl -n greeter expose deployment greeter --name=near --type=LoadBalancer --port=80 --target-port=8080 `+
			`--overrides='{"metadata": {"annotations": {"metallb.io/address-pool": "lan"}}}'`)
		s.awaitPage(time.Minute, "one", "http://10.8.0.100")
	})
	s.step("an HTTPRoute and an Ingress serve with the file's certificate", func(s site) {
		greets(s, "one")
		s.awaitPage(10*time.Second, "Hello from app1", "--cacert", "ca.pem", "--resolve", "other.example.test:443:"+ingress, "https://other.example.test/app1")
	})
	s.step("kubectl top works with TLS verified", func(s site) {
		s.awaitOn("cp1", `test $(kubectl top nodes --no-headers | grep -vc unknown) = 2`)
		s.sh("cp1", `! kubectl -n kube-system get deployment metrics-server -o yaml | grep insecure`)
	})
	s.step("new values upgrade the chart, and its volume outlives the pod", func(s site) {
		const revisions = "kubectl -n greeter get secrets -l owner=helm -o jsonpath='{.items[*].metadata.labels.status}'"
		s.equal(s.sh("cp1", revisions), "deployed")
		s.edit("cluster.yaml", "greeting: one", "greeting: two")
		s.edit("cluster.yaml", "proxyMode: iptables", "proxyMode: nftables")
		s.contains(s.slipway(0, "apply").stdout, "~ Helm release greeter/greeter", "restart kube-proxy")
		s.equal(s.sh("cp1", revisions), "superseded deployed")
		greets(s, "one\ntwo")
	})
	s.step("the change of mode left no rule of the old one", func(s site) {
		s.equal(s.sh("w1", `nft list tables | grep -c 'ip kube-proxy'; { iptables-nft-save; iptables-legacy-save; } | grep -c KUBE-SVC- || true`), "1\n0")
	})
	s.step("a wrong password fails verify", func(s site) {
		t.Setenv("BGP_PASSWORD", mark+"-wrong")
		s.contains(s.slipway(1, "apply").stdout, "failed   bgp", "no session with 10.8.0.1")
		t.Setenv("BGP_PASSWORD", bgpPassword)
	})
	s.step("add-ons go, and volumes stay", func(s site) {
		s.edit("cluster.yaml", "addons: [metrics-server, local-path]\n", "")
		s.contains(s.slipway(0, "apply").stdout, "- APIService v1beta1.metrics.k8s.io", "- StorageClass local-path")
		greets(s, "one\ntwo")
		s.isWhole("cp1")
	})
	s.step("no secret shows", func(s site) { s.leaksNothing(commandLines(), "cp1", "w1") })
}
