package manager

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/slipway-k8s/slipway/internal/capi/api"
)

// verdict is a Ready condition. The zero verdict leaves that as it is.
type verdict struct{ reason, message string }

var ready = verdict{reason: clusterv1.ReadyReason}

func (v verdict) setIn(conditions *[]metav1.Condition, owner metav1.Object) {
	if v.reason != "" {
		meta.SetStatusCondition(conditions, metav1.Condition{Type: clusterv1.ReadyCondition, Status: statusOf(v == ready), Reason: v.reason, Message: v.message,
			ObservedGeneration: owner.GetGeneration()})
	}
}

func statusOf(holds bool) metav1.ConditionStatus {
	if holds {
		return metav1.ConditionTrue
	}
	return metav1.ConditionFalse
}

// notePause reports whether an object or its cluster is paused, also in its conditions. cluster may be nil.
func notePause(conditions *[]metav1.Condition, owner metav1.Object, cluster *clusterv1.Cluster) bool {
	paused, reason := api.Paused(owner) || cluster != nil && ptr.Deref(cluster.Spec.Paused, false), clusterv1.NotPausedReason
	if paused {
		reason = clusterv1.PausedReason
	}
	meta.SetStatusCondition(conditions, metav1.Condition{Type: clusterv1.PausedCondition, Status: statusOf(paused), Reason: reason,
		ObservedGeneration: owner.GetGeneration()})
	return paused
}

// ownerOf names an object's owner of one of Cluster API's kinds. It is empty until there is one.
func ownerOf(object metav1.Object, kind string) string {
	for _, owner := range object.GetOwnerReferences() {
		if schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind() == clusterv1.GroupVersion.WithKind(kind).GroupKind() {
			return owner.Name
		}
	}
	return ""
}
