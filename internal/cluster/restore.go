package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Restore plans to make the file's hosts the cluster of a backup. gone names hosts that do not answer and never will again.
func (s *Site) Restore(ctx context.Context, request Request, saved *backup.Backup, gone []string) (*Plan, error) {
	if s.given, s.restoring = saved.Settings, true; s.outline().OutsideEtcd {
		return nil, fmt.Errorf("%w, so it cannot restore it; unpack the snapshot as docs/backup.md says, and restore that with the tool that runs etcd", errOutsideEtcd)
	}
	s.keepPackagedIngress()
	former, err := s.formerPlanes(ctx, saved)
	if err == nil {
		err = s.adopted()
	}
	if err == nil {
		err = s.mayRestore(saved, former, gone)
	}
	if err != nil {
		return nil, err
	}
	// Other hosts than the file's are only stopped, and only if they hold this very cluster.
	halting := slices.Concat(filter(s.machines, func(m *machine) bool { return m.isControlPlane() && m.held.State != distro.Blank }), filter(former, func(m *machine) bool { return m.held.CA == saved.CA }))
	grants := &standingGrants{site: s, old: halting, stopped: s.hasLostControlPlane()}
	for _, m := range halting {
		m.held.State = distro.Unfinished
	}
	result := &Plan{Version: saved.Version, Notes: []string{
		fmt.Sprintf("Every object goes back to how it was at %s UTC. The contents of volumes are not in a backup, and stay as they are.", saved.Taken.UTC().Format(time.DateTime)),
		grantsNote,
	}}
	if wanted := s.file.Kubernetes.Version; !wanted.Admits(saved.Version) {
		result.Notes = append(result.Notes, fmt.Sprintf("The cluster goes back to Kubernetes %s. The file asks for %s, so the next apply upgrades it.", saved.Version, wanted))
	}
	s.file.Kubernetes.Version = saved.Version
	if len(gone) > 0 {
		result.Notes = append(result.Notes, "You declare "+strings.Join(gone, " and ")+" gone. Never start them again as they are; wipe them, or take them out of the file, before the next apply.")
	}
	g, err := s.checkedBuild(ctx, result, nil, request)
	if err != nil {
		return nil, err
	}
	g.leaveAddons(result)
	if err := g.keepAdopted(ctx); err != nil {
		return nil, err
	}
	applied := distro.Membership{Version: saved.Version, Record: distro.Record{Settings: saved.Settings}}
	for _, fixed := range g.installer.Compare(applied).Fixed {
		// With no node left that knows the old endpoint, it can be any.
		if fixed.Subject != "controlPlane.endpoint" || len(g.hosts(spec.RoleWorker, true)) > 0 {
			return nil, g.unsupported(fixed.Subject, fixed.Reason, "Use the values of the backup's own cluster file.")
		}
	}
	if err := g.restore(halting, grants, saved, applied); err != nil || g.picker.Err() != nil {
		return nil, cmp.Or(g.picker.Err(), err)
	}
	return g.finish(ctx, result)
}

// formerPlanes visits the hosts outside the file that the backup, or what is left of etcd, knows as control-plane hosts.
func (s *Site) formerPlanes(ctx context.Context, saved *backup.Backup) ([]*machine, error) {
	entries := slices.Clone(saved.ControlPlane)
	for _, m := range s.controlMembers() {
		members, _ := etcd.List(ctx, m.connection.Reader) // it may be past answering
		entries = append(entries, s.planeHosts(members)...)
	}
	seen := map[netip.Addr]bool{}
	return s.visit(ctx, filter(entries, func(entry spec.Host) (first bool) {
		first, seen[entry.Address] = !seen[entry.Address], true
		return first && !s.hasAddress(entry.Address)
	}))
}

