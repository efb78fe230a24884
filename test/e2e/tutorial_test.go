//go:build e2e && linux

package e2e

import (
	"os"
	"regexp"
	"testing"
)

// TestTutorial runs the file and the commands of docs/tutorial.md as they stand there.
func TestTutorial(t *testing.T) {
	long(t)
	s := newSite(t, "")
	page, err := os.ReadFile("../../docs/tutorial.md")
	s.check(err)
	blocks := func(language string) (text string) {
		for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(page, -1) {
			text += string(block[1])
		}
		return text
	}
	s.write("cluster.yaml", blocks("yaml"))
	s.edit("cluster.yaml", "name: home", "name: e2e-tutorial")
	const offline = `export KUBECONFIG=$PWD/kubeconfig
		slipway() { if [ "$1" = apply ]; then set -- "$@" --yes --log apply.log --bundle "$bundle"; fi; "$program" "$@"; }` + "\n"
	run := s.up().onLAN("sh", "-ec", "program=$0 bundle=$1; "+offline+blocks("sh"), program, bundle)
	s.inOrder(s.expect(0, run, []string{"the tutorial"}).stdout, "The cluster e2e-tutorial is up", "Hello from Slipway", "The cluster is healthy.")
}
