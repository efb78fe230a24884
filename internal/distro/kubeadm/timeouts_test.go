package kubeadm

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/await"
)

func TestKubeadmKeepsItsOwnTimeoutsUnlessTheRunIsSlow(t *testing.T) {
	if got := scaledTimeouts(t.Context()); got != (timeouts{}) {
		t.Errorf("a usual run sets %+v", got)
	}
	want := timeouts{
		ControlPlaneComponentHealthCheck: "12m0s", KubeletHealthCheck: "12m0s", KubernetesAPICall: "3m0s", EtcdAPICall: "6m0s",
		TLSBootstrap: "15m0s", Discovery: "15m0s",
	}
	if got := scaledTimeouts(await.WithScale(t.Context(), 3)); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
