package k3s

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// memberConfig is what config.yaml needs for a host to join. Agents have a token of their own, as the servers' opens the CAs' keys.
type memberConfig struct {
	Token       string   `json:"token,omitempty"`
	AgentToken  string   `json:"agent-token,omitempty"`
	ClusterInit bool     `json:"cluster-init,omitempty"`
	Server      string   `json:"server,omitempty"`
	Taints      []string `json:"node-taint,omitempty"`
	// Name and Address are for restoring an adopted server, which may have them only on its unit's command line.
	Name    string `json:"node-name,omitempty"`
	Address string `json:"node-ip,omitempty"`
}

func (m memberConfig) write(ctx context.Context, machine *host.Host, path string) error {
	return machine.WriteText(ctx, path, 0o600, node.Header+textOf(m))
}

func (i *installer) Record(n model.Node) distro.Record {
	record := distro.Record{APIVersion: distro.RecordFormat, Distribution: spec.K3s, Cluster: i.cluster.Name, Node: n.Name, Address: n.Address,
		Role: n.Role, Adopted: n.Adopted}
	if n.IsControlPlane() {
		record.Settings = i.settings.String()
	}
	return record
}

// joining is the task of making a host that is no member one.
type joining struct {
	*installer
	node model.Node
	held distro.Membership
	// runsInit is true when it makes a cluster that has never been.
	runsInit bool
	// provide fills in the tokens, and does what must come before the first start.
	provide func(context.Context, *host.Host, *memberConfig) error
	// restored is true when the cluster may know the node by another password.
	restored bool
	// programs are for an adopted host, whose service nothing else installs.
	programs node.Files
}

// joiningOf leaves an adopted host its own unit and configuration. It gets only the cluster's release of k3s.
func (i *installer) joiningOf(n model.Node, held distro.Membership, provide func(context.Context, *host.Host, *memberConfig) error) joining {
	e := joining{installer: i, node: n, held: held, provide: provide}
	if n.Adopted {
		e.programs = i.program(n).With(i.tools(n))
	}
	return e
}

// public is the host's memberConfig without what only provide knows.
func (e joining) public() memberConfig {
	member := memberConfig{ClusterInit: e.runsInit}
	if e.node.Adopted {
		return member
	}
	for _, taint := range e.node.AllTaints() {
		member.Taints = append(member.Taints, taint.ToString())
	}
	return member
}

// Pending implements node.Task.
func (e joining) Pending(context.Context, host.Reader) ([]plan.Change, error) {
	return append(e.held.Undone(), plan.Change{Action: plan.Create, Subject: memberPath + " (secret)"},
		plan.Change{Action: plan.Run, Subject: "start " + unitOf(e.node)}), nil
}

// Render implements node.Renderer.
func (e joining) Render() (node.Files, error) {
	return node.Files{{Path: memberPath, Mode: 0o600, Text: "# The tokens, and the server that a further one joins, are left out.\n" + textOf(e.public())}}, nil
}

// Explain implements node.Explainer.
func (e joining) Explain(ctx context.Context, machine host.Reader) string {
	return node.Journal(ctx, machine, unitOf(e.node))
}

const (
	startScript = `systemctl --quiet enable "$1"; systemctl reset-failed "$1" 2>/dev/null || true; systemctl start --no-block "$1"`
	// The kubelet's own kubeconfig works only once the cluster has let it in, and on a server once that host's API is up.
	joinedScript = `if [ "$(systemctl show --value --property=NRestarts "$1")" -ge 8 ]; then exit 9; fi; ` +
		`if [ -n "$3" ]; then ` + program + ` kubectl --request-timeout=10s --namespace=kube-system delete secret --ignore-not-found "$3" >/dev/null; fi; ` +
		`systemctl is-active --quiet "$1"; ` + program + ` kubectl --kubeconfig=` + kubeletKubeconfig + ` --request-timeout=10s get node "$2" >/dev/null`
	recordedScript = `sync -f ` + dataFolder + `; mv ` + distro.UnfinishedPath + ` ` + distro.RecordPath + `; sync -d /etc/slipway`
)

