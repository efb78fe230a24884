package workflow

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/model/modeltest"
	op "github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

var running = spec.Version{Major: 1, Minor: 36, Patch: 4}

// fixture is a healthy cluster of cp1, cp2, cp3 and w1, which a test changes before it asks a workflow.
type fixture struct {
	*testing.T
	now     state.Cluster
	file    *spec.File
	version spec.Version
	options desired.Options
	source  *artifact.Source
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, version: running}
	f.write("")
	f.now = state.Plain(&f.file.Cluster)
	want, nodes := f.want(), map[string]*corev1.Node{}
	for _, h := range f.now.Hosts {
		h.Membership = distro.Membership{State: distro.Member, CA: "ca", Record: want.Installer.Record(want.Node(h))}
		h.Facts.Kubelet.Active, h.Facts.Containerd.Active, nodes[h.Name] = true, true, nodeOf(h.Name, h.Address.String())
		if h.IsControlPlane() {
			h.Membership.Version = running
		}
	}
	f.now = f.now.WithSettings(want.Distribution, "")
	f.now.Nodes, f.now.APIReady, f.now.Addons.Recorded = state.Known(nodes), state.Known(true), []addon.Entry{{Addon: "flannel"}}
	f.now.EtcdStatus = map[string]facts.EtcdStatus{"cp1": {Version: "3.6.17"}}
	return f
}

func nodeOf(name, address string) *corev1.Node {
	node := kube.NamedNode(name)
	node.Annotations, node.Status.NodeInfo.KubeletVersion = map[string]string{state.SSHAnnotation: "{}"}, running.String()
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	return node
}

// write gives the file some more lines.
func (f *fixture) write(more string) { f.file, _ = modeltest.New(f, more) }

func (f *fixture) host(name string) *state.Host { return f.now.Hosts.Named(name) }

func (f *fixture) addNode(name, address string) { f.now.Nodes.OrZero()[name] = nodeOf(name, address) }

func (f *fixture) blank(name string) {
	f.host(name).Membership = distro.Membership{}
	delete(f.now.Nodes.OrZero(), name)
}

func (f *fixture) inMaintenance(name string) {
	*f.host(name) = state.Host{Host: f.host(name).Host, Fault: state.ErrMaintenance}
	f.host(name).Maintenance = true
}

func (f *fixture) adopted(name string) {
	f.host(name).Membership.Adopted, f.host(name).Membership.Record.Adopted = true, true
}

func (f *fixture) windows() {
	entry := spec.Host{Name: "win", Address: netip.MustParseAddr("10.0.0.31"), Role: spec.RoleWorker, OS: spec.Windows}
	f.file.Hosts = append(f.file.Hosts, entry)
	f.now.Hosts = append(f.now.Hosts, &state.Host{Host: entry, Facts: facts.PlainWindows(entry.Name, netip.PrefixFrom(entry.Address, 24))})
}

func (f *fixture) want() desired.Cluster {
	want, err := desired.New(f.now, f.file, f.version, f.options)
	if err == nil {
		want, err = want.WithStack(f.now, new(artifact.Picker), new(redact.Set))
	}
	if err != nil {
		f.Fatal(err)
	}
	if f.source != nil {
		want.Picker = &artifact.Picker{Source: f.source}
	}
	return want
}

// outcome is a workflow's error, or else its operations in order and its notes.
func (f *fixture) outcome(decide Func) string {
	graph, err := decide(f.now, f.want())
	if err != nil {
		return "refused: " + err.Error()
	}
	lines := slicesx.Map(graph.Operations(), func(o *op.Operation) string { return cmp.Or(o.Host, new(state.Host)).Name + ": " + o.Title })
	return strings.Join(slices.Concat(lines, graph.Notes, slicesx.Map(graph.Findings, func(f rules.Finding) string { return f.Message })), "\n")
}

// expectations has, for each change of the fixture, the parts of its outcome in order, with | between. One that starts with ! must not be there.
type expectations map[string]func(*fixture)

func (cases expectations) check(t *testing.T, decide Func) {
	for want, change := range cases {
		f := newFixture(t)
		change(f)
		outcome := f.outcome(decide)
		rest := outcome
		for part := range strings.SplitSeq(want, "|") {
			absent, negated := strings.CutPrefix(part, "!")
			_, after, found := strings.Cut(rest, part)
			if negated && strings.Contains(outcome, absent) || !negated && !found {
				t.Errorf("%q does not hold of:\n%s", part, outcome)
			} else if !negated {
				rest = after
			}
		}
	}
}

