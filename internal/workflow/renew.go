package workflow

import (
	"fmt"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/facts"
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Renew gives the hosts new certificates, one at a time. It works without the API, so it can recover a cluster whose certificates have expired.
func Renew(now state.Cluster, want desired.Cluster) (op.Graph, error) {
	graph, apiDown := op.Graph{Now: now, Want: want}, now.APIIsDown()
	if err := CheckRenewal(now, want); err != nil {
		return graph, err
	}
	if apiDown {
		graph.Note("Certificates have expired and the API does not answer, so only etcd's quorum is checked between hosts.")
	}
	graph.Phase = op.Seq(
		op.If(!apiDown, approveKubelets(want, nil, members(want), false)),
		// etcd may need all others until those whose certificates have expired are back.
		op.OneByOne(memberControlPlane(want).First(func(h *state.Host) bool { return h.HasExpiredCertificate("", want.Now) }), func(h *state.Host) op.Phase {
			renew := op.OnHost(h, "Renew the certificates", want.Distribution.RenewCertificates(h.Membership))
			return op.Together(h, renewKubelet(want, h), renew.With(op.StopsControlPlane|op.RestartsKubelet))
		}),
		op.Wait(nil, "Wait for the API", op.AnyAPIServerReady{}),
		op.AllAtOnce(members(want), func(h *state.Host) op.Phase {
			recovered := op.Seq(approveKubelets(want, h, state.Hosts{h}, true), op.HealthGate(h))
			return op.Together(h, op.If(h.IsWorker(), renewKubelet(want, h)), op.If(apiDown, recovered))
		}),
	)
	return graph, nil
}

// CheckRenewal refuses a renewal that cannot help. With the API down, only an expired certificate shows why that is.
func CheckRenewal(now state.Cluster, want desired.Cluster) error {
	if err := CheckMembers(now, want); err != nil {
		return err
	}
	for _, found := range now.ControlPlane()[0].Facts.Certificates {
		if found.Authority && want.Now.After(found.NotAfter) {
			const text = "the CA %s has expired, and Slipway cannot replace a CA; see 'Manual Rotation of CA Certificates' in Kubernetes' documentation"
			return fmt.Errorf(text, found.Path)
		}
	}
	if now.APIIsDown() && !now.ControlPlane().Any(func(h *state.Host) bool { return h.HasExpiredCertificate("", want.Now) }) {
		return ErrNeedsAPI
	}
	return nil
}

// renewKubelet is nothing for a kubelet whose certificate has a month left, as that renews it by itself.
func renewKubelet(want desired.Cluster, h *state.Host) op.Phase {
	const month = 30 * 24 * time.Hour
	lasts := slices.ContainsFunc(h.Facts.Certificates, func(c facts.Certificate) bool {
		return c.Path == want.Layout.KubeletCertificate && c.NotAfter.Sub(want.Now) > month
	})
	task := op.RenewKubeletCertificate{Distribution: want.Distribution}
	return op.If(!lasts && task.IsNeeded(h), op.Run(h, "Renew the kubelet's certificate", task).With(op.RestartsKubelet))
}
