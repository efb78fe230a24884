package distro

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// State is what a host holds.
type State int

// The states.
const (
	Blank State = iota
	// Unfinished is a host on which Slipway began to create, join or leave a cluster, and did not end.
	Unfinished
	Member
	// Foreign is a host with Kubernetes' files that Slipway did not put there.
	Foreign
)

// Membership is what a host holds.
type Membership struct {
	State State
	// CA is the fingerprint by which the cluster is known. It may be empty unless State is Member.
	CA     string
	Record Record
	// Version and APIPort are those of the host's API server, if it has one.
	Version spec.Version
	APIPort int
	// Traces are the files that make a host Foreign.
	Traces []string
	// Adoptable is a Foreign host that is a node of this distribution.
	Adoptable bool
	// Adopted is true for a host whose runtime, units and configuration stay the user's.
	Adopted bool
	// ResetByHand is an Unfinished host of which only the record is left, as after 'kubeadm reset'. It may still have the VIP and the pod network.
	ResetByHand bool
}

// HoldsCluster reports whether CA is that of a cluster. What an unfinished init has left has never been one.
func (m Membership) HoldsCluster() bool {
	return m.CA != "" && (m.State == Member || m.State == Unfinished && !m.Record.RanInit)
}

// RecordFormat is the version of Record.
const RecordFormat = "slipway/v1"

// Record is what a host was set up as. It lives on the host.
type Record struct {
	APIVersion string `json:"apiVersion"`
	// Distribution is empty for kubeadm.
	Distribution spec.Distribution `json:"distribution,omitempty"`
	Cluster      string            `json:"cluster"`
	Node         string            `json:"node"`
	Address      netip.Addr        `json:"address"`
	Role         spec.Role         `json:"role"`
	// RanInit is true on the host that made the cluster. It matters only while that is unfinished.
	RanInit bool `json:"founder,omitempty"`
	// Adopted is true on a host that another tool made a node.
	Adopted bool `json:"adopted,omitempty"`
	// Settings is on control-plane hosts only. Changing is true while the host, or the cluster, may have others.
	Settings string `json:"settings,omitempty"`
	Changing bool   `json:"changing,omitempty"`
}

// The record is written as unfinished, and gets its real name when the host has joined.
const (
	RecordPath     = "/etc/slipway/member.yaml"
	UnfinishedPath = "/etc/slipway/member.unfinished.yaml"
	// AsideFolder keeps what cannot be made again, of a host that starts afresh.
	AsideFolder = "/var/lib/slipway/aside"
)

// MarkUnfinished is the start of a script that halts a member.
const MarkUnfinished = `if [ -e ` + RecordPath + ` ] && [ ! -e ` + UnfinishedPath + ` ]; then sed -i '/^founder:/d' ` + RecordPath + `; mv ` + RecordPath +
	` ` + UnfinishedPath + `; sync -d /etc/slipway; fi; `

// traces show that a host has been a node, whoever made it one.
var traces = []string{
	"/etc/kubernetes/pki/ca.crt", "/etc/kubernetes/kubelet.conf", "/var/lib/etcd/member", "/etc/kubernetes/manifests/kube-apiserver.yaml",
	"/var/lib/rancher/k3s/agent/server-ca.crt", "/var/lib/rancher/k3s/server/db", "/etc/rancher/k3s/k3s.yaml",
	"/var/lib/rancher/rke2/agent", "/var/lib/k0s/pki",
}

// Evidence is the paths that Held needs, and some more.
func Evidence(more ...string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(traces, more, []string{RecordPath, UnfinishedPath}))))
}

// Held says what a host holds. ca is the certificate of a distribution's CA there, and hasKubeconfig is true when its kubelet has one.
func Held(files host.Texts, own spec.Distribution, ca string, hasKubeconfig bool) (held Membership, _ error) {
	if block, _ := pem.Decode([]byte(ca)); block != nil {
		held.CA = fmt.Sprintf("%.8x", sha256.Sum256(block.Bytes))
	}
	held.Traces = slices.DeleteFunc(slices.Clone(traces), func(path string) bool { return !files.Has(path) })
	path, isNode := RecordPath, held.CA != "" && hasKubeconfig
	switch {
	case files.Has(UnfinishedPath):
		held.State, path = Unfinished, UnfinishedPath
	case files.Has(RecordPath) && isNode:
		held.State = Member
	case len(held.Traces) > 0:
		held.State, held.Adoptable = Foreign, isNode
		_ = yaml.Unmarshal([]byte(files[path]), &held.Record) // only to name its distribution
		return held, nil
	default:
		var record Record
		if yaml.Unmarshal([]byte(files[RecordPath]), &record) == nil && record.APIVersion == RecordFormat && record.Made() == own {
			held.State, held.Record, held.ResetByHand = Unfinished, record, true
		}
		return held, nil
	}
	if err := yaml.Unmarshal([]byte(files[path]), &held.Record); err != nil || held.Record.APIVersion != RecordFormat {
		return held, fmt.Errorf("%s is damaged or from a later Slipway; this one reads %s", path, RecordFormat)
	}
	if held.Record.Made() != own {
		held.State = Foreign
	}
	held.Adopted = held.Record.Adopted && held.State == Member
	return held, nil
}

// Made is the distribution that set the host up.
func (r Record) Made() spec.Distribution { return cmp.Or(r.Distribution, spec.Kubeadm) }

// Write stores the record on its host.
func (r Record) Write(ctx context.Context, machine *host.Host, path string) error {
	text, err := yaml.Marshal(r)
	if err != nil {
		return err
	}
	return machine.WriteText(ctx, path, 0o600, string(text))
}

// Storing is the Task of making it the host's record. detail follows the path in the plan.
func (r Record) Storing(action plan.Action, detail string) node.Task {
	return node.Job{Changes: []plan.Change{{Action: action, Subject: RecordPath + detail}}, Do: func(ctx context.Context, machine *host.Host) error {
		return r.Write(ctx, machine, RecordPath)
	}}
}

// Adoption is the Task of making a node of another tool's a member.
func (r Record) Adoption() node.Task {
	return r.Storing(plan.Create, ", which says that "+r.Node+" is now of the cluster "+r.Cluster)
}

// Undone is the change that Begin makes to an unfinished host, if it is one.
func (m Membership) Undone() []plan.Change {
	if m.State != Unfinished {
		return nil
	}
	return []plan.Change{{Action: plan.Delete, Subject: "what an unfinished run left, or a halted node (its etcd data and keys move to " + AsideFolder + ")"}}
}

// Begin starts to make a host a member. It takes an unfinished one back to blank with undo, and marks it as unfinished before anything else is written.
func (m Membership) Begin(ctx context.Context, machine *host.Host, surveyor Distribution, record Record, undo []host.Command) error {
	// The plan may have waited long for its confirmation, and the lock does not hold the distribution's own tools back.
	if now, err := surveyor.Survey(ctx, machine.Reader); err != nil || now.State != m.State {
		return cmp.Or(err, errors.New("the host has changed since the plan was made"))
	}
	if m.State == Unfinished {
		if err := machine.RunAll(ctx, undo...); err != nil {
			return err
		}
	}
	return record.Write(ctx, machine, UnfinishedPath)
}
