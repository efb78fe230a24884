package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// DNSServers selects CoreDNS's pods.
var DNSServers = &client.ListOptions{Namespace: metav1.NamespaceSystem, LabelSelector: labels.Set{"k8s-app": "kube-dns"}.AsSelector()}
