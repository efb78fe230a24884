package observe

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// PoolKind is that of MetalLB's address pools.
var PoolKind = schema.GroupVersionKind{Group: "metallb.io", Version: "v1beta1", Kind: "IPAddressPool"}

// Ownership adds what tells Slipway's parts of an adopted cluster from the user's, and that cluster's own settings. It needs the Nodes.
// It refuses a host that is not the node which the file takes it for.
func (s *Site) Ownership(ctx context.Context, now state.Cluster) (state.Cluster, error) {
	if err := rules.Refuse(s.unadoptable(now)...); err != nil {
		return now, err
	}
	now, err := s.adoptedSettings(ctx, now)
	if err != nil || !now.Outline.Adopted {
		return now, err
	}
	if now.Addons.Recorded, err = addon.Recorded(ctx, s.API()); err != nil {
		return now, err
	}
	if now.Addons.Present, err = s.presentParts(ctx, now); err != nil {
		return now, err
	}
	if network := parts.Networks[s.file.Network.CNI]; network != nil && slices.Contains(s.file.Claim, spec.PartCNI) {
		runs, err := network.Runs(ctx, s.API(), new(spec.Network))
		if err != nil {
			return now, err
		}
		now.Addons.UpstreamNetwork = state.Known(runs)
	}
	return s.Ledgers(ctx, now, now.ControlPlane())
}

func (s *Site) unadoptable(now state.Cluster) (findings rules.Findings) {
	for i, h := range now.Hosts {
		if fault := mismatch(h, now.Node(h.Name)); h.Adopting && fault != "" {
			findings = append(findings, rules.At(s.file, rules.Error, "leftover-cluster", rules.HostSubject(i, "name"),
				h.Name+" cannot be adopted: "+fault+".", "'slipway import cluster HOST' writes the hosts as the cluster knows them."))
		}
	}
	return findings
}

func mismatch(h *state.Host, node *corev1.Node) string {
	if node == nil {
		return "the cluster has no Node of that name"
	}
	switch info := node.Status.NodeInfo; {
	case kube.NodeAddress(node) != h.Address.String():
		return "its Node has the address " + kube.NodeAddress(node)
	case info.MachineID != h.Facts.MachineID:
		return "the Node of that name is another machine"
	case state.EntryOf(node).Role != h.Role || h.Membership.Version.IsZero() == h.IsControlPlane():
		return "its role in the cluster is not " + string(h.Role)
	case !strings.HasPrefix(info.ContainerRuntimeVersion, "containerd://"):
		return "its runtime is " + info.ContainerRuntimeVersion + ", and Slipway works only with containerd"
	}
	return ""
}

// adoptedSettings reads them from the API while no host has recorded them, and each time where they stay the user's.
func (s *Site) adoptedSettings(ctx context.Context, now state.Cluster) (state.Cluster, error) {
	adopting := now.ControlPlane().Any((*state.Host).IsAdopting)
	if adopting && now.Settings == "" || now.Outline.UserManaged {
		settings, err := s.Distribution.Adopt(ctx, s.API())
		if err != nil {
			return now, err
		}
		now = now.WithSettings(s.Distribution, settings)
	}
	if adopting {
		now.Hosts = now.Hosts.Changed(func(h *state.Host) {
			if h.Adopting && h.IsControlPlane() {
				h.Membership.Record.Settings = now.Settings
			}
		})
	}
	return now, nil
}

func (s *Site) presentParts(ctx context.Context, now state.Cluster) (map[spec.Part]bool, error) {
	var classes networkingv1.IngressClassList
	if err := s.API().List(ctx, &classes); err != nil {
		return nil, err
	}
	pools, err := s.API().Names(ctx, PoolKind, "")
	if err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	present := map[spec.Part]bool{spec.PartCNI: now.AnyNodeReady(), spec.PartLoadBalancer: len(pools) > 0, spec.PartIngress: len(classes.Items) > 0}
	for _, name := range s.file.Addons {
		if present[spec.Part(name)], err = s.API().Exists(ctx, parts.Extras[name].Sign); err != nil {
			return nil, err
		}
	}
	return present, nil
}
