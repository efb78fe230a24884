//go:build e2e && linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"
)

func (s site) label(host, labels string) {
	s.edit("cluster.yaml", "{name: "+host+",", "{name: "+host+", labels: {"+labels+"},")
}

func hasOneWriter(s site) {
	state := func() string {
		return s.sh("w1", "cat /etc/containerd/certs.d/*/* 2>/dev/null || true") + s.sh("cp1", "kubectl get node w1 -o jsonpath='{.metadata.labels.run}'")
	}
	file := s.read("cluster.yaml")
	s.write("cluster.yaml", file+"registries: [{name: example.test, mirrors: [\"http://sleeper.test\"]}]\n")
	s.label("w1", "run: sleeper")
	var taken string
	woken := s.applyUntil(`^\d+ changes`, func(p *os.Process) {
		s.check(p.Signal(syscall.SIGSTOP))
		defer func() { s.check(p.Signal(syscall.SIGCONT)) }()
		s.write("cluster.yaml", file)
		s.contains(s.slipway(1, "reboot", "w1").stderr, "is locked by 'slipway apply' of root", "process "+fmt.Sprint(p.Pid))
		s.slipway(0, "status")
		s.eventually(2*time.Minute, func() error {
			if got := s.run(inLab([]string{"apply"})...); got.code != 0 {
				return errors.New(got.String())
			}
			return nil
		})
		taken = state()
	})
	s.contains(s.expect(1, woken, nil).stderr, "has lost its lock")
	s.equal(state(), taken)
	s.slipway(0, "plan", "--exit-code")
}

func grantsAccess(s site) {
	as := func(kubeconfig, command string) string {
		output, _ := s.try("cp2", "cat >/root/grant <<'END'\n"+kubeconfig+"END\nkubectl --kubeconfig /root/grant "+command)
		return output
	}
	grant := func(args ...string) string {
		return s.expect(0, s.onLAN(append([]string{program, "kubeconfig", "--user", "dana"}, args...)...), args).stdout
	}
	viewer, editor := grant("--role", "view", "--ttl", "20s"), grant("--role", "edit", "--namespace", "demo")
	s.contains(as(viewer, "-n demo get deployments"), "app1")
	s.contains(as(viewer, "-n demo get secrets"), "Forbidden")
	s.contains(as(editor, "auth can-i delete deployments"), "yes")
	s.contains(as(editor, "-n kube-system get secrets"), "Forbidden")
	s.eventually(time.Minute, func() error {
		if got := as(viewer, "-n demo get deployments"); !strings.Contains(got, "Unauthorized") && !strings.Contains(got, "provide credentials") {
			return errors.New(got)
		}
		return nil
	})
	s.contains(s.slipway(2, "kubeconfig", "--user", "dana", "--role", "veiw").stderr, "no ClusterRole")
}

// running names the containers of a host's pods whose names match.
func (s site) running(host, pattern string) string {
	return s.sh(host, "crictl ps --quiet --name '"+pattern+"' | sort; systemctl show --property=InvocationID containerd")
}

func reconfigures(s site) {
	const untouched = "^(etcd|kube-apiserver|kube-controller-manager)$"
	const mirror = "registries: [{name: example.test, mirrors: [\"http://mirror.test\"]}]\nsnapshots: {every: 1m, keep: 2}\n"
	before := s.running("cp2", untouched)
	s.edit("cluster.yaml", "hosts:",
		"  patches: {kubeadm: {scheduler: {extraArgs: [{name: v, value: \"1\"}]}}, kubelet: {maxPods: 90}, kubeProxy: {configSyncPeriod: 7m0s}}\nhosts:")
	s.edit("cluster.yaml", "10.4.0.10}\n", "10.4.0.10, certificateNames: [new.example.test]}\n"+mirror)
	s.edit("cluster.yaml", "name: lan", "name: renamed")
	const pods = `kubectl get nodes -o jsonpath='{.items[*].status.capacity.pods}'`
	s.slipway(0, "apply", "--limit", "w2")
	s.awaitOn("cp1", `test "$(`+pods+`)" = "110 110 110 110 90"`)
	s.inOrder(s.slipway(0, "apply").stdout, "cp1: Update the control plane done", "cp2: Update the control plane ...", "cp2: Update the kubelet done",
		"cp3: Update the kubelet ...")
	s.equal(s.running("cp2", untouched), before)
	s.equal(s.sh("cp1", pods), "90 90 90 90 90")
	s.contains(s.sh("cp3",
		`pgrep -a kube-scheduler; kubectl --tls-server-name new.example.test --server https://10.4.0.13:6443 -n metallb-system get ipaddresspools -o name
		curl --silent 127.0.0.1:10249/configz`), "--v=1", "io/renamed", "7m0s")
	s.isWhole("cp1", "cp2", "cp3")

	const snapshots = "/var/lib/slipway/snapshots/"
	s.equal(s.sh("cp1", "for n in 1 2 3; do touch "+snapshots+"etcd-2020010$n.db; done; systemctl start slipway-snapshot.service; ls "+snapshots+" | wc -l"),
		"2")
	s.slipway(0, "backup", "scheduled.backup", "--from", "cp1:"+s.sh("cp1", "ls "+snapshots+"* | tail -1"))
	s.plantAll([]fault{{name: "snapshots have stopped", rule: "snapshot-stale", says: "On cp2", settles: true,
		plant: on("cp2", "systemctl stop slipway-snapshot.timer; touch -d '1 hour ago' "+snapshots+"* /etc/systemd/system/slipway-snapshot.timer")}}, "doctor")

	s.lay(layout{upgraded.version, upgraded.hosts, upgraded.more + "snapshots: {disabled: true}\n"})
	s.contains(s.slipway(0, "apply").stdout, "- /etc/containerd/certs.d/example.test/hosts.toml", "- IPAddressPool metallb-system/renamed", "-new.example.test")
	s.equal(s.sh("cp1", pods), "110 110 110 110 110")
	s.sh("cp1", "! systemctl is-active slipway-snapshot.timer")
	s.lay(upgraded).slipway(0, "apply")
}