// mayRestore refuses while a second copy of the cluster could live on. It has the run do without the hosts that are gone.
func (s *Site) mayRestore(saved *backup.Backup, former []*machine, gone []string) error {
	var findings rules.Findings
	refuseIf := func(wrong bool, rule, subject, message, fix string) {
		if wrong {
			findings = append(findings, rules.At(s.file, rules.Error, rule, subject, message, fix))
		}
	}
	all := slices.Concat(s.machines, former)
	for _, name := range gone {
		if !slices.ContainsFunc(all, func(m *machine) bool { return m.Name == name && m.connection == nil }) {
			return UsageError(fmt.Sprintf("--gone names %q, which answers or is no host of the cluster", name))
		}
	}
	for i, m := range all {
		isGone := slices.Contains(gone, m.Name)
		refuseIf(m.connection == nil && !isGone && (m.isControlPlane() || !m.Maintenance), "host-unreachable", "hosts",
			fmt.Sprintf("%s cannot be stopped, and there must never be two live copies of a cluster: %v", m.Name, m.fault),
			"Bring it back. If it will never run again as it is, say so with --gone "+m.Name+".")
		if i >= len(s.machines) {
			continue
		}
		refuseIf(m.held.HoldsCluster() && m.held.CA != saved.CA, "leftover-cluster", rules.HostSubject(i, "name"),
			fmt.Sprintf("%s holds a cluster with the CA %s, and the backup is of one with the CA %s.", m.Name, m.held.CA, saved.CA), "Use that cluster's backup, or free the host with 'slipway reset'.")
		if isGone {
			m.Maintenance, m.fault, s.file.Hosts[i].Maintenance = true, errMaintenance, true
		}
	}
	wanted := s.file.Kubernetes.Version
	refuseIf(saved.Cluster != s.file.Name, "not-supported", "name", fmt.Sprintf("The backup is of the cluster %q.", saved.Cluster), "Use that name, or that cluster's file.")
	// A newer version is that of the upgrade from which this goes back.
	refuseIf(!wanted.Admits(saved.Version) && wanted.Compare(saved.Version) < 0, "version-unsupported", "kubernetes.version",
		fmt.Sprintf("The backup is of Kubernetes %s, which cannot go back to %s.", saved.Version, wanted), fmt.Sprintf("Write %s, or take an older backup.", saved.Version))
	refuseIf(!slices.ContainsFunc(s.machines, func(m *machine) bool { return m.isControlPlane() && m.connection != nil }), "no-control-plane", "hosts", "No control-plane host is left to restore onto.", "Add one to the file.")
	if findings = append(findings, rules.OnIdentity(s.file, s.memberships())...); len(findings) > 0 {
		return refuse(findings...)
	}
	return nil
}

