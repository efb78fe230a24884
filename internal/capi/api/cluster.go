package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// ByoCluster says where a cluster's API will be.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=byoclusters,shortName=byoc,categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1beta1"
// +kubebuilder:printcolumn:name=Endpoint,type=string,JSONPath=`.spec.controlPlaneEndpoint.host`
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type ByoCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// +optional
	Spec ClusterSpec `json:"spec"`
	// +optional
	Status ClusterStatus `json:"status,omitzero"`
}

// ByoClusterList is a list of them.
// +kubebuilder:object:root=true
type ByoClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ByoCluster `json:"items"`
}

// ClusterSpec is the user's.
type ClusterSpec struct {
	// +optional
	ControlPlaneEndpoint Endpoint `json:"controlPlaneEndpoint,omitzero"`
	// FailureDomains are values of the hosts' label topology.kubernetes.io/zone.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	FailureDomains []clusterv1.FailureDomain `json:"failureDomains,omitempty"`
	// BundleLookupBaseRegistry is ignored.
	BundleLookupBaseRegistry string `json:"bundleLookupBaseRegistry,omitempty"`
	// BundleLookupTag is ignored.
	BundleLookupTag string `json:"bundleLookupTag,omitempty"`
}

// Endpoint is a VIP, or a balancer in front of the control plane.
type Endpoint struct {
	// +optional
	Host string `json:"host"`
	// +optional
	// +kubebuilder:default=6443
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
}

// ClusterStatus is as Cluster API's contract has it.
type ClusterStatus struct {
	// +optional
	Initialization Initialization `json:"initialization,omitzero"`
	// Ready is Initialization.Provisioned, for scripts that were written for BYOH.
	Ready bool `json:"ready,omitempty"`
	// +listType=map
	// +listMapKey=name
	FailureDomains []clusterv1.FailureDomain `json:"failureDomains,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ByoClusterTemplate is what a ClusterClass makes ByoClusters from.
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=byoclustertemplates,shortName=byoct,categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1beta1"
type ByoClusterTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              ClusterTemplateSpec `json:"spec"`
}

// ClusterTemplateSpec holds the template.
type ClusterTemplateSpec struct {
	Template ClusterTemplate `json:"template"`
}

// ClusterTemplate is the part of a ByoCluster that is copied.
type ClusterTemplate struct {
	// +optional
	Metadata clusterv1.ObjectMeta `json:"metadata,omitzero"`
	// +optional
	Spec ClusterSpec `json:"spec"`
}
