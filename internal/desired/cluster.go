// Package desired resolves the cluster file against what was seen: which hosts a run may change, and what each is to have.
package desired

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node/linux"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/vip"
)

// Options are what a user asks of one run, besides the file. Each workflow uses its part.
type Options struct {
	// Objects are the user's manifests.
	Objects []manifest.Object
	// Wait is how long a workload may take to start, or a node to drain or come back.
	Wait time.Duration
	// Batch is how many workers are updated together. 0 is a tenth of them.
	Batch int
	Now   time.Time
	// Limit names the only hosts to change.
	Limit []string
	// Prune also removes nodes that are down and that Slipway did not join.
	Prune bool
	// BackupPath is the file for the backup that comes before an upgrade.
	BackupPath string
}

// Cluster is what a run is to bring about.
type Cluster struct {
	*model.Cluster
	Options
	File         *spec.File
	Distribution distro.Distribution
	Layout       distro.Layout
	// VIP is nil when the file has none.
	VIP *vip.Setup
	// Selected are the hosts that the run may change.
	Selected state.Hosts
	// Stack is nil for a run that installs nothing.
	*Stack

	// index has each host's place in Nodes.
	index map[netip.Addr]int
}

// New needs no bundle. The version may be unknown.
func New(now state.Cluster, file *spec.File, version spec.Version, options Options) (want Cluster, err error) {
	distribution := parts.DistributionOf(&file.Cluster)
	want = Cluster{
		Options: options, File: file, Distribution: distribution, Layout: distribution.Layout(), VIP: parts.VIPOf(&file.Cluster),
		index: map[netip.Addr]int{},
	}
	for i, h := range now.Hosts {
		want.index[h.Address] = i
	}
	if want.Selected, err = now.Hosts.Select(options.Limit); err != nil {
		return want, err
	}
	want.Cluster, err = Model(now, file, version)
	return want, err
}

// Model gives each node its settings. The version may be unknown.
func Model(now state.Cluster, file *spec.File, version spec.Version) (*model.Cluster, error) {
	cluster := model.New(&file.Cluster, version, slicesx.Map(now.Hosts, func(h *state.Host) facts.Host { return h.Facts }))
	for i, h := range now.Hosts {
		n := &cluster.Nodes[i]
		n.Blank, n.Joined, n.Adopted = h.IsBlank(), h.IsNode(), h.Membership.Adopted
	}
	distribution := parts.DistributionOf(&file.Cluster)
	layout := distribution.Layout()
	cluster.Settings, cluster.Inherited, cluster.Traits, cluster.ReadyPath = now.Settings, now.Outline.Inherited, layout.Traits, layout.ReadyPath
	cluster.Packaged, cluster.Unlisted = packaged(now, file.Cluster, version), now.UnlistedAddresses()
	network, addons, err := parts.Build(cluster, new(artifact.Picker))
	cluster.Ports = distribution.Ports(cluster.Cluster)
	for _, part := range append(addons, network) {
		cluster.Ports, cluster.Modules = append(cluster.Ports, part.Ports...), append(cluster.Modules, part.Modules...)
		cluster.SignedKubelets = cluster.SignedKubelets || part.SignedKubelets
	}
	cluster.OwnPlugins = cmp.Or(parts.Networks[cluster.Network.CNI], new(addon.Network)).OwnPlugins || parts.HasPackagedNetwork(cluster)
	cluster.Modules = linux.Modules(cluster.Network.ProxyMode, cluster.Modules)
	return cluster, err
}

// packaged names what the distribution runs by itself at a version, so that Slipway does not install it too.
func packaged(now state.Cluster, file spec.Cluster, version spec.Version) []string {
	file.Kubernetes.Version = version
	names := parts.DistributionOf(&file).Packaged(&file)
	// An adopted cluster's own settings may have turned it off.
	if now.Outline.UserManaged && !slices.Contains(now.Outline.Runs, spec.Part(spec.ComponentGatewayAPI)) {
		names = slices.DeleteFunc(names, func(name string) bool { return name == string(spec.ComponentGatewayAPI) })
	}
	return names
}

// Node gives the settings of a host of the file.
func (c Cluster) Node(h *state.Host) model.Node { return c.Nodes[c.index[h.Address]] }

// IsLimited is true for a run on named hosts, which leaves add-ons, manifests and removals alone.
func (c Cluster) IsLimited() bool { return len(c.Limit) > 0 }

// BatchSize is how many workers are updated together.
func (c Cluster) BatchSize() int { return cmp.Or(c.Batch, max(1, len(c.Workers())/10)) }

// DownNodes names the nodes that are not ready, and that the run leaves so.
func (c Cluster) DownNodes(now state.Cluster) kube.NodeSet {
	nodes, known := now.Nodes.Get()
	// A restore learns of the backup's nodes only once its API is up.
	if !known {
		return kube.NodeSet{Names: c.Selected.Names(), Others: true}
	}
	var down kube.NodeSet
	departures := c.Departures(now)
	for name, node := range nodes {
		if !state.IsReady(node) && c.Selected.Named(name) == nil && departures.Hosts().Named(name) == nil {
			down.Names = append(down.Names, name)
		}
	}
	slices.Sort(down.Names)
	return down
}

// LacksReservation gives the nodes whose kubelet is about to reserve memory for the first time.
func (c Cluster) LacksReservation(now state.Cluster) state.Hosts {
	return now.Hosts.Where(func(h *state.Host) bool {
		kubelet := h.Facts.Kubelet.Exists && !h.Facts.KubeletReserves
		return h.IsNode() && kubelet && now.Node(h.Name) != nil && c.ReservedMemory(c.Node(h)) > 0
	})
}

// RunningNetwork is the pod network that Slipway has installed, or that the file claims.
func (c Cluster) RunningNetwork(now state.Cluster) spec.CNI {
	for _, entry := range now.Addons.Recorded {
		if parts.Networks[spec.CNI(entry.Addon)] != nil {
			return spec.CNI(entry.Addon)
		}
	}
	if slices.Contains(c.Claim, spec.PartCNI) {
		return c.Network.CNI
	}
	return spec.CNINone
}
