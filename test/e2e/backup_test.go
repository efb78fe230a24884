//go:build e2e && linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"filippo.io/age"
)

// viaKubeconfig reads a Secret through the endpoint, with the kubeconfig that was saved.
func (s site) viaKubeconfig(host, secret string) string {
	output, _ := s.try(host, "kubectl --kubeconfig <(cat <<'END'\n"+s.read("kubeconfig")+"END\n) get secret "+secret+" -o jsonpath='{.data.word}' | base64 -d")
	return output
}

func (s site) restoresOntoBlank(plane string) {
	key, err := age.GenerateX25519Identity()
	s.check(err)
	s.write("age.key", key.String()+"\n")
	s.sh(plane, "echo -n "+mark+" >/root/word; kubectl create secret generic kept --from-file /root/word")
	s.saveKubeconfig()
	identity := s.identity(plane)
	s.contains(s.slipway(0, "backup", "b.backup", "--encrypt-to", key.Recipient().String()).stdout, "volumes are not in it")
	info, err := os.Stat(filepath.Join(s.folder, "b.backup"))
	s.check(err)
	s.equal(info.Mode().String(), "-rw-------")

	s.lab("down")
	s.lab("up")
	whole := s.read("b.backup")
	for _, damaged := range []string{whole[:len(whole)-1], whole[:len(whole)/2] + "altered" + whole[len(whole)/2+7:]} {
		s.write("damaged.backup", damaged)
		s.contains(s.slipway(1, "restore", "damaged.backup", "--identity", "age.key").stderr, "damaged")
	}
	s.sh(plane, "test ! -e /run/slipway")
	s.inOrder(s.slipway(0, "restore", "b.backup", "--identity", "age.key").stdout, "Forget how the nodes were done", "Wait for kube-proxy ...")
	s.equal(s.viaKubeconfig(plane, "kept"), mark)
	s.equal(s.identity(plane), identity)
	s.contains(s.sh(plane, "etcdctl get /registry --rev 1000000000 2>&1 || true"), "has been compacted")
	// A restore does not wait for the user's pods, and one that came before flannel sits out a retry.
	s.awaitHealthy()
	s.servesApps(s.status().Ingress, time.Minute)
	s.slipway(0, "plan", "--exit-code")
}

func restoresWithoutQuorum(s site) {
	s.sh("cp2", "kubectl create secret generic early --from-literal word=before")
	s.saveKubeconfig()
	s.slipway(0, "backup", "b.backup")
	s.sh("cp2", "kubectl create secret generic late --from-literal word=after")
	s.lab("cut", "cp2", "cp3")
	before, served := s.running("cp4", "^etcd$"), s.running("w1", "kube-proxy")
	s.contains(s.refused("host-unreachable", "restore", "b.backup"), "cp2", "two live copies", "--gone cp2")
	s.contains(s.refused("host-unreachable", "restore", "b.backup", "--gone", "cp2"), "--gone cp3")
	s.equal(s.running("cp4", "^etcd$"), before)
	s.contains(s.slipway(0, "backup", "survivor.backup").stdout, "no quorum")

	s.lab("stop", "cp2", "cp3")
	s.slipway(0, "restore", "b.backup", "--gone", "cp2,cp3")
	s.equal(s.viaKubeconfig("cp4", "early"), "before")
	s.contains(s.viaKubeconfig("cp4", "late"), "not found")
	s.equal(s.running("w1", "kube-proxy"), served)
	s.sh("cp4", "ls /var/lib/slipway/aside/*/member/snap/db")

	// What the survivor had is restored too, now onto hosts of which one holds the cluster.
	s.lab("wipe", "cp2", "cp3")
	s.lab("mend", "cp2", "cp3")
	s.slipway(0, "restore", "survivor.backup")
	s.equal(s.viaKubeconfig("cp4", "late"), "after")
	s.isWhole("cp2", "cp3", "cp4")
}

// ownThings are a user's on a node: firewall rules, a program, and volumes under the kubelet's folder, of which one is busy and one in memory.
const ownThings = `iptables -N MINE; iptables -A INPUT -j MINE; iptables -A MINE -s 203.0.113.9 -m comment --comment 'not KUBE-SERVICES' -j DROP; ` +
	`nft add table ip mine
echo mine >/usr/local/bin/mine
for name in plain 'with space' busy; do
  mkdir -p "/srv/$name" "/var/lib/kubelet/plugins/csi/$name"; echo kept >"/srv/$name/file"; mount --bind "/srv/$name" "/var/lib/kubelet/plugins/csi/$name"
done
systemd-run --quiet --unit=busy --working-directory=/var/lib/kubelet/plugins/csi/busy sleep 600
mkdir /var/lib/kubelet/plugins/csi/memory; mount -t tmpfs memory /var/lib/kubelet/plugins/csi/memory; echo kept >/var/lib/kubelet/plugins/csi/memory/file`

func (s site) resets(host string) {
	s.sh(host, ownThings)
	s.contains(s.slipway(0, "reset").stdout, "This destroys the cluster")
	s.equal(s.sh(host, `cat /srv/{plain,'with space',busy}/file /var/lib/kubelet/plugins/csi/memory/file | xargs; ls /usr/local/bin; `+
		`nft list tables | grep -vE ' (filter|nat|mangle|raw)$'; iptables-save | grep -e '^-A' -e '^:[KFC][ULN][BAI]'`),
		"kept kept kept kept\nmine\ntable ip mine\n-A INPUT -j MINE\n"+`-A MINE -s 203.0.113.9/32 -m comment --comment "not KUBE-SERVICES" -j DROP`)
	s.sh(host, "systemctl stop busy; umount /var/lib/kubelet/plugins/csi/{busy,memory}; rm -r /var/lib/kubelet/plugins")
	left := s.sh(host, `find /etc/{kubernetes,containerd,slipway,cni} /opt/cni /var/lib/{kubelet,containerd,etcd} -mindepth 1 2>/dev/null || true; `+
		`grep -rls 'by Slipway' /etc || true
		ps -eo comm | grep -E 'kube|containerd|etcd|pause|flannel|keepalived' || true; ip -brief link | grep -vE '^(lo|eth0)' || true`)
	s.equal(strings.TrimSpace(left), "")
	s.sh(host, "test ! -e /var/lib/slipway/snapshots -a ! -e /var/lib/slipway/aside")
	s.contains(s.slipway(0, "reset").stdout, "nothing to do")
	s.slipway(0, "apply")
	s.servesApps(s.status().Ingress, time.Minute)
}
