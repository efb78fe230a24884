package manager

import (
	"cmp"
	"context"
	"net/netip"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/slipway-k8s/slipway/internal/capi/api"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/rules"
)

// clusters has nothing to make or remove. It holds back a cluster that could not work.
type clusters struct{ client.Client }

func watchClusters(manager ctrl.Manager) error {
	toOwn := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, cluster client.Object) []ctrl.Request {
		return []ctrl.Request{requestFor(cluster, cluster.(*clusterv1.Cluster).Spec.InfrastructureRef.Name)}
	})
	return ctrl.NewControllerManagedBy(manager).For(&api.ByoCluster{}).
		Watches(&clusterv1.Cluster{}, toOwn, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Complete(reconcile.AsReconciler(manager.GetClient(), clusters{manager.GetClient()}))
}

func requestFor(neighbour client.Object, name string) ctrl.Request {
	return ctrl.Request{NamespacedName: client.ObjectKey{Namespace: neighbour.GetNamespace(), Name: name}}
}

func (r clusters) Reconcile(ctx context.Context, own *api.ByoCluster) (ctrl.Result, error) {
	cluster, err := find[clusterv1.Cluster](ctx, r, own.Namespace, ownerOf(own, clusterv1.ClusterKind))
	if _, foreign := own.Annotations[clusterv1.ManagedByAnnotation]; cluster == nil || foreign {
		return result(0, err)
	}
	before, status := own.DeepCopy(), &own.Status
	if !notePause(&status.Conditions, own, cluster) {
		found := judgeCluster(cluster, cmp.Or(cluster.Spec.ControlPlaneEndpoint.Host, own.Spec.ControlPlaneEndpoint.Host))
		found.setIn(&status.Conditions, own)
		status.Initialization.Provisioned = status.Initialization.Provisioned || found == ready
		status.Ready, status.FailureDomains = status.Initialization.Provisioned, own.Spec.FailureDomains
	}
	if equality.Semantic.DeepEqual(before.Status, own.Status) {
		return ctrl.Result{}, nil
	}
	return result(0, client.IgnoreNotFound(r.Status().Patch(ctx, own, unchangedSince(before))))
}

func judgeCluster(cluster *clusterv1.Cluster, endpoint string) verdict {
	if endpoint == "" {
		return verdict{"NoEndpoint", "Set spec.controlPlaneEndpoint.host to a free address for the VIP, or to your balancer."}
	}
	ranges := rangesOf(cluster)
	ranges.Endpoint, _ = netip.ParseAddr(endpoint) // a name is in no range
	return cmp.Or(overlapIn(ranges), ready)
}

func rangesOf(cluster *clusterv1.Cluster) rules.Ranges {
	first := func(ranges clusterv1.NetworkRanges) netip.Prefix {
		return facts.FirstIPv4(strings.Join(ranges.CIDRBlocks, ","))
	}
	return rules.Ranges{Pods: first(cluster.Spec.ClusterNetwork.Pods), Services: first(cluster.Spec.ClusterNetwork.Services)}
}

// overlapIn is the zero verdict when there is none.
func overlapIn(ranges rules.Ranges) verdict {
	if findings := ranges.Overlaps(); len(findings) > 0 {
		return verdict{"RangesOverlap", findings.Errors()}
	}
	return verdict{}
}
