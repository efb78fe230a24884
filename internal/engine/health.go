package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/state"
)

// healthGate holds the run until the host works again. With the API down there is nothing to ask until all have restarted.
func (d *disruption) healthGate() []*operation.Operation {
	if !d.returns() || d.Now.APIIsDown() && d.effects.Has(operation.StopsAPIServer) {
		return nil
	}
	gate := operation.Wait(d.host, "Pass the health gate", nil).With(operation.AwaitsHealth)
	return d.add(gate, hooks{
		when: func() bool {
			return d.effects.Has(operation.AwaitsHealth) || d.changes(stopsServices)()
		},
		await:     func(ctx context.Context) error { return await.Until(ctx, d.Want.Wait, d.checkHealth) },
		onFailure: d.laterHostsServe,
	})
}

func (d *disruption) checkHealth(ctx context.Context) error {
	health, err := d.world.NodeHealth(ctx, d.host)
	if err != nil {
		return err
	}
	for _, op := range d.ops {
		if running := state.KubeletVersion(health.Node); !op.KubeletVersion.IsZero() && running != op.KubeletVersion {
			return fmt.Errorf("its kubelet still reports %s", running)
		}
	}
	// What a node lacked before the run, such as a pod network, may be what a later step fixes.
	if !state.IsReady(d.Now.Node(d.host.Name)) && health.Node.Annotations[kube.Cordoned] == "" && !d.host.Membership.Record.Changing {
		return nil
	}
	if ready, reason := kube.NodeReady(health.Node); !ready {
		return errors.New("it is not ready: " + reason)
	}
	return criticalPodsRun(health.Pods, health.KubeletPods)
}

// criticalPodsRun asks the kubelet too about a static pod. One of another release starts those anew, while the API still shows them ready.
func criticalPodsRun(inAPI, atKubelet []corev1.Pod) error {
	for _, pod := range inAPI {
		if pod.Spec.PriorityClassName != "system-node-critical" {
			continue
		}
		if !kube.PodReady(&pod) {
			return errors.New(kube.TroubleOf(&pod).Text)
		}
		runs := func(own corev1.Pod) bool {
			return own.Namespace == pod.Namespace && own.Name == pod.Name && kube.PodReady(&own)
		}
		if pod.Annotations[corev1.MirrorPodAnnotationKey] != "" && !slices.ContainsFunc(atKubelet, runs) {
			return errors.New("its kubelet has not started " + pod.Name)
		}
	}
	return nil
}
