package manager

import (
	"context"
	"fmt"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-k8s/slipway/internal/capi/api"
)

// hostFinalizer keeps a ByoHost, and so its agent's credential, until the host is wiped.
const hostFinalizer = "byohost.infrastructure.cluster.x-k8s.io/claimed"

// hosts notices those that fall silent. It never releases one: a machine that seems gone may only have been moved.
type hosts struct{ client.Client }

func watchHosts(manager ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(manager).For(&api.ByoHost{}).Complete(reconcile.AsReconciler(manager.GetClient(), hosts{manager.GetClient()}))
}

func (r hosts) Reconcile(ctx context.Context, host *api.ByoHost) (ctrl.Result, error) {
	before, silent := host.DeepCopy(), host.IsSilent(time.Now())
	switch beat := host.Status.Heartbeat; {
	case host.Spec.Claim == nil && (silent || host.IsUnclaimed()) && controllerutil.RemoveFinalizer(host, hostFinalizer):
		return result(0, client.IgnoreNotFound(r.Patch(ctx, host, unchangedSince(before))))
	case !silent:
		return result(time.Until(beat.Add(api.SilentAfter))+time.Second, nil)
	case host.Status.State == api.Silent:
		return ctrl.Result{}, nil
	case !beat.IsZero():
		host.Status.Message = fmt.Sprintf("Its last heartbeat says %s UTC. "+
			"Check that the host is up, that slipway-agent.service runs, and that its clock is right.", beat.UTC().Format(time.DateTime))
	case host.Spec.Claim == nil && time.Since(host.CreationTimestamp.Time) < api.SilentAfter:
		// It may be enrolling.
		return result(time.Until(host.CreationTimestamp.Add(api.SilentAfter))+time.Second, nil)
	default:
		// clusterctl moves neither a status nor a ServiceAccount.
		host.Status.Message = "Its agent has never reported to this management cluster. After 'clusterctl move', run 'slipway hosts reconnect --namespace " +
			host.Namespace + "'."
	}
	host.Status.State = api.Silent
	return result(0, client.IgnoreNotFound(r.Status().Patch(ctx, host, unchangedSince(before))))
}