func TestApplyRefuses(t *testing.T) {
	upgrade := func(f *fixture) { f.version.Minor++; f.file.Kubernetes.Version = f.version }
	expectations{
		"refused: The pod range is":          func(f *fixture) { f.write("network: {podCIDR: 10.99.0.0/16}") },
		"refused: The pod network is calico": func(f *fixture) { f.now.Addons.Recorded[0].Addon = "calico" },
		"refused: On a live cluster, so":     func(f *fixture) { f.now.Addons.NetworkFixed = "so" },
		"refused: No host can join: so":      func(f *fixture) { f.now.Addons.JoinObstacle = "so" },
		"refused: |not adopted yet":          func(f *fixture) { f.host("cp1").Adopting = true; upgrade(f) },
		"refused: |removes no control-plane": func(f *fixture) { f.now.Outline.OutsideEtcd = true; f.blank("cp3") },
		"refused: |both the version and":     func(f *fixture) { f.blank("cp3"); upgrade(f) },
		"refused: |without --limit":          func(f *fixture) { f.blank("cp3"); f.options.Limit = []string{"cp3"} },
		"refused: |both could hold the VIP":  func(f *fixture) { f.blank("cp3"); f.inMaintenance("cp2") },
		"refused: |upgrade cp1, cp2, cp3":    func(f *fixture) { upgrade(f); f.options.Limit = []string{"w1"} },
		"refused: |which release it has":     func(f *fixture) { upgrade(f); f.now.EtcdStatus = nil },
		"refused: The node w1 runs 1.30":     func(f *fixture) { upgrade(f); f.now.Node("w1").Status.NodeInfo.KubeletVersion = "v1.30.0" },
		"refused: The node w1 is alive at":   func(f *fixture) { f.blank("w1"); f.addNode("w1", "10.0.0.99") },
		"refused: |CORRUPT": func(f *fixture) {
			f.now.EtcdStatus["cp1"] = facts.EtcdStatus{Alarms: []facts.Alarm{{Kind: facts.Corrupt}}}
		},
		"refused: The bundle has no kube-router, which enforces": func(f *fixture) {
			f.source, f.now.Addons.Policies.Enforced = new(artifact.Source), true
		},
		"refused: |select Windows pods|shop/all": func(f *fixture) {
			f.windows()
			f.now.Addons.Policies.Objects = []networkingv1.NetworkPolicy{{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "all"}}}
			f.now.Pods = map[string][]corev1.Pod{"win": {{ObjectMeta: metav1.ObjectMeta{Namespace: "shop"}}}}
		},
	}.check(t, Apply)
}

func TestKubeProxyOfAnAdoptedClusterFollowsTheLastAPIServer(t *testing.T) {
	upgrade := func(f *fixture) {
		f.file.ControlPlane.Endpoint.Host = "10.0.0.11"
		for _, h := range f.now.ControlPlane() {
			h.Membership.Record.Settings = "# adopted\n" + strings.ReplaceAll(h.Membership.Record.Settings, "10.0.0.10", "10.0.0.11")
		}
		f.now = f.now.WithSettings(f.want().Distribution, "")
		f.version.Minor++
		f.file.Kubernetes.Version = f.version
	}
	expectations{
		"!cp1: Upgrade kube-proxy|!cp2: Upgrade kube-proxy|cp3: Update the control plane|cp3: Upgrade kube-proxy|cp3: Record": upgrade,

		"cp2: Update the control plane|!Upgrade kube-proxy": func(f *fixture) { upgrade(f); f.options.Limit = []string{"cp1", "cp2"} },
		"cp3: Update the control plane|!Upgrade kube-proxy": func(f *fixture) { f.version.Minor++; f.file.Kubernetes.Version = f.version },
	}.check(t, Apply)
}

func TestApplyPlans(t *testing.T) {
	expectations{
		"cp1: Free space in etcd|cp1: Raise etcd's quota|cp3: Wait for etcd|Let etcd take writes|Label and taint": func(f *fixture) {
			f.now.EtcdStatus["cp1"] = facts.EtcdStatus{Alarms: []facts.Alarm{{Kind: facts.NoSpace}}}
		},
		"cp1: Open the cluster's ports in ufw|old: Leave the cluster|cp1: Prune old rules|cp1: Prune the rules|" +
			"old does not answer|shop/lone on old": func(f *fixture) {
			f.host("cp1").Facts.Firewall.Name = "ufw"
			f.addNode("old", "10.0.0.29")
			f.now.Pods = map[string][]corev1.Pod{"old": {{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "lone"}}}}
		},
		"!theirs: |The node theirs is not in the file": func(f *fixture) {
			f.addNode("theirs", "10.0.0.29")
			f.now.Node("theirs").Annotations = nil
		},
		"w1: Adopt|!w1: Set up the kernel|!w1: Update": func(f *fixture) { f.adopted("w1"); f.host("w1").Adopting = true },
		"w1: Stage the new programs|w1: Remove packages|w1: Update the kubelet|!w1: Update containerd": func(f *fixture) {
			f.adopted("w1")
			f.now.Node("w1").Status.NodeInfo.KubeletVersion = "v1.36.1"
		},
		"win: Close the folders|win: Join the cluster|Start flannel|win: Wait for the virtual switch|win: Start kube-proxy": (*fixture).windows,
		"w1: Update the kubelet|Wait for the nodes|!cp1: |!Start DNS": func(f *fixture) {
			f.options.Limit = []string{"w1"}
		},
		"cp1: Install packages|cp1: Put etcd's data in /srv|Approve the kubelets' certificates": func(f *fixture) {
			f.write("system: {packages: [jq], dataFolder: /srv}\naddons: [metrics-server]")
		},
		"Start Traefik|Apply the manifests|Wait for the workloads": func(f *fixture) {
			f.write("loadBalancer: {pools: [{name: lan, addresses: [10.0.0.100]}]}")
			f.options.Objects = []manifest.Object{{Unstructured: addon.Named("networking.k8s.io/v1", "Ingress", "shop", "web"),
				Typed: new(networkingv1.Ingress)}}
		},
		"will enforce NetworkPolicies that block nothing now: /all|so. Pod traffic between nodes will pause": func(f *fixture) {
			f.now.Addons.Policies.Objects = []networkingv1.NetworkPolicy{{ObjectMeta: metav1.ObjectMeta{Name: "all"}}}
			f.now.Addons.NetworkMove = "so"
		},
		"w1 reserves no memory": func(f *fixture) { f.host("w1").Facts.Kubelet.Exists = true },
	}.check(t, Apply)
}

