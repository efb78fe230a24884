package observe

import (
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Change adds all else that apply must know of a live cluster before it changes that. It needs the Nodes.
func (s *Site) Change(ctx context.Context, now state.Cluster, want desired.Cluster) (_ state.Cluster, err error) {
	type reader func(context.Context, state.Cluster, desired.Cluster) (state.Cluster, error)
	for _, read := range []reader{s.departures, s.vipPods, s.addons, s.loadBalancers, s.workloads, s.upgrade} {
		if now, err = read(ctx, now, want); err != nil {
			return now, err
		}
	}
	return now, nil
}

func (s *Site) departures(ctx context.Context, now state.Cluster, want desired.Cluster) (_ state.Cluster, err error) {
	if want.IsLimited() {
		return now, nil
	}
	if now, err = s.EtcdMembers(ctx, now); err != nil {
		return now, err
	}
	departures := want.Departures(now)
	if now, err = s.Visit(ctx, now, departures.ToVisit(now)); err != nil || !departures.Hosts().Any((*state.Host).IsControlPlane) {
		return now, err
	}
	return s.EtcdHealth(ctx, now)
}

func (s *Site) vipPods(ctx context.Context, now state.Cluster, want desired.Cluster) (state.Cluster, error) {
	if want.VIP == nil {
		return now, nil
	}
	var mu sync.Mutex
	manifest := want.VIP.Manifest(want.VIP.StaticPods)
	err := s.onEach(ctx, now.ControlPlane(), func(ctx context.Context, h *state.Host) error {
		files, err := s.Reader(h).Read(ctx, manifest)
		if err != nil {
			return fmt.Errorf("%s: %w", h.Name, err)
		}
		mu.Lock()
		defer mu.Unlock()
		if !files.Has(manifest) {
			now.WithoutVIPPod = append(now.WithoutVIPPod, h.Name)
		}
		return nil
	})
	return now, err
}

func (s *Site) addons(ctx context.Context, now state.Cluster, want desired.Cluster) (_ state.Cluster, err error) {
	api, found := s.API(), &now.Addons
	if found.Recorded, err = addon.Recorded(ctx, api); err != nil {
		return now, err
	}
	if checker, ok := s.Distribution.(distro.JoinChecker); ok && want.Selected.Any((*state.Host).IsNew) {
		if found.JoinObstacle, err = checker.JoinObstacle(ctx, api, want.Cluster); err != nil {
			return now, err
		}
	}
	network := parts.InstalledNetwork(want.Cluster)
	if network == nil {
		return now, nil
	}
	if network.Enforcer != nil {
		if found.Policies, err = Policies(ctx, api, network.Enforcer, want.HasWindows()); err != nil {
			return now, err
		}
	}
	// Only a network that runs has settings to compare.
	if want.RunningNetwork(now) != want.Network.CNI {
		return now, nil
	}
	if found.NetworkFixed, err = network.Fixed(ctx, api, want.Cluster); err == nil && network.Moves != nil {
		found.NetworkMove, err = network.Moves(ctx, api, want.Cluster)
	}
	return now, err
}

func (s *Site) loadBalancers(ctx context.Context, now state.Cluster, want desired.Cluster) (state.Cluster, error) {
	if want.IsLimited() {
		return now, nil
	}
	var list corev1.ServiceList
	err := kube.Retry(ctx, func(ctx context.Context) error { return s.API().List(ctx, &list) })
	now.Addons.LoadBalancers = slices.DeleteFunc(list.Items, func(service corev1.Service) bool { return service.Spec.Type != corev1.ServiceTypeLoadBalancer })
	return now, err
}

// Policies reads how a cluster treats NetworkPolicy. No enforcer works on Windows.
func Policies(ctx context.Context, api *kube.Reader, enforcer *addon.Enforcer, hasWindows bool) (found state.Policies, err error) {
	if found.Enforced, err = api.Exists(ctx, enforcer.Workload); err != nil || found.Enforced && !hasWindows {
		return found, err
	}
	var list networkingv1.NetworkPolicyList
	err = kube.Retry(ctx, func(ctx context.Context) error { return api.List(ctx, &list) })
	found.Objects = list.Items
	return found, err
}

// workloads reads the pods and volumes that the change may leave without a place.
func (s *Site) workloads(ctx context.Context, now state.Cluster, want desired.Cluster) (_ state.Cluster, err error) {
	departing := want.Departures(now).Hosts()
	if len(departing) > 0 || !want.DownNodes(now).IsEmpty() {
		if now, err = s.Volumes(ctx, now); err != nil {
			return now, err
		}
	}
	hosts := slices.Concat(departing, want.LacksReservation(now))
	if len(now.Addons.Policies.Objects) > 0 {
		hosts = append(hosts, now.Hosts.Where((*state.Host).IsWindows)...)
	}
	return s.Pods(ctx, now, hosts)
}

// upgrade reads etcd's releases and alarms, and how far an interrupted update has come.
func (s *Site) upgrade(ctx context.Context, now state.Cluster, _ desired.Cluster) (state.Cluster, error) {
	now.EtcdStatus, _ = s.EtcdStatus(ctx, now) // the workflow says when it cannot do without
	if !now.ControlPlane().Any(func(h *state.Host) bool { return h.Membership.Record.Changing }) {
		return now, nil
	}
	stored, err := s.Distribution.Adopt(ctx, s.API())
	if err != nil {
		return now, fmt.Errorf("find out whether an upgrade has begun: %w", err)
	}
	now.StoredVersion = state.Known(s.Distribution.Outline(stored).Version)
	return now, nil
}

// Removal adds what a reset of some hosts must know of a cluster whose API works. Of one that ends altogether, that is only its volumes.
func (s *Site) Removal(ctx context.Context, now state.Cluster, hosts state.Hosts, everything bool) (_ state.Cluster, err error) {
	if now, err = s.Volumes(ctx, now); err != nil || everything {
		return now, err
	}
	if now, err = s.Nodes(ctx, now); err != nil {
		return now, err
	}
	if now, err = s.Pods(ctx, now, hosts); err != nil || !hosts.Any((*state.Host).IsControlPlane) {
		return now, err
	}
	return s.EtcdMembers(ctx, now)
}
