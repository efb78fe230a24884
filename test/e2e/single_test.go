//go:build e2e && linux

package e2e

import (
	"testing"
	"time"
)

const singleFile = `name: e2e-single
hosts: [{name: solo, address: 172.16.9.4, role: control-plane}]
loadBalancer: {pools: [{name: lan, addresses: [172.16.9.50]}]}
proxy: {https: "http://me:` + mark + `-proxy@172.16.9.1:3128"}
registries: [{name: registry.example.test, mirrors: ["http://172.16.9.1:5000"]}]
kubernetes:
  patches:
    kubeadm: {apiServer: {extraArgs: [{name: event-ttl, value: 2h}]}}
    kubelet: {maxPods: 77}
manifests: [apps, custom]
`

// The resource comes before its definition, and its namespace is nowhere defined.
const customResources = `apiVersion: example.test/v1
kind: Widget
metadata: {name: first}
spec: {text: "$(touch /injected); 'quoted' \"twice\""}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

// It runs long enough to be called ready each time.
const crashingApp = `apiVersion: apps/v1
kind: Deployment
metadata: {name: crashing, namespace: tools}
spec:
  selector: {matchLabels: {app: crashing}}
  template:
    metadata: {labels: {app: crashing}}
    spec:
      containers:
        - name: main
          image: busybox:1.35.0
          command: [sh, -c, 'echo "the database refused $WORD"; sleep 1; exit 7']
          env: [{name: WORD, valueFrom: {secretKeyRef: {name: word, key: word}}}]
`

// TestSingleHost also covers manifests, the lesser fields of the file, and what a failed run shows.
func TestSingleHost(t *testing.T) {
	s := newSite(t, singleFile).withDemoApps()
	s.write("custom/kustomization.yaml", "namespace: tools\nresources: [widgets.yaml]\ngeneratorOptions: {disableNameSuffixHash: true}\n"+
		"secretGenerator: [{name: word, literals: [word="+mark+"-one]}]\n")
	s.write("custom/widgets.yaml", customResources)
	s.up()
	commandLines := watchCommandLines()
	defer commandLines()
	s.sh("solo", `echo '/swap.img none swap sw 0 0' >>/etc/fstab; mkdir -p /etc/containerd; `+
		`echo 'disabled_plugins = ["cri"] # `+mark+`' >/etc/containerd/config.toml`)

	s.step("a service that does not start is shown with its journal", func(s site) {
		s.sh("solo", `mkdir -p /etc/systemd/system/containerd.service.d; `+
			`printf '[Service]\nRestart=no\nExecStartPre=sh -c "echo the disk is on fire; exit 1"\n' >/etc/systemd/system/containerd.service.d/fault.conf`)
		s.contains(s.slipway(1, "apply").stderr, "solo: Install containerd", "the disk is on fire", "apply.log")
		s.sh("solo", `rm /etc/systemd/system/containerd.service.d/fault.conf; grep disabled_plugins /etc/containerd/config.toml.before-slipway`)
	})
	s.step("one host needs no VIP and runs workloads", func(s site) {
		got := s.slipway(0, "apply", "-o", "json")
		s.contains(got.stderr, "+ Namespace tools")
		// The ingress has the pool's only address.
		s.equal(decode[checks](s, got.stdout).results(),
			"api=passed pods=passed pod-to-pod=skipped service=passed dns=passed node-port=passed load-balancer=skipped ingress=passed network-policy=passed")
		s.servesApps("172.16.9.50", 10*time.Second)
		s.isWhole("solo")
		s.sh("solo", "test ! -e /etc/kubernetes/manifests/keepalived.yaml")
	})
	s.step("the file's settings reach the host", func(s site) {
		s.equal(s.sh("solo", `kubectl -n tools get widget first -o jsonpath='{.spec.text}'; test ! -e /injected`), `$(touch /injected); 'quoted' "twice"`)
		s.equal(s.sh("solo", `kubectl get node solo -o jsonpath='{.status.capacity.pods}'`), "77")
		s.contains(s.sh("solo", "cat /etc/kubernetes/manifests/kube-apiserver.yaml"), "--event-ttl=2h", "--encryption-provider-config=")
		s.contains(s.sh("solo", `tr '\0' '\n' </proc/$(systemctl show --value --property=MainPID containerd)/environ`), "HTTPS_PROXY=http://me:"+mark,
			".svc", "10.96.0.0/12")
		s.contains(s.sh("solo", "cat /etc/fstab"), "# /swap.img none swap")
		// Nothing listens there, and the error shows that containerd asked the mirror.
		s.contains(s.sh("solo", "crictl pull registry.example.test/app:1 2>&1 || true; journalctl --unit containerd --lines 20"), "172.16.9.1:5000")
	})
	s.step("certs and doctor cover the ingress's certificates", func(s site) { s.findsIngressCertificates("solo") })
	s.step("the API takes Calico's and kube-vip's objects", func(s site) { s.takesUnrunObjects("solo") })
	s.step("a backup is restored onto a blank host", func(s site) { s.restoresOntoBlank("solo") })
	s.step("reset leaves what is not Slipway's", func(s site) { s.resets("solo") })
	s.step("a changed secret is planned and not shown", func(s site) {
		s.edit("custom/kustomization.yaml", mark+"-one", mark+"-two")
		s.edit("cluster.yaml", mark+"-proxy", mark+"-other")
		s.contains(s.slipway(4, "plan", "--exit-code").stdout, "~ Secret tools/word", "data.word: (not shown)", "slipway-proxy.env (secret)")
		s.slipway(4, "plan", "--exit-code", "-o", "json")
	})
	s.step("a workload that does not start is named, with its log", func(s site) {
		s.write("apps/crashing.yaml", crashingApp)
		s.contains(s.slipway(1, "apply", "--wait", "25s").stderr, "Deployment tools/crashing does not start", "status 7", "the database refused [redacted]")
	})
	s.step("an object that the API refuses is named", func(s site) {
		s.write("apps/crashing.yaml", "{apiVersion: example.test/v1, kind: Gadget, metadata: {name: lost}}\n")
		s.contains(s.slipway(1, "apply").stderr, "Gadget lost: the cluster has no kind Gadget")
	})
	s.longStep("a control plane that is down is explained over SSH", func(s site) {
		s.sh("solo", `sed -i s/--event-ttl/--no-such-flag/ /etc/kubernetes/manifests/kube-apiserver.yaml`)
		s.awaitOn("solo", `crictl ps --all --state exited --name kube-apiserver --quiet | head -1 | xargs crictl logs 2>&1 | grep no-such-flag`)
		s.contains(s.refused("api-unreachable", "verify"), "kube-apiserver has stopped", "unknown flag: --no-such-flag")
	})
	s.step("no secret shows", func(s site) { s.leaksNothing(commandLines(), "solo") })
}
