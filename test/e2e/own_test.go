//go:build e2e && linux

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
)

// ownFile names the cluster file of someone's spare hosts.
const ownFile = "SLIPWAY_TEST_CLUSTER"

// TestLifecycle takes any cluster file through its life, and asks nothing of the hosts but what Slipway does.
// With ownFile it uses no lab, and ends with the hosts reset.
func TestLifecycle(t *testing.T) {
	long(t)
	s := newSite(t, "name: e2e-life\nhosts: [{name: solo, address: 10.4.0.11, role: control-plane}]\n")
	file, inLAN := os.Getenv(ownFile), []string{}
	if file == "" {
		file, inLAN = filepath.Join(s.up().folder, "cluster.yaml"), []string{program, "lab", "exec", "--"}
	}
	slipway := func(s site, args ...string) string {
		s.Helper()
		return s.tool(s.folder, slices.Concat(inLAN, []string{program, "--file", file}, args)...)
	}
	var source []string
	if bundle != "" {
		source = []string{"--bundle", bundle}
	}
	builds := func(s site, args ...string) {
		s.Helper()
		report := slipway(s, append(append(args, "--yes"), source...)...)
		_, checks, _ := strings.Cut(report, "Verifying")
		s.contains(checks, "passed   dns")
		s.Log(checks)
		slipway(s, append([]string{"plan", "--exit-code"}, source...)...)
	}
	// identity needs the first kubeconfig to work still.
	identity := func(s site) string {
		config, err := clientcmd.BuildConfigFromFlags("", s.folder+"/kubeconfig")
		s.check(err)
		s.write("ca.pem", string(config.CAData))
		s.write("login.pem", string(config.CertData)+string(config.KeyData))
		namespace := s.tool(s.folder, slices.Concat(inLAN,
			strings.Fields("curl --fail --silent --show-error --noproxy * --cacert ca.pem --cert login.pem "+config.Host+"/api/v1/namespaces/kube-system"))...)
		return decode[struct{ Metadata struct{ UID string } }](s, namespace).Metadata.UID
	}
	var first string

	s.step("the hosts are fit, and hold no cluster", func(s site) {
		slipway(s, append([]string{"check"}, source...)...)
		s.contains(slipway(s, append([]string{"plan"}, source...)...), "make the new cluster")
	})
	s.step("apply builds it, and doctor finds no error", func(s site) {
		builds(s, "apply")
		s.write("kubeconfig", slipway(s, "kubeconfig"))
		first = identity(s)
		slipway(s, "doctor")
		slipway(s, "inspect")
	})
	s.step("it lives through new certificates and a reboot", func(s site) {
		slipway(s, "certs", "renew", "--yes")
		slipway(s, "reboot", "--yes")
		builds(s, "apply")
	})
	s.step("a backup brings it back after a reset", func(s site) {
		slipway(s, "backup", "life.backup")
		slipway(s, "reset", "--yes")
		builds(s, "restore", "life.backup")
		s.equal(identity(s), first)
	})
	s.step("reset ends it", func(s site) {
		slipway(s, "reset", "--yes")
		s.contains(slipway(s, "reset", "--yes"), "nothing to do")
	})
}