func failsGate(s site) {
	before := s.running("cp2", ".")
	s.edit("cluster.yaml", "hosts:", "  patches: {kubeadm: {controllerManager: {extraArgs: [{name: no-such-flag, value: x}]}}}\nhosts:")
	s.contains(s.slipway(1, "apply", "--wait", "40s").stderr, "cp1: ", "unknown flag: --no-such-flag", "have not been changed", "put the file back")
	s.equal(s.running("cp2", "."), before)
	s.servesApps(ingress, 5*time.Second)
	s.awaitPage(5*time.Second, "ok", "--insecure", "https://10.4.0.10:6443/readyz")
	s.lay(upgraded).slipway(0, "apply")
	s.equal(s.sh("cp2", "kubectl -n kube-system get configmap kubeadm-config -o yaml | grep -c no-such-flag || true"), "0")
	s.isWhole("cp1", "cp2", "cp3")
}

func rebootsInTurn(s site) {
	const boot = "cat /proc/sys/kernel/random/boot_id"
	worker := s.sh("cp1", `kubectl -n demo create poddisruptionbudget tight --selector app=app1 --min-available 2 >/dev/null
		kubectl -n demo get pods -l app=app1 --sort-by .spec.nodeName -o jsonpath='{.items[-1].spec.nodeName}'`)
	before := s.sh(worker, boot) + s.sh("cp3", boot)
	s.contains(s.slipway(1, "reboot", worker, "--wait", "15s").stderr, "the pod demo/app1-", "budget tight")
	s.equal(s.sh(worker, boot)+s.sh("cp3", boot), before)
	s.sh("cp1", "kubectl -n demo delete poddisruptionbudget tight; kubectl cordon cp3")
	s.inOrder(s.slipway(0, "reboot", worker, "cp3").stdout, "cp3: Reboot done", "cp3: Pass the health gate ready", worker+": Drain done",
		worker+": Reboot done")
	if strings.Contains(before, s.sh(worker, boot)) || strings.Contains(before, s.sh("cp3", boot)) {
		s.Fatal("a host did not reboot")
	}
	// A cordon of the user's own stays.
	s.equal(s.sh("cp1", "kubectl get nodes --field-selector spec.unschedulable=true -o name; kubectl uncordon cp3 >/dev/null"), "node/cp3")
	s.awaitHealthy()
}

func goesOnWithout(s site) {
	s.lab("stop", "cp3", "w2")
	for _, host := range []string{"cp3", "w2"} {
		s.edit("cluster.yaml", "{name: "+host+",", "{maintenance: true, name: "+host+",")
	}
	s.label("w1", "while: away")
	s.awaitOn("cp1", "test $(kubectl get nodes | grep -c NotReady) = 2")
	s.contains(s.slipway(0, "apply").stdout, "+label while=away", "each of 3 nodes")
	s.contains(s.refused("quorum-at-risk", "reboot", "cp1"), "cp3 is down")
	s.edit("cluster.yaml", entry("cp2"), "")
	s.contains(s.refused("quorum-at-risk", "apply", "--prune"), "without cp2", "cp3 is down")
	s.lab("start", "cp3", "w2")
	s.lay(upgraded).awaitHealthy()
	s.slipway(0, "apply")
}

