//go:build e2e && linux

package e2e

import (
	"fmt"
	"slices"
	"testing"
)

var byKubeconfig = []string{"doctor", "--kubeconfig", "kubeconfig"}

func (s site) saveKubeconfig() {
	s.Helper()
	s.write("kubeconfig", s.expect(0, s.onLAN(program, "kubeconfig"), nil).stdout)
}

func create(objects string) func(site) {
	return on("cp1", "kubectl apply -f - <<'END'\n"+objects+"\nEND")
}

func kubectl(args string) func(site) { return on("cp1", "kubectl "+args) }

func poolWith(addresses string) string {
	return "{apiVersion: metallb.io/v1beta1, kind: IPAddressPool, metadata: {name: extra, namespace: metallb-system}, " +
		"spec: {autoAssign: false, addresses: [" + addresses + "]}}"
}

const needyApp = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: needy}, spec: {replicas: 3, selector: {matchLabels: {app: needy}}, ` +
	`template: {metadata: {labels: {app: needy}},
  spec: {terminationGracePeriodSeconds: 0, containers: [{name: main, image: "busybox:1.35.0", command: [sleep, "3600"], ` +
	`envFrom: [{secretRef: {name: login}}]}]}}}}`

// liveFaults are for the demo cluster.
func liveFaults(s site) []fault {
	const manifests, apiServer = "/etc/kubernetes/manifests/", "/etc/kubernetes/manifests/kube-apiserver.yaml"
	quick := append(slices.Clone(byKubeconfig), "--no-probes")
	onPlanes := func(script string) func(site) {
		return func(s site) {
			for _, host := range demoHosts[:3] {
				s.sh(host, script)
			}
		}
	}
	// resign gives the API server of cp2 a certificate that is right but for one thing.
	resign := func(change string) func(site) {
		return on("cp2", `mkdir /root/kept; mv /etc/kubernetes/pki/apiserver.{crt,key} /root/kept
			kubectl -n kube-system get configmap kubeadm-config -o jsonpath='{.data.ClusterConfiguration}' | sed '`+change+`' >/root/kept/config
			printf -- '---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n`+
			`localAPIEndpoint: {advertiseAddress: 192.168.64.12}' >>/root/kept/config
			kubeadm init phase certs apiserver --config /root/kept/config`)
	}
	unsign := by(on("cp2", "mv /root/kept/apiserver.* /etc/kubernetes/pki; rm -r /root/kept"))
	s.saveKubeconfig()
	return []fault{
		{name: "the selector typo", core: true, rule: "selector-matches-nothing",
			says: "has apq=app1, but the pods of Deployment demo/app1 have app=app1", also: quick,
			plant: kubectl(`-n demo patch service app1 --type=json -p '[{"op":"replace","path":"/spec/selector","value":{"apq":"app1"}}]'`)},
		{name: "an unknown target port", rule: "target-port-unknown", says: `"web"`, also: quick,
			plant: kubectl(`-n demo patch service app2 -p '{"spec":{"ports":[{"port":80,"targetPort":"web"}]}}'`),
			fix:   by(kubectl(`-n demo patch service app2 -p '{"spec":{"ports":[{"port":80,"targetPort":"http"}]}}'`))},
		{name: "an Ingress with no Service", rule: "ingress-backend-missing", says: "demo/gone", also: quick,
			plant: kubectl("-n demo create ingress lost --class=nginx --rule=lost.test/=gone:80"), fix: by(kubectl("-n demo delete ingress lost"))},
		{name: "an unknown class", rule: "ingress-class-missing", says: "ngnix", also: quick,
			plant: kubectl(`-n demo patch ingress apps --type=merge -p '{"spec":{"ingressClassName":"ngnix"}}'`)},
		{name: "a pool with no advertisement", core: true, rule: "pool-not-advertised", says: "Nothing advertises", also: quick,
			plant: create(poolWith("192.168.64.200/31"))},
		{name: "a pool over the nodes", core: true, rule: "pool-overlaps-host", says: "host w2", also: quick, plant: func(s site) { s.plantPoolOverNodes() },
			fix: func(s site, f finding) { create(poolWith(s.suggestion(f)))(s) }},
		{name: "a live pool on another subnet", rule: "pool-off-subnet", says: "192.168.77.1", also: byKubeconfig,
			plant: create(poolWith("192.168.77.1-192.168.77.4")),
			fix:   func(s site, f finding) { create(poolWith(s.suggestion(f)))(s) }},
		{name: "nobody announces", rule: "no-announcer", says: "Every node", also: quick,
			plant: kubectl("label nodes w1 w2 w3 node.kubernetes.io/exclude-from-external-load-balancers=")},
		{name: "the pools are full", rule: "pool-exhausted", says: "every address", settles: true, also: quick,
			plant: on("cp1", "for n in $(seq 10); do echo \"--- {apiVersion: v1, kind: Service, metadata: {name: lb$n, labels: {many: lb}}, "+
				"spec: {type: LoadBalancer, ports: [{port: 80}]}}\" | sed 's/ /\\n/'; done | kubectl create -f -"),
			fix: by(kubectl("delete services -l many=lb"))},
		{name: "a missing Secret", rule: "reference-missing", says: "3 unready pods of Deployment default/needy", settles: true, plant: create(needyApp),
			fix: by(on("cp1",
				"kubectl create secret generic login --from-literal=word=short; kubectl rollout status deployment needy; kubectl delete deployment needy"))},
		{name: "IPVS without strict ARP", rule: "strict-arp-off", says: "strictARP", also: quick,
			plant: on("cp1", "kubectl -n kube-system get configmap kube-proxy -o yaml | sed 's/mode: iptables/mode: ipvs/' | kubectl replace -f -"),
			fix:   by(on("cp1", "kubectl -n kube-system get configmap kube-proxy -o yaml | sed 's/mode: ipvs/mode: iptables/' | kubectl replace -f -"))},
		{name: "a foreign machine on the VIP", core: true, rule: "vip-conflict", says: "02:53:c0:a8:40:01",
			plant: onSwitch("ip", "address", "add", "192.168.64.10/32", "dev", "lan"),
			fix: func(s site, _ finding) {
				onSwitch("ip", "address", "delete", "192.168.64.10/32", "dev", "lan")(s)
				for _, host := range demoHosts {
					s.sh(host, "ip neighbour flush to 192.168.64.10")
				}
			}},
		{name: "a blocked VXLAN port", core: true, rule: "port-blocked", says: "UDP port 8472 (flannel's VXLAN) is blocked from w3 to w1.",
			plant: drop("w1", "input", "ip saddr 192.168.64.23 udp dport 8472"), fix: undrop("w1")},
		{name: "forwarded packets are dropped", rule: "overlay-broken", says: "to w2", also: byKubeconfig,
			plant: drop("w2", "forward", "iifname flannel.1"), fix: undrop("w2")},
		{name: "a smaller MTU on one link", core: true, rule: "mtu-mismatch", says: "On w2, eth0 has an MTU of 1300", also: byKubeconfig,
			plant: on("w2", "ip link set eth0 mtu 1300")},
		{name: "forwarding is off", rule: "forwarding-off", says: "On w3", also: byKubeconfig, plant: on("w3", "echo 0 >/proc/sys/net/ipv4/ip_forward")},
		{name: "the kubelet's port is closed", rule: "port-blocked", says: "TCP port 10250", also: quick,
			plant: drop("w1", "input", "tcp dport 10250"), fix: undrop("w1")},
		// This is how firewalld closes a port. The restart ends the connection that the API server has open.
		{name: "the kubelet's port is rejected", rule: "port-blocked", says: "TCP port 10250", settles: true, also: quick,
			plant: on("w1", "iptables -I INPUT -p tcp --dport 10250 --syn -j REJECT --reject-with icmp-host-prohibited; systemctl restart kubelet"),
			fix:   by(on("w1", "iptables -D INPUT -p tcp --dport 10250 --syn -j REJECT --reject-with icmp-host-prohibited"))},
		{name: "a CNI program is gone", rule: "cni-missing", says: "lacks bridge", plant: on("w1", "mv /opt/cni/bin/bridge /root"),
			fix: by(on("w1", "mv /root/bridge /opt/cni/bin"))},
		{name: "flannel took the VIP", rule: "node-address-is-vip", says: "the pod network", also: quick,
			plant: kubectl("annotate --overwrite node cp2 flannel.alpha.coreos.com/public-ip=192.168.64.10"),
			fix:   by(kubectl("-n kube-flannel delete pod --field-selector spec.nodeName=cp2"))},
		{name: "a certificate expires soon", rule: "cert-expiring", says: "apiserver.crt",
			plant: resign("s/^certificateValidityPeriod.*/certificateValidityPeriod: 240h/"), fix: unsign},
		{name: "a certificate lacks the endpoint", rule: "cert-missing-name", says: "On cp2", plant: resign("/192.168.64.10/d"), fix: unsign},
		{name: "no DNS server", rule: "dns-broken", says: "No DNS server", settles: true, also: quick,
			plant: kubectl("-n kube-system scale deployment coredns --replicas=0"), fix: by(kubectl("-n kube-system scale deployment coredns --replicas=2"))},
		{name: "a stopped kubelet", rule: "node-not-ready", says: "w3", settles: true, also: quick, plant: on("w3", "systemctl stop kubelet"),
			fix: by(on("w3", "systemctl start kubelet"))},
		{name: "a dead etcd member", core: true, rule: "etcd-member-dead", says: "cp3", settles: true, also: quick,
			plant: on("cp3", "mv "+manifests+"etcd.yaml /root"), fix: by(on("cp3", "mv /root/etcd.yaml "+manifests))},
		{name: "nobody holds the VIP", rule: "api-unreachable", says: "Nobody holds the VIP", settles: true,
			plant: onPlanes("mv " + manifests + "keepalived.yaml /root"), fix: by(func(s site) { s.slipway(0, "apply") })},
		{name: "an API that is down", rule: "api-unreachable", says: "unknown flag: --no-such-flag", settles: true,
			plant: onPlanes("sed -i s/--allow-privileged/--no-such-flag/ " + apiServer),
			fix:   by(onPlanes("sed -i s/--no-such-flag/--allow-privileged/ " + apiServer))},
	}
}

