//go:build e2e && linux

package e2e

import (
	"strings"
	"sync"
	"testing"
)

// The lab plays these servers, on its LAN and beyond it.
const forwardingFile = `name: e2e-dns
hosts: [{name: cp1, address: 10.38.0.11, role: control-plane}]
dns: {forward: [{zone: near.example, to: [10.38.0.53]}, {zone: far.example, to: [192.0.2.53]}]}
`

// An answer shows which server was asked, and only the second has an SOA. Port 53 is left out, as the twins ask there by default.
const zoneServers = `serve() { PATH=$PATH:/usr/sbin timeout 1200 dnsmasq --no-daemon --conf-file=/dev/null --no-resolv --no-hosts "$@" & }
serve --port 5301 --local /corp.example/ --host-record wiki.corp.example,192.0.2.1
serve --port 5353 --auth-server ns.test,10.38.0.1 --auth-zone lab.corp.example --host-record wiki.lab.corp.example,192.0.2.2
until [ -s serving ] || [ $SECONDS -gt 1200 ]; do sleep 0.2; done; kill $(jobs -p); wait`

const askingPod = `kubectl run asker --image busybox:1.35.0 --restart Never --command -- sleep 1000
kubectl wait --for condition=Ready pod/asker --timeout 2m`

// serveZones runs name servers on the LAN, until stop or the end of the test.
func (s site) serveZones() (stop func()) {
	s.write("serving", "")
	wait := s.inBackground(zoneServers)
	stop = sync.OnceFunc(func() {
		s.write("serving", "stop")
		wait()
	})
	s.Cleanup(stop)
	return stop
}

func TestDNSForwarding(t *testing.T) {
	s := newSite(t, forwardingFile).up()
	stop := s.serveZones()
	s.edit("cluster.yaml", "]}]}", "]}, {zone: corp.example, to: [10.38.0.1:5301]}]}")
	const corefile = `kubectl -n kube-system get configmap coredns -o jsonpath='{.data.Corefile}'`
	const servers = `kubectl -n kube-system get pods -l k8s-app=kube-dns -o jsonpath='{.items[*].status.containerStatuses[0].containerID}'`
	applies := func(s site) {
		s.contains(decode[checks](s, s.slipway(0, "apply", "-o", "json").stdout).results(), "dns=passed", "dns-forward=passed")
		s.slipway(0, "plan", "--exit-code")
	}
	resolves := func(s site, name, address string) {
		s.contains(s.sh("cp1", "kubectl exec asker -- nslookup -type=a "+name), "Address: "+address)
	}

	s.step("a new cluster forwards a zone", func(s site) {
		applies(s)
		s.sh("cp1", askingPod)
		resolves(s, "wiki.corp.example.", "192.0.2.1")
	})
	s.step("a zone below it gets its own server, with no restart", func(s site) {
		before := s.sh("cp1", servers)
		s.edit("cluster.yaml", "]}]}", `]}, {zone: LAB.corp.example., to: ["10.38.0.1:5353"]}]}`)
		s.contains(s.slipway(0, "plan").stdout, "forward lab.corp.example 10.38.0.1:5353")
		applies(s)
		resolves(s, "wiki.lab.corp.example.", "192.0.2.2")
		resolves(s, "wiki.corp.example.", "192.0.2.1")
		s.equal(s.sh("cp1", servers), before)
	})
	s.longStep("verify names a zone that CoreDNS does not forward", func(s site) {
		defer s.edit("cluster.yaml", "zone: corp.example", "zone: elsewhere.example")()
		s.contains(s.slipway(1, "verify").stdout, "for the zone elsewhere.example", "the zone's own server gives REFUSED")
	})
	s.longStep("verify names a server that is down", func(s site) {
		stop()
		s.contains(s.slipway(1, "verify").stdout, "no name server of the zone corp.example answers a pod on cp1: 10.38.0.1:5301")
	})
	s.step("zones that leave the file leave the Corefile", func(s site) {
		s.write("cluster.yaml", strings.Split(s.read("cluster.yaml"), "dns:")[0])
		s.slipway(0, "apply")
		s.equal(s.sh("cp1", corefile+" | grep forward"), "forward . /etc/resolv.conf {")
	})
}
