package simulator

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

var (
	epoch  = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	silent = &host.ConnectError{Reason: "It does not answer."}
)

// survey is what package observe reads of one host.
func (w *World) survey(file *spec.File, entry spec.Host) *state.Host {
	h, m := &state.Host{Host: entry}, w.at(entry.Address)
	if entry.Maintenance {
		h.Fault = state.ErrMaintenance
		return h
	} else if m == nil || !m.up {
		h.Fault = silent
		return h
	}
	h.Facts = facts.Plain(entry.Name, netip.PrefixFrom(entry.Address, 24))
	h.Facts.Kubelet.Exists, h.Facts.Kubelet.Active, h.Facts.KubeletReserves = m.installed[kubeletKey] != "", m.running, true
	h.Facts.Containerd.Active = m.installed[runtimeKey] != ""
	if slices.Contains(w.vipHolders(), m.Name) {
		h.Facts.Addresses = append(h.Facts.Addresses, facts.Address{Interface: "eth0", Prefix: netip.PrefixFrom(file.ControlPlane.VIPAddress, 32)})
	}
	h.Membership = distro.Membership{State: m.state, Record: m.record, CA: m.ca, Version: m.apiVersion}
	if m.expired {
		h.Facts.Certificates = []facts.Certificate{{Path: "/pki/etcd/server.crt", NotAfter: epoch.Add(-time.Hour)}}
	}
	return h
}

func (w *World) surveyAll(file *spec.File) state.Cluster {
	now := state.Cluster{Name: file.Name, Ledgers: map[string][]string{}}
	for _, entry := range file.Hosts {
		h := w.survey(file, entry)
		if now.Hosts = append(now.Hosts, h); h.Answers() {
			now.Ledgers[h.Name] = slices.Collect(maps.Keys(w.at(h.Address).installed))
		}
	}
	return now.WithSettings(parts.DistributionOf(&file.Cluster), "")
}

func (w *World) nodeObject(data int, n apiNode) *corev1.Node {
	object := kube.NamedNode(n.Name)
	object.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: n.Address.String()}}
	object.Status.NodeInfo.KubeletVersion = "v" + n.version.String()
	object.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
	if w.nodeIsReady(data, n) {
		object.Status.Conditions[0].Status = corev1.ConditionTrue
	}
	if n.Role == spec.RoleControlPlane {
		metav1.SetMetaDataLabel(&object.ObjectMeta, model.ControlPlaneRole, "")
	}
	if n.marked {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, state.SSHAnnotation, "{}")
	}
	if n.cordoned {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, kube.Cordoned, "true")
	}
	return object
}

// readAPI adds all that one host's API server and etcd tell.
func (w *World) readAPI(now state.Cluster, through *machine) state.Cluster {
	c, nodes := w.clusters[through.data], map[string]*corev1.Node{}
	for name, n := range c.nodes {
		nodes[name] = w.nodeObject(through.data, n)
	}
	health, _ := w.health(through) // its API server works
	now.APIReady, now.Nodes, now.Volumes = state.Known(true), state.Known(nodes), state.Known[[]corev1.PersistentVolume](nil)
	now.EtcdMembers, now.EtcdHealth = state.Known(slices.Clone(c.members)), state.Known(health)
	now.EtcdStatus = map[string]facts.EtcdStatus{through.Name: {Version: "3.6.17", HasLeader: true}}
	if now.ControlPlane().Any(func(h *state.Host) bool { return h.Membership.Record.Changing }) {
		now.StoredVersion = state.Known(c.storedVersion)
	}
	now.WithoutVIPPod = now.ControlPlane().Where(func(h *state.Host) bool { return !w.at(h.Address).vipPod }).Names()
	if c.objects["Remove what the add-ons no longer have"] {
		now.Addons.Recorded = []addon.Entry{{Addon: string(spec.CNIFlannel)}}
	}
	return now
}

// Summary is that of the cluster as a command with the file would find it.
func (w *World) Summary(file *spec.File) Summary {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := w.surveyAll(file)
	for _, h := range now.ControlPlane() {
		if m := w.at(h.Address); w.apiWorks(m) {
			return Summarise(w.readAPI(now, m))
		}
	}
	return Summarise(now)
}
