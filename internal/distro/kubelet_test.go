package distro

import (
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/model/modeltest"
)

func TestAHostsKubeletPatchWins(t *testing.T) {
	_, cluster := modeltest.New(t, "kubernetes: {patches: {kubelet: {maxPods: 90, podPidsLimit: 500}}}")
	plain, patched := cluster.Nodes[0], cluster.Nodes[3]
	patched.Kubelet = "{maxPods: 200, failSwapOn: false, systemReserved: {memory: 3Gi}}"
	got, err := NodeKubelet(cluster, patched)
	for _, want := range []string{"maxPods: 200\n", "podPidsLimit: 500\n", "memory: 3Gi\n"} {
		if err != nil || !strings.Contains(got, want) || strings.Contains(got, "kubeReserved") {
			t.Errorf("got %v, and want %q and no default reservation in:\n%s", err, want, got)
		}
	}
	if !cluster.KeepsSwap(patched) || cluster.KeepsSwap(plain) {
		t.Error("only the patched host should keep its swap")
	}
}
