//go:build e2e && linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const keptBackups = "/var/lib/slipway/backups/"

// keysAndData names the files of a host that hold a private key, the key of the Secrets or a database of etcd's.
// It leaves out sshd's keys, and programs, which have those words too.
const keysAndData = `grep -rlsaE -e '-----BEGIN ([A-Z]+ )?PRIVATE KEY|client-key-data|secretbox|/registry/namespaces/' ` +
	`/etc /root /srv /tmp /var/lib /var/log /var/tmp --exclude-dir={ssh,containerd,dpkg,apt} || true`

func (s site) holdsNoKeys(host string) {
	s.Helper()
	s.equal(s.sh(host, keysAndData), "")
}

// userHasNoKeys looks in the site's folder, which has the log. The tests make it the user's configuration folder too.
func (s site) userHasNoKeys() {
	s.Helper()
	found, _ := exec.Command("grep", "-rla", "PRIVATE KEY", s.folder).CombinedOutput() // it fails when it finds none
	s.equal(string(found), "")
}

func (s site) killUpgradeAfter(line string) {
	s.Helper()
	s.expect(-1, s.applyUntil(line, func(process *os.Process) { s.check(process.Kill()) }), nil)
}

func (s site) runsVersion(version string) {
	s.Helper()
	s.equal(s.sh("cp1", `{ kubectl get nodes -o jsonpath='{range .items[*]}{.status.nodeInfo.kubeletVersion}{"\n"}{end}'
		kubectl -n kube-system get pods -o jsonpath='{.items[*].spec.containers[*].image}' | `+
		`grep -oE 'kube-(apiserver|proxy):v[0-9.]*' | cut -d: -f2; } | sort -u`), "v"+version)
}

// TestRestoreAfterUpgrade goes back from an upgrade that was resumed, with nothing but the new cluster file.
func TestRestoreAfterUpgrade(t *testing.T) {
	long(t)
	s := newSite(t, "").lay(layout{"1.33.4", "cp1 w1", ""})
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(s.folder, "config"))
	s.up().slipway(0, "apply")
	s.sh("cp1", "kubectl create configmap early")
	s.awaitOn("cp1", "ls /var/lib/slipway/snapshots/etcd-*.db")

	s.lay(layout{"1.34.3", "cp1 w1", ""}).step("a resumed upgrade leaves its backup alone", func(s site) {
		s.killUpgradeAfter("cp1: Store the cluster's settings done")
		kept := s.sh("cp1", "sha256sum "+keptBackups+"*-1.33.4.backup")
		s.write("before.backup", "")
		s.contains(s.slipway(0, "apply", "--backup", "before.backup").stdout, "takes no backup")
		s.equal(s.read("before.backup"), "")
		s.equal(s.sh("cp1", "sha256sum "+keptBackups+"*"), kept)
	})
	s.step("no key is in the user's folders", site.userHasNoKeys)
	s.step("the backup's own file is accepted in an empty folder", func(s site) {
		s.contains(s.sh("cp1", "tar -xOf "+keptBackups+"* cluster.yaml"), "version: 1.33.4")
		empty := site{s.TB, s.TempDir(), s.transcript}
		s.expect(0, s.onLAN("sh", "-c", `ssh cp1 "sudo sh -c 'cat `+keptBackups+`*'" >"$0/b.backup"`, empty.folder), nil)
		asked := s.onLAN("sh", "-c", `cd "$0" && exec "$@"`, empty.folder, program, "restore", "b.backup", "--bundle", bundle, "--log", "log")
		s.contains(asked.String(), "the one in the backup is used", "Restore the control plane", "--yes")
	})
	s.step("restore takes it from the host", func(s site) {
		s.sh("cp1", "kubectl create configmap late")
		s.contains(s.slipway(0, "restore", "--from", "cp1").stdout, "goes back to Kubernetes 1.33.4")
		s.equal(s.sh("cp1", "kubectl get configmap early late --ignore-not-found -o name"), "configmap/early")
		s.runsVersion("1.33.4")
		s.lay(layout{"1.33.4", "cp1 w1", ""}).isWhole("cp1")
	})
}

const movedFolders = `  patches:
    kubeadm:
      certificatesDir: /srv/keys
      etcd: {local: {dataDir: /srv/etcd, extraArgs: [{name: wal-dir, value: /srv/etcd/log}]}}
`

func (s site) layMoved(version, hosts string) site {
	s.lay(layout{version, hosts, withVIP}).edit("cluster.yaml", "hosts:\n", movedFolders+"hosts:\n")
	return s
}

