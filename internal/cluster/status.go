package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Status is a cluster's health at a glance.
type Status struct {
	Name     string `json:"name"`
	Healthy  bool   `json:"healthy"`
	Version  string `json:"version,omitempty"`
	Endpoint string `json:"endpoint"`
	// Ingress is the host:port on which Ingresses are served.
	Ingress   string           `json:"ingress,omitempty"`
	Nodes     []NodeStatus     `json:"nodes"`
	Workloads []WorkloadStatus `json:"workloads"`
	// Problems is empty exactly when the cluster is healthy.
	Problems []string `json:"problems"`
}

// NodeStatus is one host of the file.
type NodeStatus struct {
	Name    string    `json:"name"`
	Address string    `json:"address"`
	Role    spec.Role `json:"role"`
	Ready   bool      `json:"ready"`
	Version string    `json:"version,omitempty"`
	// API is true when the host's own API server and etcd work.
	API         bool `json:"api"`
	HoldsVIP    bool `json:"holdsVIP"`
	Maintenance bool `json:"maintenance,omitempty"`
}

// WorkloadStatus is a Deployment, DaemonSet or StatefulSet.
type WorkloadStatus struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Ready     int32  `json:"ready"`
	Wanted    int32  `json:"wanted"`
}

func (s *Status) problem(format string, args ...any) {
	s.Problems = append(s.Problems, fmt.Sprintf(format, args...))
}

// Status changes nothing, and says as much as it can with hosts or the API down.
func (s *Site) Status(ctx context.Context) (Status, error) {
	members, err := s.needCluster()
	if err != nil {
		return Status{}, err
	}
	status := Status{Name: s.file.Name, Endpoint: s.file.ControlPlane.Endpoint.String(), Workloads: []WorkloadStatus{}, Problems: []string{}}
	var api *kube.Reader
	holders := 0
	for _, m := range s.machines {
		node := NodeStatus{Name: m.Name, Address: m.Address.String(), Role: m.Role, Maintenance: m.Maintenance}
		if _, node.HoldsVIP = m.facts.Address(s.file.ControlPlane.VIPAddress); node.HoldsVIP {
			holders++
		}
		switch {
		case m.Maintenance:
		case m.fault != nil:
			status.problem("%s: %v", m.Name, m.fault)
		case m.held.State != distro.Member:
			status.problem("%s has not joined; run apply", m.Name)
		case slices.Contains(members, m):
			own, err := s.apiOf(ctx, m)
			if node.API = err == nil; node.API {
				api = own.Reader
			} else {
				status.problem("the API on %s does not work: %v", m.Name, err)
			}
		}
		status.Nodes = append(status.Nodes, node)
	}
	if s.file.ControlPlane.VIPAddress.IsValid() && holders != 1 && (holders > 1 || !slices.ContainsFunc(s.machines, func(m *machine) bool { return m.Maintenance && m.isControlPlane() })) {
		status.problem("%d hosts hold the VIP %s, and one should", holders, s.file.ControlPlane.VIPAddress)
	}
	if api != nil {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		if err := errors.Join(status.addNodes(ctx, api), status.addWorkloads(ctx, api), status.addIngress(ctx, api, s.file.Ingress)); err != nil {
			status.problem("%v", err)
		}
	}
	status.Healthy = len(status.Problems) == 0
	return status, ctx.Err()
}

func (s *Status) addNodes(ctx context.Context, api *kube.Reader) error {
	version, versionErr := api.Version(ctx)
	nodes, nodesErr := api.Nodes(ctx)
	if err := errors.Join(versionErr, nodesErr); err != nil {
		return err
	}
	s.Version = version.String()
	for i := range s.Nodes {
		node, reason := &s.Nodes[i], ""
		if node.Ready, reason = kube.NodeReady(nodes[node.Name]); !node.Ready && !node.Maintenance {
			s.problem("%s is not ready: %s", node.Name, reason)
		}
		node.Version = cmp.Or(nodes[node.Name], new(corev1.Node)).Status.NodeInfo.KubeletVersion
		delete(nodes, node.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		s.problem("the node %s is not in the file", name)
	}
	return nil
}

func (s *Status) addWorkloads(ctx context.Context, api *kube.Reader) error {
	for _, kind := range []struct {
		name string
		list client.ObjectList
	}{{"DaemonSet", new(appsv1.DaemonSetList)}, {"Deployment", new(appsv1.DeploymentList)}, {"StatefulSet", new(appsv1.StatefulSetList)}} {
		if err := api.List(ctx, kind.list); err != nil {
			return err
		}
		objects, err := meta.ExtractList(kind.list)
		if err != nil {
			return err
		}
		for _, entry := range objects {
			object := entry.(client.Object)
			progress, _ := kube.ProgressOf(object)
			s.Workloads = append(s.Workloads, WorkloadStatus{kind.name, object.GetNamespace(), object.GetName(), progress.Ready, progress.Wanted})
			if progress.Ready < progress.Wanted {
				s.problem("%s %s/%s has %d of %d pods ready", kind.name, object.GetNamespace(), object.GetName(), progress.Ready, progress.Wanted)
			}
		}
	}
	return nil
}

func (s *Status) addIngress(ctx context.Context, api *kube.Reader, ingress spec.Ingress) error {
	if ingress.Controller == spec.IngressNone {
		return nil
	}
	address, err := addon.IngressAddress(ctx, api)
	if err == nil {
		s.Ingress = address
	}
	return err
}