func renews(s site) {
	type listing struct {
		Certificates []struct {
			Host, Path string
			NotAfter   time.Time
		}
	}
	endOf := func(host string) (end time.Time) {
		for _, found := range decode[listing](s, s.slipway(0, "certs", "-o", "json").stdout).Certificates {
			if found.Host == host && strings.HasSuffix(found.Path, "/apiserver.crt") {
				end = found.NotAfter
			}
		}
		return end
	}
	before := endOf("cp2")
	s.contains(s.slipway(0, "certs", "renew", "cp2").stdout, "cp2: Hand the VIP over", "cp2: Pass the health gate ready")
	if after := endOf("cp2"); !after.After(before) {
		s.Fatalf("it expired at %s, and now at %s", before, after)
	}
	login := func(host string) string {
		pem := s.sh("cp1", `kubeadm kubeconfig user --client-name system:node:`+host+
			` --org system:nodes --validity-period 1s 2>/dev/null | awk '/client-.*-data/ {print $2}' | base64 -d`)
		return "cat >/var/lib/kubelet/pki/kubelet-client-current.pem <<END\n" + pem + "\nEND"
	}
	for host, script := range map[string]string{"w1": login("w1"), "cp3": login("cp3")} {
		s.sh(host, script)
	}
	for _, host := range []string{"cp1", "cp2", "cp3"} {
		s.sh(host, `printf 'apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n`+
			`kubernetesVersion: v1.34.3\ncertificateValidityPeriod: 1s\n' >/root/brief; kubeadm certs renew all --config /root/brief`)
	}
	s.lab("reboot", "cp1", "cp2", "cp3", "w1")
	s.contains(s.slipway(0, "certs").stdout, "EXPIRED")
	s.contains(s.slipway(0, "certs", "renew").stdout, "the API does not answer", "w1: Renew the kubelet's certificate done")
	s.awaitHealthy()
	s.slipway(0, "apply")
}

func takesPlainKubeadm(s site) {
	s.contains(s.sh("cp2", "kubeadm upgrade plan v1.34.3"), "Cluster version: 1.34.3")
	s.contains(s.expect(1, s.onLAN("sh", "-c", `echo another | "$0" reset w2 --log apply.log`, program), nil).stderr,
		"Type the cluster's name", "nothing was changed")
	// Slipway leaves the programs and images, and the node is then joined by hand.
	s.sh("cp1", "kubectl drain w2 --ignore-daemonsets --delete-emptydir-data --grace-period 1")
	s.sh("w2", forget)
	s.sh("cp1", "kubectl delete node w2")
	s.sh("w2", s.sh("cp1", "kubeadm token create --print-join-command")+" --ignore-preflight-errors=SystemVerification")
	s.awaitOn("cp1", "kubectl get node w2 | grep -w Ready")
	s.sh("cp1", "kubeadm token list | awk 'NR > 1 {print $1}' | xargs kubeadm token delete")
	s.contains(s.refused("leftover-cluster", "reset", "w2"), "did not make")
	undo := s.edit("cluster.yaml", entry("w2"), "")
	if shown := s.slipway(0, "plan", "--prune").stdout; !strings.Contains(shown, "w2 is not in the file") || strings.Contains(shown, "Node w2") {
		s.Fatal(shown)
	}
	undo()
	s.lab("wipe", "w2")
	s.slipway(0, "apply")
}

const localVolume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: on-w2}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], ` +
	`local: {path: /srv/data},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [w2]}]}]}}}}`

func removes(s site) {
	s.sh("cp2", "kubectl apply -f - <<'END'\n"+localVolume+"\nEND")
	s.sh("w2", "mkdir -p /srv/data; echo kept >/srv/data/file")
	s.edit("cluster.yaml", entry("w2"), "")
	s.contains(s.slipway(1, "apply", "--prune").stderr, "--abandon on-w2")
	answered := s.onLAN("sh", "-c", `echo y | "$0" apply --bundle "$1" --log apply.log`, program, bundle)
	s.contains(s.expect(0, answered, nil).String(), "Remove w2, and abandon the volumes on-w2?", "w2: Drain done")
	s.equal(s.sh("w2", "cat /srv/data/file; ls /usr/local/bin"), "kept")
	s.equal(s.sh("cp2", "kubectl delete persistentvolume on-w2 >/dev/null; kubectl get nodes -o name | xargs"), "node/cp2 node/cp3 node/cp4 node/w1")
	s.isWhole("cp2", "cp3", "cp4")
}

func prunesAddons(s site) {
	s.lab("up")
	s.slipway(0, "apply")
	s.sh("cp2", "kubectl -n traefik create configmap mine")
	s.edit("cluster.yaml", withPool, "")
	s.contains(s.slipway(0, "apply").stdout, "leave Namespace traefik to you, as it holds ConfigMap traefik/mine", "- Namespace metallb-system")
	s.equal(s.sh("cp2", "kubectl -n traefik get configmap mine -o name; kubectl -n traefik get deployments,services -o name; "+
		"kubectl get crds,ingressclasses -o name"), "configmap/mine")
	s.slipway(0, "plan", "--exit-code")
}
