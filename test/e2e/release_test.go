//go:build e2e && linux

package e2e

import (
	"fmt"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"
)

func (s site) tool(folder string, args ...string) string {
	s.Helper()
	command := exec.CommandContext(s.Context(), args[0], args[1:]...)
	var stderr strings.Builder
	command.Dir, command.Stderr = folder, &stderr
	output, err := command.Output()
	if err != nil {
		s.Fatalf("%q: %v\n%s%s", args, err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// TestNewestKubernetes has the default minor release, on Debian 13.
func TestNewestKubernetes(t *testing.T) {
	long(t)
	s := newSite(t, `name: e2e-newest
hosts:
  - {name: cp1, address: 10.5.0.11, role: control-plane}
  - {name: w1, address: 10.5.0.21, role: worker}
controlPlane: {endpoint: 10.5.0.10}
network: {proxyMode: nftables}
loadBalancer: {pools: [{name: lan, addresses: [10.5.0.100-10.5.0.101]}]}
manifests: [apps]
waive: [cgroup-v1]
`).withDemoApps()
	defer func(usual string) { bundle = usual }(bundle)
	bundle = s.tool("../..", "kit/build.sh", "v1.37")
	s.up("--debian", "13").slipway(0, "apply")
	s.equal(s.sh("cp1", `kubectl get nodes -o jsonpath='{range .items[*].status.nodeInfo}{.kubeletVersion} {.osImage}{"\n"}{end}' | uniq`),
		"v1.37.2 Debian GNU/Linux 13 (trixie)")
	s.servesApps("10.5.0.100", time.Minute)
	s.isWhole("cp1")
}

// TestNewerReleases creates the first release that the default kit lacks, and upgrades it to the newest.
func TestNewerReleases(t *testing.T) {
	long(t)
	s := newSite(t, `name: e2e-newer
kubernetes: {version: "1.35"}
hosts:
  - {name: cp1, address: 10.36.0.11, role: control-plane}
  - {name: w1, address: 10.36.0.21, role: worker}
loadBalancer: {pools: [{name: lan, addresses: [10.36.0.100-10.36.0.101]}]}
manifests: [apps]
waive: [cgroup-v1]
`).withDemoApps().up()
	defer func(usual string) { bundle = usual }(bundle)
	before := "1.35"
	for _, minor := range []string{"1.35", "1.36", "1.37"} {
		s.step(minor, func(s site) {
			s.edit("cluster.yaml", strconv.Quote(before), strconv.Quote(minor))
			before, bundle = minor, s.tool("../..", "kit/build.sh", "v"+minor)
			s.slipway(0, "apply")
			s.equal(s.sh("cp1", `{ kubectl get nodes -o jsonpath='{range .items[*]}{.status.nodeInfo.kubeletVersion}{"\n"}{end}'
				kubectl version | sed -n 's/^Server Version: //p'; } | cut -d. -f1,2 | xargs`), fmt.Sprintf("v%s v%[1]s v%[1]s", minor))
			s.servesApps("10.36.0.100", time.Minute)
			s.isWhole("cp1")
		})
	}
}

const decoyHost = "hosts:\n  - {name: cp1, address: 10.7.0.11, role: control-plane}\n"

// TestInstalledRehearsal runs the program as users get it, with files whose hosts can really be reached.
func TestInstalledRehearsal(t *testing.T) {
	long(t)
	decoy := newSite(t, "name: e2e-decoy\n"+decoyHost).up()
	s := newSite(t, "name: e2e-rehearsal\n"+decoyHost)
	s.Cleanup(func() { s.lab("down") })
	checkout := s.tool(".", "git", "rev-parse", "--show-toplevel")
	s.tool(s.folder, "git", "clone", "--quiet", "file://"+checkout, "clone")
	s.tool(s.folder+"/clone", "make", "dist", "PLATFORMS=linux/"+runtime.GOARCH)
	s.tool(s.folder+"/clone", "env", "GOBIN="+s.folder+"/bin", "go", "install", "./cmd/slipway")
	s.tool(s.folder, "sh", "-ec",
		`(cd clone/dist; sha256sum --check SHA256SUMS; grep -q pkg:golang/k8s.io/client-go@ *.cdx.json)
		mkdir -p root/var/lib/dpkg; dpkg --root=root --log=dpkg.log --install clone/dist/*.deb; rm -rf clone
		test -s root/usr/share/bash-completion/completions/slipway`)
	packaged, installed := s.folder+"/root/usr/bin/slipway", s.folder+"/bin/slipway"
	s.contains(s.tool(s.folder, packaged, "version"), "slipway v")

	s.write("ssh_config", fmt.Sprintf("Host *\n  ProxyCommand %s lab exec --name e2e-decoy -- ssh -W 127.0.0.1:22 cp1\n", program)+
		decoy.onLAN("sh", "-c", "cat $SLIPWAY_SSH_CONFIG").stdout)
	t.Setenv("SLIPWAY_SSH_CONFIG", s.folder+"/ssh_config")
	logins := func() int {
		return decode[int](decoy, decoy.sh("cp1", "journalctl --sync; journalctl --unit ssh | grep -c Accepted"))
	}
	// Outside a rehearsal, this file does lead to the decoy.
	s.contains(s.expect(1, s.run("status"), nil).stderr, "no host holds the cluster")
	before := logins()
	s.contains(s.tool(s.folder, packaged, "rehearse", "--bundle", bundle), "passed   dns")
	s.edit("cluster.yaml", "control-plane}", "control-plane, local: true}")
	t.Setenv("SLIPWAY_SSH_CONFIG", "")
	s.contains(s.tool(s.folder, installed, "rehearse", "--bundle", bundle), "passed   dns")
	s.equal(fmt.Sprint(logins()), fmt.Sprint(before+1))
	decoy.sh("cp1", "test ! -e /etc/slipway")
	s.tool(s.folder, "test", "!", "-e", "/etc/slipway")
}
