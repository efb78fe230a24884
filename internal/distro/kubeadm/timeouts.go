package kubeadm

import (
	"context"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
)

type timeouts struct {
	// ControlPlaneComponentHealthCheck is also how long the static pods' startup probes last.
	ControlPlaneComponentHealthCheck string `json:"controlPlaneComponentHealthCheck,omitempty"`
	KubeletHealthCheck               string `json:"kubeletHealthCheck,omitempty"`
	KubernetesAPICall                string `json:"kubernetesAPICall,omitempty"`
	EtcdAPICall                      string `json:"etcdAPICall,omitempty"`
	TLSBootstrap                     string `json:"tlsBootstrap,omitempty"`
	Discovery                        string `json:"discovery,omitempty"`
	UpgradeManifests                 string `json:"upgradeManifests,omitempty"`
}

// scaledTimeouts has those of kubeadm's defaults that the run makes longer.
func scaledTimeouts(ctx context.Context) timeouts {
	scaled := func(usual time.Duration) string {
		if limit := await.Scaled(ctx, usual); limit > usual {
			return limit.String()
		}
		return ""
	}
	return timeouts{
		ControlPlaneComponentHealthCheck: scaled(4 * time.Minute), KubeletHealthCheck: scaled(4 * time.Minute),
		KubernetesAPICall: scaled(time.Minute), EtcdAPICall: scaled(2 * time.Minute),
		TLSBootstrap: scaled(5 * time.Minute), Discovery: scaled(5 * time.Minute),
	}
}