func TestTheOtherWorkflows(t *testing.T) {
	apiDown := func(f *fixture) { f.now.APIReady = state.Known(false) }
	expectations{
		"refused: the API does not answer": apiDown,
		"refused: w1 is this machine":      func(f *fixture) { f.host("w1").Local = true },
		"refused: w1 has not joined":       func(f *fixture) { f.blank("w1"); f.options.Limit = []string{"w1"} },
		"refused: w1 has not been adopted": func(f *fixture) { f.host("w1").Adopting = true },
		"refused: no host holds the":       func(f *fixture) { f.now = state.Plain(&f.file.Cluster) },
		"refused: the file's cp1: silent": func(f *fixture) {
			f.host("cp1").Name, f.host("cp1").Fault = "the file's cp1", &host.ConnectError{Reason: "silent"}
		},
	}.check(t, Reboot)
	expectations{
		"refused: the API does not answer": apiDown,
		"refused: the CA ca.crt has expired": func(f *fixture) {
			f.options.Now, f.host("cp1").Facts.Certificates = time.Now(), []facts.Certificate{{Path: "ca.crt", Authority: true}}
		},
	}.check(t, Renew)
	expectations{
		"w1: Stop Kubernetes|cp1: Stop Kubernetes|no node is drained|This destroys the cluster home": apiDown,
		"w1: Remove what Slipway put there|no node is drained|!Leave the cluster": func(f *fixture) {
			apiDown(f)
			f.options.Limit = []string{"w1"}
		},
		"refused: the API does not answer":       func(f *fixture) { apiDown(f); f.options.Limit = []string{"cp1"} },
		"refused: |would have no control plane":  func(f *fixture) { f.options.Limit = []string{"cp1", "cp2", "cp3"} },
		"refused: |resets no control-plane host": func(f *fixture) { f.now.Outline.OutsideEtcd = true },
	}.check(t, Reset)
	expectations{"cp1: Stop Kubernetes|cp1: Remove what Slipway put there": func(*fixture) {}}.check(t,
		func(now state.Cluster, want desired.Cluster) (op.Graph, error) {
			return WipePooled(now, want, nil), nil
		})
	expectations{
		"Start flannel|Accept NetworkPolicies": func(f *fixture) { f.now.Addons.Policies.Refused = true },
	}.check(t, func(now state.Cluster, want desired.Cluster) (op.Graph, error) {
		return AddPodNetwork(now, want.Cluster, want.Picker)
	})
}

func TestRestore(t *testing.T) {
	restore := func(gone ...string) Func {
		return func(now state.Cluster, want desired.Cluster) (op.Graph, error) {
			saved := new(backup.Backup)
			saved.Header = backup.Header{Cluster: "home", CA: "ca", Version: running, Settings: now.Settings}
			r, err := BeginRestore(now, want.File, saved, gone)
			if err != nil {
				return op.Graph{}, err
			}
			r.Now.Nodes = state.Cluster{}.Nodes
			return r.Restore(r.Now, (&fixture{T: t, now: r.Now, file: r.File, version: running}).want())
		}
	}
	expectations{
		"refused: cp2 cannot be stopped":         func(f *fixture) { f.inMaintenance("cp2") },
		"refused: |the CA new":                   func(f *fixture) { f.host("w1").Membership.CA = "new" },
		"refused: |which cannot go back to 1.35": func(f *fixture) { f.file.Kubernetes.Version = spec.Version{Major: 1, Minor: 35} },
		"refused: The pod range is":              func(f *fixture) { f.write("network: {podCIDR: 10.99.0.0/16}") },
		"cp1: Restore the control plane|!cp1: Install containerd|!cp1: Install the kubelet": func(f *fixture) { f.adopted("cp1") },
		"cp1: Remove packages|cp1: Install the kubelet|cp1: Restore the control plane": func(f *fixture) {
			f.adopted("cp1")
			f.now.Ledgers = map[string][]string{"cp1": {"/usr/local/bin/kubelet"}}
		},
	}.check(t, restore())
	expectations{
		"cp3: Join the control plane|!cp2: |You declare cp2 gone": func(f *fixture) { f.inMaintenance("cp2") },
		"refused: --gone names":                                   func(*fixture) {},
	}.check(t, restore("cp2"))
}