// TestWayBack follows the advice after a killed upgrade, on a cluster whose folders a patch has moved.
func TestWayBack(t *testing.T) {
	long(t)
	s := newSite(t, "")
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(s.folder, "config"))
	s.layMoved("1.33.4", "cp1 cp2").up().slipway(0, "apply")
	s.sh("cp1", "kubectl create configmap early")
	s.layMoved("1.34.3", "cp1 cp2").killUpgradeAfter("cp1: Record the settings done")
	s.userHasNoKeys()
	if resumed := s.slipway(0, "plan").stdout; strings.Contains(resumed, "Back up before") || !strings.Contains(resumed, "takes no backup") {
		s.Errorf("a resumed upgrade would take a backup:\n%s", resumed)
	}
	s.equal(s.sh("cp2", "sha256sum "+keptBackups+"*"), s.sh("cp1", "sha256sum "+keptBackups+"*"))
	fix := s.layMoved("1.33.4", "cp1 cp2").refused("version-unsupported", "apply")
	s.contains(fix, "'slipway restore --from ")
	s.slipway(0, strings.Fields(regexp.MustCompile(`'slipway (.*?)'`).FindStringSubmatch(fix)[1])...)
	s.runsVersion("1.33.4")
	s.sh("cp2", "kubectl get configmap early; ls /srv/etcd/log/*.wal /var/lib/slipway/aside/*/{member/snap/db,pki/ca.key}; test ! -e /var/lib/etcd/member")
	s.isWhole("cp1", "cp2")
}

// TestNoKeyIsLeftBehind has access that was revoked, a host that is removed and a full reset. Its steps do not depend on each other's checks.
func TestNoKeyIsLeftBehind(t *testing.T) {
	long(t)
	s := newSite(t, "").layMoved("1.34.3", "cp1 cp2").up()
	step := func(name string, work func(site)) {
		t.Run(name, func(t *testing.T) { work(site{t, s.folder, s.transcript}) })
	}
	step("the disk of the moved folder is the one that is judged", func(s site) {
		s.sh("cp2", "mkdir -p /srv/etcd; mount -t tmpfs -o size=20m small /srv/etcd")
		defer s.sh("cp2", "umount /srv/etcd")
		s.contains(s.refused("resources-low", "check"), "/srv/etcd has 20 MiB free")
	})
	s.slipway(0, "apply")
	step("a restore brings no revoked access back", func(s site) {
		const grants = "kubectl get clusterrolebindings -l slipway/grant-ends -o jsonpath='{.items[*].metadata.name}'"
		for _, user := range []string{"dana", "eve"} {
			s.slipway(0, "kubeconfig", "--user", user, "--role", "view", "--out", user+".yaml")
		}
		s.contains(s.slipway(2, "kubeconfig", "--user", "dana", "--role", "view", "--ttl", "5000d").stderr, "CA expires")
		danas, eves, _ := strings.Cut(s.sh("cp1", grants), " ")
		s.slipway(0, "backup", "b.backup")
		s.sh("cp1", "kubectl delete clusterrolebinding "+eves)
		s.slipway(0, "restore", "b.backup")
		s.equal(s.sh("cp1", grants), danas)
	})
	step("a removed host holds no key and no etcd data", func(s site) {
		// As an upgrade leaves them, and one that failed in kubeadm.
		s.sh("cp2", "for d in "+keptBackups+" /etc/kubernetes/tmp/kubeadm-backup-etcd; do mkdir -p $d; cp /etc/kubernetes/pki/ca.key $d; done")
		s.awaitOn("cp2", "ls /var/lib/slipway/snapshots/etcd-*.db")
		before := s.sh("cp2", keysAndData)
		s.layMoved("1.34.3", "cp1").slipway(0, "apply", "--prune")
		s.holdsNoKeys("cp2")
		s.contains(before, "/slipway/snapshots/", "/slipway/aside/", keptBackups, "/kubernetes/tmp/", "/srv/etcd/member/snap/db", "/srv/etcd/log/")
	})
	step("a backup with etcd down copies the moved database", func(s site) {
		s.sh("cp1", "rm /etc/kubernetes/manifests/etcd.yaml; crictl ps --quiet --name '^etcd$' | xargs -r crictl stop")
		s.contains(s.slipway(0, "backup", "raw.backup").stdout, "no quorum")
	})
	step("a full reset leaves nothing that would need the keys", func(s site) {
		s.slipway(0, "reset", "--without-api")
		s.holdsNoKeys("cp1")
	})
}

// TestRestoreKeepsAdoptedRuntime restores onto a host whose containerd and kubelet are the user's.
func TestRestoreKeepsAdoptedRuntime(t *testing.T) {
	long(t)
	s := newSite(t, "").lay(layout{"1.33.4", "cp1", ""}).up()
	s.slipway(0, "apply")
	s.sh("cp1", forget+"\n"+asPackage+"\necho '# mine' >>/etc/containerd/config.toml")
	s.byHand(strings.Replace(plainConfig, "networking: {podSubnet: 10.50.0.0/16}", "clusterName: e2e-daytwo\nnetworking: {podSubnet: 10.244.0.0/16}", 1))
	s.sh("cp1", s.flannelByHand()+"\nkubectl taint node cp1 node-role.kubernetes.io/control-plane-")
	s.adopts(s.slipway(0, "import", "cluster", "cp1").stdout, "cp1")
	const theirs = `cat /etc/containerd/config.toml; systemctl show --property=InvocationID containerd; type -ap kubelet kubeadm; ` +
		`grep ^adopted: /etc/slipway/member.yaml
		kubectl get daemonsets -A -o jsonpath='{range .items[*]}{.metadata.name} {.metadata.generation} {end}'`
	before := s.sh("cp1", theirs)
	s.slipway(0, "backup", "b.backup")
	s.slipway(0, "restore", "b.backup")
	s.equal(s.sh("cp1", theirs), before)
	s.slipway(0, "plan", "--exit-code")
}