// restore is the job, in order. applied is what the backup's cluster was set up with.
func (g *build) restore(halting []*machine, grants *standingGrants, saved *backup.Backup, applied distro.Membership) error {
	planes := g.hosts(spec.RoleControlPlane, false)
	grants.planes = planes
	noted := g.Add(plan.Step{Title: "Note who has access", Apply: grants.note, Pending: func(context.Context) ([]plan.Change, error) {
		return []plan.Change{{Action: plan.Create, Subject: grantsPath + " on the control-plane hosts, until the restore has used it"}}, nil
	}})
	halted := []*plan.Step{noted}
	for _, m := range halting {
		halted = append(halted, g.onHost(m, "Stop the old cluster", g.site.distribution.Halt(g.cluster.Cluster), noted))
	}
	latest := g.prepareAll(halted...)
	g.installAdoptedKubelets(planes, latest)
	first, n := planes[0], g.nodeOf(planes[0])
	last := g.found(first, "Restore the control plane", g.installer.Restore(n, first.held, g.vipFiles(first), saved.Keys, saved.Snapshot), latest)
	last = g.inCluster("End the access that was revoked", kube.Job{
		Changes: []plan.Change{{Action: plan.Delete, Subject: "each grant of 'slipway kubeconfig --user' that the old cluster no longer shows"}}, Do: grants.enforce,
	}, nil, last)

	applied.Record = distro.Record{APIVersion: distro.RecordFormat, Cluster: saved.Cluster, Node: n.Name, Address: n.Address, Role: n.Role, Adopted: n.Adopted, Settings: saved.Settings}
	last = g.onHost(first, "Store the cluster's settings", g.installer.Store(n, applied, g.site.sponsorship), last)
	last = g.onHost(first, "Record the settings", g.installer.Settle(n), last)
	last = g.inCluster("Forget how the nodes were", kube.Job{
		Changes: []plan.Change{{Action: plan.Run, Subject: "mark the nodes that have not reported since, and their pods, as not ready"}},
		Do:      func(ctx context.Context, api *kube.Client) error { return g.silence(ctx, api, first) },
	}, g.awaitControllers, last)
	// In a cluster of one host, nothing else would keep the waits from believing the backup.
	latest[first] = append(latest[first], last)

	last = g.admit(filter(g.chosenNodes(), func(other model.Node) bool { return other.Name != n.Name }), last)

	g.joinPlanes(planes[1:], latest, last)
	for _, m := range g.hosts(spec.RoleWorker, true) {
		latest[m] = []*plan.Step{g.onHost(m, "Return to the cluster", g.returning(m), append(latest[m], last)...)}
	}
	return g.finishNodes(latest, last, []*plan.Step{last})
}

// silence also learns which of the backup's nodes will not come back.
func (g *build) silence(ctx context.Context, api *kube.Client, first *machine) error {
	nodes, err := listNodes(ctx, api.Reader)
	for name := range nodes {
		if !slices.Contains(namesOf(g.chosen), name) {
			g.down = append(g.down, name)
		}
		if name != first.Name && !slices.Contains(namesOf(g.hosts(spec.RoleWorker, true)), name) {
			err = errors.Join(err, api.Silence(ctx, name))
		}
	}
	return err
}

// awaitControllers is needed because, until they run, every workload has the status that it had in the backup.
func (g *build) awaitControllers(ctx context.Context, api *kube.Reader) error {
	var first *metav1.MicroTime
	return await.Until(ctx, g.request.Wait, func(ctx context.Context) error {
		var lease coordinationv1.Lease
		if err := api.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "kube-controller-manager"}, &lease); err != nil {
			return err
		}
		if first = cmp.Or(first, lease.Spec.RenewTime); first.Equal(lease.Spec.RenewTime) {
			return errors.New("no controller manager has taken the lead")
		}
		return nil
	})
}

// returning keeps a worker's pods running, unless it joined after the backup, when its pod range may be another node's.
func (g *build) returning(m *machine) node.Task {
	restart := g.kubeletOf(m).Restart()
	return node.Running("restart the kubelet, or join afresh if the backup does not know the node", func(ctx context.Context, machine *host.Host) error {
		nodes, err := listNodes(ctx, g.site.reader())
		if err != nil {
			return err
		}
		if live := nodes[m.Name]; live != nil && !hasMoved(live, m.Host) && keepsRange(m, live, g.cluster.Network.PodCIDR) {
			return machine.RunAll(ctx, restart)
		}
		_, api := g.site.sponsored()
		if err := g.site.distribution.Halt(g.cluster.Cluster).Apply(ctx, machine); err != nil {
			return err
		}
		if err := deleteNode(ctx, api, m.Name); err != nil {
			return err
		}
		return g.installer.Join(g.nodeOf(m), distro.Membership{State: distro.Unfinished, Record: m.held.Record}, g.site.sponsorship).Apply(ctx, machine)
	})
}

// keepsRange is false for a host whose pods have another range than its Node in the backup.
func keepsRange(m *machine, live *corev1.Node, pods netip.Prefix) bool {
	own, _ := m.facts.Overlay(pods)
	return !own.IsValid() || facts.FirstIPv4(live.Spec.PodCIDR).Contains(own)
}
