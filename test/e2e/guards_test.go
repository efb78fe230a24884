//go:build e2e && linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// audited takes the kubelet's maxPods, and the resource whose requests are logged.
const audited = `kubernetes:
  patches:
    kubelet: {maxPods: %d}
    kubeadm:
      apiServer:
        extraArgs: [{name: audit-policy-file, value: /etc/audit/policy.yaml}, {name: audit-log-path, value: "-"}]
        extraVolumes: [{name: audit, hostPath: /etc/audit, mountPath: /etc/audit, readOnly: true}]
system:
  files:
    - path: /etc/audit/policy.yaml
      content: |
        apiVersion: audit.k8s.io/v1
        kind: Policy
        rules: [{level: Metadata, resources: [{group: "", resources: [%s]}]}]
`

// pinnedApp can run only on w2.
const pinnedApp = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: on-w2}, ` +
	`spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /srv},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [w2]}]}]}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, ` +
	`spec: {volumeName: on-w2, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: pinned}, ` +
	`spec: {selector: {matchLabels: {app: pinned}}, template: {metadata: {labels: {app: pinned}}, spec: {
  terminationGracePeriodSeconds: 1, volumes: [{name: data, persistentVolumeClaim: {claimName: data}}],
  containers: [{name: main, image: "busybox:1.35.0", command: [sleep, "9999"], volumeMounts: [{name: data, mountPath: /data}]}]}}}}
`

// strangersNode is one that someone else joined, and that is down, with a pod.
const strangersNode = `kubectl create -f - <<'END'
{apiVersion: v1, kind: Node, metadata: {name: stranger}, spec: {taints: [{key: theirs, effect: NoSchedule}]}}
---
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: theirs}, spec: {selector: {matchLabels: {app: theirs}}, template: {metadata: {labels: {app: theirs}},
  spec: {nodeName: stranger, containers: [{name: main, image: "busybox:1.35.0"}]}}}}
END`

// TestGuards has apply, reset and certs renew meet silent hosts, failed probes and others' nodes.
func TestGuards(t *testing.T) {
	long(t)
	file := func(hosts string, maxPods int, resource string) string {
		text := "apiVersion: slipway/v1\nkind: Cluster\nname: e2e-guards\nhosts:\n"
		for name := range strings.FieldsSeq(hosts) {
			text += entry(name)
		}
		return text + withVIP + withPool + "manifests: [pinned.yaml]\n" + fmt.Sprintf(audited, maxPods, resource)
	}
	const all = "cp1 cp2 cp3 w1 w2"
	s := newSite(t, "")
	s.write("pinned.yaml", pinnedApp)
	s.write("cluster.yaml", file(all, 100, "limitranges"))
	s.up().slipway(0, "apply")
	inMaintenance := func(s site, host string) (undo func()) {
		s.lab("stop", host)
		return s.edit("cluster.yaml", "{name: "+host+",", "{maintenance: true, name: "+host+",")
	}

	s.step("the pods of another's node stay", func(s site) {
		s.sh("cp1", strangersNode)
		s.awaitOn("cp1", "kubectl get pods -l app=theirs -o name | grep theirs")
		s.contains(s.slipway(0, "plan", "--exit-code").stdout, "stranger is not in the file")
		s.sh("cp1", "kubectl delete replicaset/theirs node/stranger; kubectl delete pods --all-namespaces --field-selector spec.nodeName=stranger --force")
	})
	s.step("an edited audit policy takes effect, and a kubelet restarts only once its host can be spared", func(s site) {
		s.write("cluster.yaml", file(all, 90, "podtemplates"))
		s.inOrder(s.slipway(0, "apply").stdout, "cp3: Update the control plane done",
			"cp1: Make sure of the quorum ready", "cp1: Hand the VIP over done", "cp1: Update the kubelet done",
			"cp2: Hand the VIP over done", "cp2: Update the kubelet done")
		s.sh("cp2", "kubectl --server https://127.0.0.1:6443 get podtemplate witness || true")
		s.awaitOn("cp2", "crictl logs $(crictl ps --quiet --name kube-apiserver) 2>&1 | grep podtemplates/witness")
		s.isWhole("cp1", "cp2", "cp3")
	})
	s.step("a failed probe of the API lifts no guard", func(s site) {
		// The cluster works all along, and only the admin's kubeconfig is gone.
		const admin = "/etc/kubernetes/admin.conf"
		for _, host := range []string{"cp1", "cp2", "cp3"} {
			s.sh(host, "mv "+admin+" /root")
			defer s.sh(host, "mv /root/admin.conf "+admin)
		}
		s.refused("api-unreachable", "certs", "renew")
		s.contains(s.slipway(1, "reset", "w2").stderr, "nothing was changed", "--without-api")
		s.sh("w2", "systemctl is-active kubelet")
	})
	s.step("a worker that has just lost its power blocks nothing once it is in maintenance", func(s site) {
		defer inMaintenance(s, "w2")()
		s.contains(s.slipway(0, "apply").stdout, "in maintenance, is down", "- Pod default/pinned-", "the claim default/data is on a node that is down")
		s.lab("start", "w2")
	})
	s.step("a host is removed with its volume", func(s site) {
		s.awaitHealthy()
		s.write("cluster.yaml", file("cp1 cp2 cp3 w1", 90, "podtemplates"))
		s.contains(s.slipway(0, "apply", "--prune", "--abandon", "on-w2").stdout, "w2: Leave the cluster done", "until you delete its claim")
	})
	s.step("no kubelet of the control plane restarts while etcd needs its host", func(s site) {
		s.write("cluster.yaml", file("cp1 cp2 cp3 w1", 80, "podtemplates"))
		inMaintenance(s, "cp3")
		s.contains(s.refused("quorum-at-risk", "apply"), "cp3 is down")
	})
}