// Apply implements node.Task.
func (e joining) Apply(ctx context.Context, machine *host.Host) error {
	record, member := e.Record(e.node), e.public()
	record.RanInit = e.runsInit
	if err := e.held.Begin(ctx, machine, Distribution{}, record, undoing(e.cluster.Cluster)); err != nil {
		return err
	}
	if err := e.programs.Apply(ctx, machine); err != nil {
		return err
	}
	if err := e.provide(ctx, machine, &member); err != nil {
		return err
	}
	if err := member.write(ctx, machine, memberPath); err != nil {
		return err
	}
	if err := e.start(ctx, machine); err != nil {
		return err
	}
	if err := e.keep(ctx, machine, member); err != nil {
		return err
	}
	record.RanInit = false
	if err := record.Write(ctx, machine, distro.UnfinishedPath); err != nil {
		return err
	}
	return machine.RunAll(ctx, host.Script("record the membership", recordedScript))
}

// keep leaves what a host that has joined still needs of its memberConfig.
func (e joining) keep(ctx context.Context, machine *host.Host, member memberConfig) error {
	// The file would override the tokens of the host's own configuration.
	if e.node.Adopted {
		return machine.RunAll(ctx, host.Program("rm", "-f", memberPath))
	}
	// From now on a server goes by its etcd alone. It needs no other host to start, and may change what all must share.
	member.ClusterInit, member.Server = false, ""
	return member.write(ctx, machine, memberPath)
}

func (e joining) start(ctx context.Context, machine *host.Host) error {
	unit, stale := unitOf(e.node), ""
	if e.restored {
		stale = passwordOf(e.node).Name
	}
	if err := machine.RunAll(ctx, host.Script("start "+unit, startScript, unit)); err != nil {
		return err
	}
	return await.Until(ctx, 10*time.Minute, func(ctx context.Context) error {
		err := machine.RunAll(ctx, host.Script("wait until the node has joined", joinedScript, unit, e.node.Name, stale))
		if errors.Is(err, host.ExitStatus(9)) {
			return await.Final(errors.New(unit + " stops again and again"))
		}
		return err
	})
}

func (i *installer) Init(n model.Node, held distro.Membership, vip node.Files) node.Task {
	return joining{installer: i, node: n, held: held, runsInit: true, provide: func(ctx context.Context, machine *host.Host, member *memberConfig) error {
		member.Token, member.AgentToken = rand.Text(), rand.Text()
		i.secrets.Add(member.Token, member.AgentToken)
		return vip.Apply(ctx, machine)
	}}
}

// Join gives tokens in their long form, with which a host knows the cluster by its CA before it sends one.
func (i *installer) Join(n model.Node, held distro.Membership) distro.ClusterTask {
	return func(source distro.JoinSource) node.Task { return i.join(n, held, source) }
}

func (i *installer) join(n model.Node, held distro.Membership, source distro.JoinSource) node.Task {
	return i.joiningOf(n, held, func(ctx context.Context, _ *host.Host, member *memberConfig) error {
		from, _ := source()
		keys, err := distro.ReadKeys(ctx, from, serverToken, agentToken)
		i.secrets.Add(passwordIn(keys[serverToken]), passwordIn(keys[agentToken]))
		if member.Token = strings.TrimSpace(keys[agentToken]); n.IsControlPlane() {
			through := i.cluster.Hosts[slices.IndexFunc(i.cluster.Hosts, func(h spec.Host) bool { return h.Name == from.Name() })]
			member.Token, member.AgentToken, member.Server = strings.TrimSpace(keys[serverToken]), passwordIn(keys[agentToken]),
				i.serverURL(through.Address.String())
		}
		return err
	})
}

// passwordIn is the short form of a token, which k3s stores as K10HASH::USER:PASSWORD.
func passwordIn(token string) string {
	_, login, _ := strings.Cut(strings.TrimSpace(token), "::")
	_, password, _ := strings.Cut(login, ":")
	return password
}

func passwordOf(n model.Node) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: n.Name + ".node-password.k3s"}}
}

// Admission also waits for a Node that is on its way out, as k3s holds that of a server back for a while.
func (*installer) Admission(nodes []model.Node) distro.Admission {
	job := kube.Job{Do: func(ctx context.Context, api *kube.Client) error {
		return await.Until(ctx, 3*time.Minute, func(ctx context.Context) error {
			live, err := api.Nodes(ctx)
			if err != nil {
				return err
			}
			for _, n := range nodes {
				if old := live[n.Name]; old != nil && old.DeletionTimestamp != nil {
					return fmt.Errorf("the old Node %s is still held by %s", n.Name, strings.Join(old.Finalizers, ", "))
				}
				if err := api.Remove(ctx, passwordOf(n)); err != nil {
					return err
				}
			}
			return nil
		})
	}}
	for _, n := range nodes {
		job.Changes = append(job.Changes, plan.Change{Action: plan.Run, Subject: "forget any earlier password of " + n.Name})
	}
	return distro.Admission{ReleaseNames: job}
}
