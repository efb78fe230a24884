package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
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
	// Skipped is what could not be looked for.
	Skipped []string `json:"skipped,omitempty"`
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

// Status changes nothing, and says as much as it can with hosts or the API down. Root causes come first among its problems.
func (s *Site) Status(ctx context.Context, manifests []manifest.Object) (Status, error) {
	members := s.now.ControlPlane()
	if err := s.now.RequireCluster(s.file); err != nil {
		return Status{}, err
	}
	cluster, err := desired.Model(s.now, s.file, s.file.Kubernetes.Version)
	if err != nil {
		return Status{}, err
	}
	status := Status{Name: s.file.Name, Endpoint: s.file.ControlPlane.Endpoint.String(), Workloads: []WorkloadStatus{}, Problems: []string{}}
	site := rules.Site{
		Input: rules.Input{File: s.file}, Cluster: cluster, Found: s.now.UnreachableNodes(s.file),
		Managed: s.now.IsManaged(), OutsideEtcd: s.now.Outline.OutsideEtcd,
	}
	var etcdErr error
	together(func() { site.EtcdStatus, etcdErr = s.hosts.EtcdStatus(ctx, s.now) }, func() { site.DownAPIServers = s.hosts.DownAPIServers(ctx, members) })
	s.addHosts(&status, members, site.DownAPIServers)
	if s.hosts.API() != nil {
		if etcdErr != nil {
			status.problem("Whether etcd takes writes is not known: %v", etcdErr)
		}
		if err := s.addLive(ctx, &status, &site, manifests); err != nil {
			status.problem("%v", err)
		}
	}
	var causes []string
	for _, finding := range rules.OnHealth(site) {
		causes = append(causes, problemOf(finding))
	}
	status.Problems = slices.Insert(status.Problems, 0, causes...)
	status.Healthy = len(status.Problems) == 0
	return status, ctx.Err()
}

func problemOf(finding rules.Finding) string {
	text := finding.Message + " " + finding.Fix
	if finding.Command != "" {
		text += " As root on " + strings.Join(finding.Hosts, ", ") + ": " + finding.Command
	}
	return text
}

func (s *Site) addHosts(status *Status, members state.Hosts, down []rules.DownAPIServer) {
	holders := 0
	for _, h := range s.now.Hosts {
		node := NodeStatus{Name: h.Name, Address: h.Address.String(), Role: h.Role, Maintenance: h.Maintenance, API: slices.Contains(members, h)}
		if node.HoldsVIP = h.Holds(s.file.ControlPlane.VIPAddress); node.HoldsVIP {
			holders++
		}
		if at := slices.IndexFunc(down, func(plane rules.DownAPIServer) bool { return plane.Host == h.Name }); at >= 0 {
			node.API = false
			status.problem("the API on %s does not work: %s", h.Name, down[at].Error)
		}
		if h.Membership.State == distro.Foreign {
			status.problem("%s holds a Kubernetes that Slipway did not make", h.Name)
		}
		status.Nodes = append(status.Nodes, node)
	}
	unseen := s.now.Hosts.Where((*state.Host).IsControlPlane).Any((*state.Host).InMaintenance)
	if s.file.ControlPlane.VIPAddress.IsValid() && (holders > 1 || holders == 0 && !unseen) {
		status.problem("%d hosts hold the VIP %s, and one should", holders, s.file.ControlPlane.VIPAddress)
	}
}

// addLive reads the API, for status and for the rules.
func (s *Site) addLive(ctx context.Context, status *Status, site *rules.Site, manifests []manifest.Object) error {
	ctx, cancel := await.Within(ctx, time.Minute)
	defer cancel()
	live, err := facts.SurveyCluster(ctx, s.hosts.API(), nil)
	if err != nil {
		return err
	}
	for _, kind := range []string{"Node", "Pod", "Service", "DaemonSet", "Deployment", "StatefulSet"} {
		if reason := live.Unread[kind]; reason != "" {
			return fmt.Errorf("no %s could be read: %s", kind, reason)
		}
	}
	site.Live, site.Objects, status.Version = live, live.Objects, live.Version.String()
	status.addNodes(live)
	status.addWorkloads(live)
	site.Gaps, err = s.findGaps(ctx, live, manifests)
	return errors.Join(err, status.addIngress(ctx, s.hosts.API(), s.file.Ingress))
}

func (s *Status) addNodes(live *facts.Cluster) {
	nodes := nodesByName(live)
	for i := range s.Nodes {
		node := &s.Nodes[i]
		node.Ready, _ = kube.NodeReady(nodes[node.Name])
		node.Version = cmp.Or(nodes[node.Name], new(corev1.Node)).Status.NodeInfo.KubeletVersion
		delete(nodes, node.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		s.problem("the node %s is not in the file", name)
	}
}

func (s *Status) addWorkloads(live *facts.Cluster) {
	excused := s.excusedPods(live)
	for _, kind := range []string{"DaemonSet", "Deployment", "StatefulSet"} {
		for _, object := range live.Objects {
			workload, typed := object.Typed.(client.Object)
			if !typed || object.GetKind() != kind {
				continue
			}
			progress, _ := kube.ProgressOf(workload)
			s.Workloads = append(s.Workloads, WorkloadStatus{kind, object.GetNamespace(), object.GetName(), progress.Ready, progress.Wanted})
			if title := manifest.Title(object.Unstructured); progress.Ready+excused[title] < progress.Wanted {
				s.problem("%s has %d of %d pods ready", title, progress.Ready, progress.Wanted)
			}
		}
	}
}

// excusedPods counts, by workload, the unready pods on hosts in maintenance. A workload that has one elsewhere too gets none.
func (s *Status) excusedPods(live *facts.Cluster) map[string]int32 {
	excused := map[string]int32{}
	var failing []string
	for _, pod := range live.Pods() {
		switch away := slices.ContainsFunc(s.Nodes, func(n NodeStatus) bool { return n.Maintenance && n.Name == pod.Spec.NodeName }); {
		case away && !kube.PodReady(pod):
			excused[facts.WorkloadOf(pod)]++
		case facts.Unready(pod):
			failing = append(failing, facts.WorkloadOf(pod))
		}
	}
	for _, workload := range failing {
		delete(excused, workload)
	}
	return excused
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