// plantPoolOverNodes gets past MetalLB's webhook, as a pool does that was made before the node joined.
func (s site) plantPoolOverNodes() {
	s.sh("cp1", `kubectl get validatingwebhookconfiguration metallb-webhook-configuration -o yaml | grep -v '^  \(resourceVersion\|uid\):' >/root/webhook; `+
		`kubectl delete -f /root/webhook`)
	s.awaitOn("cp1", "kubectl apply -f - <<'END'\n"+poolWith("192.168.64.22-192.168.64.23")+"\nEND")
	s.sh("cp1", "kubectl create -f /root/webhook")
}

// looksOnly has every command that only looks run on the healthy demo cluster.
func looksOnly(s site) {
	s.saveKubeconfig()
	state := func() string {
		return s.fingerprint() + s.sh("cp1", hostState) + s.sh("w1", hostState) + s.sh("cp1", "kubectl get namespaces -o name")
	}
	before := state()
	for _, args := range [][]string{{"check"}, {"doctor"}, byKubeconfig} {
		if found := s.diagnose(args...).unusual(); len(found) > 0 {
			s.Errorf("%q finds %+v", args, found)
		}
	}
	s.slipway(0, "plan", "--exit-code")
	s.contains(s.slipway(0, "inspect", "cp2").stdout, "kube-apiserver, from /etc/kubernetes/manifests/kube-apiserver.yaml:",
		"kube-proxy, from ConfigMap kube-system/kube-proxy, key config.conf:",
		"kubelet, from /var/lib/kubelet/kubeadm-flags.env:\n    --node-ip = 192.168.64.12", "containerd, from /etc/containerd/config.toml:",
		"/etc/kubernetes/admin.conf")
	s.write("saved.json", s.slipway(0, "inspect", "--html", "page.html", "-o", "json").stdout)
	s.equal(fmt.Sprint(decode[struct{ Differences []struct{ Setting string } }](s, s.read("saved.json")).Differences), "[]")
	s.contains(s.slipway(0, "inspect", "--compare", "saved.json:w1", "cp1").stdout, "kube-apiserver")
	s.contains(s.read("page.html"), "held by cp", "demo/app1", "2 of 2 ready")
	s.transcript.WriteString(s.read("page.html"))
	s.equal(state(), before)
}

// TestUpstreamManifests needs no lab.
func TestUpstreamManifests(t *testing.T) {
	s := newSite(t, "")
	s.write("flannel.yaml", s.fromBundle("flannel", "kube-flannel.yml"))
	s.write("metallb.yaml", s.fromBundle("metallb", "metallb-native.yaml"))
	s.contains(s.expect(0, s.run("doctor", "--manifests", "flannel.yaml", "metallb.yaml"), nil).stdout, "0 errors")
}
