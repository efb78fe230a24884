package api

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// HostAnnotation names a ByoMachine's host.
const HostAnnotation = "byoh.infrastructure.cluster.x-k8s.io/host"

// ByoMachine asks for a host of the pool in its namespace.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=byomachines,shortName=byom,categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1beta1"
// +kubebuilder:printcolumn:name=Cluster,type=string,JSONPath=`.metadata.labels.cluster\.x-k8s\.io/cluster-name`
// +kubebuilder:printcolumn:name=Host,type=string,JSONPath=`.metadata.annotations.byoh\.infrastructure\.cluster\.x-k8s\.io/host`
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type ByoMachine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// +optional
	Spec MachineSpec `json:"spec"`
	// +optional
	Status MachineStatus `json:"status,omitzero"`
}

// ByoMachineList is a list of them.
// +kubebuilder:object:root=true
type ByoMachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ByoMachine `json:"items"`
}

// MachineSpec says which hosts will do.
type MachineSpec struct {
	// Selector matches the labels of ByoHosts. Left out, any host will do.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// ProviderID is set by the manager once the host has joined.
	ProviderID string `json:"providerID,omitempty"`
	// InstallerRef is ignored.
	InstallerRef *corev1.ObjectReference `json:"installerRef,omitempty"`
}

// MachineStatus is as Cluster API's contract has it.
type MachineStatus struct {
	// +optional
	Initialization Initialization `json:"initialization,omitzero"`
	// Ready is Initialization.Provisioned, for scripts that were written for BYOH.
	Ready     bool                       `json:"ready,omitempty"`
	Addresses []clusterv1.MachineAddress `json:"addresses,omitempty"`
	// FailureDomain is the host's label topology.kubernetes.io/zone.
	FailureDomain string `json:"failureDomain,omitempty"`
	// +optional
	HostInfo HostInfo `json:"hostinfo,omitzero"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ByoMachineTemplate is what ByoMachines are made from.
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=byomachinetemplates,categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1beta1"
type ByoMachineTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              MachineTemplateSpec `json:"spec"`
}

// MachineTemplateSpec holds the template.
type MachineTemplateSpec struct {
	Template MachineTemplate `json:"template"`
}

// MachineTemplate is the part of a ByoMachine that is copied.
type MachineTemplate struct {
	// +optional
	Metadata clusterv1.ObjectMeta `json:"metadata,omitzero"`
	// +optional
	Spec MachineSpec `json:"spec"`
}

// K8sInstallerConfigTemplate is ignored. It is here so that manifests for BYOH apply whole.
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=k8sinstallerconfigtemplates
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1beta1"
type K8sInstallerConfigTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Spec Ignored `json:"spec"`
}

// Ignored takes any fields.
type Ignored struct{}
