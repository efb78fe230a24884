// Package api has the kinds of the host pool. Its group and version are those of Bring Your Own Host, so that its users' manifests apply.
// +kubebuilder:object:generate=true
// +groupName=infrastructure.cluster.x-k8s.io
// +versionName=v1beta1
package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// GroupVersion is that of all the kinds.
var GroupVersion = schema.GroupVersion{Group: "infrastructure.cluster.x-k8s.io", Version: "v1beta1"}

// Scheme has these kinds, Cluster API's core and Kubernetes' own.
func Scheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(clusterv1.AddToScheme(scheme))
	scheme.AddKnownTypes(GroupVersion, &ByoHost{}, &ByoHostList{}, &ByoMachine{}, &ByoMachineList{}, &ByoCluster{}, &ByoClusterList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return scheme
}

// Paused reports whether an object has Cluster API's annotation for that.
func Paused(object metav1.Object) bool {
	_, paused := object.GetAnnotations()[clusterv1.PausedAnnotation]
	return paused
}

// Initialization is the contract's report that an object has been set up.
type Initialization struct {
	// Provisioned never goes back to false.
	Provisioned bool `json:"provisioned,omitempty"`
}
