package observe

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/state"
)

// nodeGrace is more than the 50 s for which a Node stays ready after its kubelet has died.
const nodeGrace = 90 * time.Second

// Nodes adds the Nodes. With no API there are none.
func (s *Site) Nodes(ctx context.Context, now state.Cluster) (state.Cluster, error) {
	nodes, err := s.API().ListNodes(ctx)
	now.Nodes = state.Known(nodes)
	return now, err
}

// SettledNodes adds the Nodes once the cluster knows whether each host in maintenance is up.
func (s *Site) SettledNodes(ctx context.Context, now state.Cluster) (state.Cluster, error) {
	now, err := s.Nodes(ctx, now)
	doubted := now.Hosts.Where(func(h *state.Host) bool { return h.Maintenance && state.IsReady(now.Node(h.Name)) })
	if err != nil || len(doubted) == 0 {
		return now, err
	}
	tell := sync.OnceFunc(func() {
		s.waiting("the cluster to tell whether " + strings.Join(doubted.Names(), " and ") + ", in maintenance, is down")
	})
	renewed := map[string]time.Time{}
	// If the cluster takes longer to decide, its pods stay where they are.
	_ = await.Until(ctx, nodeGrace, func(ctx context.Context) error {
		if doubted = doubted.Where(func(h *state.Host) bool { return !s.isSettled(ctx, h.Name, renewed) }); len(doubted) == 0 {
			return nil
		}
		tell()
		return errors.New("a Node is ready and silent")
	})
	return s.Nodes(ctx, now)
}

// isSettled is true for a Node that is marked as not ready, or whose kubelet shows that it lives. renewed has the first time seen in each Lease.
func (s *Site) isSettled(ctx context.Context, name string, renewed map[string]time.Time) bool {
	api, node := s.API(), kube.NamedNode(name)
	if api.Get(ctx, client.ObjectKeyFromObject(node), node) == nil && !state.IsReady(node) {
		return true
	}
	var lease coordinationv1.Lease
	if api.Get(ctx, client.ObjectKey{Namespace: corev1.NamespaceNodeLease, Name: name}, &lease) == nil && lease.Spec.RenewTime != nil {
		if first, seen := renewed[name]; seen {
			return !first.Equal(lease.Spec.RenewTime.Time)
		}
		renewed[name] = lease.Spec.RenewTime.Time
	}
	ctx, cancel := await.Within(ctx, 2*time.Second)
	defer cancel()
	_, err := api.KubeletPods(ctx, name)
	return err == nil
}

// Pods adds those of some nodes.
func (s *Site) Pods(ctx context.Context, now state.Cluster, hosts state.Hosts) (state.Cluster, error) {
	now.Pods = map[string][]corev1.Pod{}
	for _, h := range hosts {
		pods, err := s.API().PodsOn(ctx, h.Name)
		if err != nil {
			return now, err
		}
		now.Pods[h.Name] = pods
	}
	return now, nil
}

// Volumes adds the PersistentVolumes.
func (s *Site) Volumes(ctx context.Context, now state.Cluster) (state.Cluster, error) {
	var list corev1.PersistentVolumeList
	err := kube.Retry(ctx, func(ctx context.Context) error { return s.API().List(ctx, &list) })
	now.Volumes = state.Known(list.Items)
	return now, err
}

// NodeHealth fails when a host's own API server or its kubelet does not answer.
func (s *Site) NodeHealth(ctx context.Context, h *state.Host) (health state.NodeHealth, err error) {
	if h.IsControlPlane() {
		if _, err := s.APIOf(ctx, h); err != nil {
			return health, err
		}
	}
	api := s.API()
	// A Node stays ready for most of a minute after its kubelet has died.
	if health.KubeletPods, err = api.KubeletPods(ctx, h.Name); err != nil {
		return health, fmt.Errorf("its kubelet does not answer: %w", err)
	}
	health.Node = kube.NamedNode(h.Name)
	if err := api.Get(ctx, client.ObjectKeyFromObject(health.Node), health.Node); err != nil {
		return health, err
	}
	health.Pods, err = api.PodsOn(ctx, h.Name)
	return health, err
}
