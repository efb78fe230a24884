package workflow

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// CheckRestorable refuses the backup of a cluster whose etcd is not Slipway's.
func CheckRestorable(distribution distro.Distribution, saved *backup.Backup) error {
	if distribution.Outline(saved.Settings).OutsideEtcd {
		return fmt.Errorf("%w, so it cannot restore it; unpack the snapshot as docs/backup.md says, "+
			"and restore that with the tool that runs etcd", errOutsideEtcd)
	}
	return nil
}

// BeginRestore refuses while a second copy of the cluster could live on. gone names hosts that do not answer and never will again.
// The state's Unlisted are the hosts outside the file that the backup, or what is left of etcd, knows as control-plane hosts.
func BeginRestore(now state.Cluster, file *spec.File, saved *backup.Backup, gone []string) (Restoration, error) {
	if err := now.RequireAdopted(); err != nil {
		return Restoration{}, err
	}
	for _, name := range gone {
		if !slices.Concat(now.Hosts, now.Unlisted).Any(func(h *state.Host) bool { return h.Name == name && !h.Answers() }) {
			return Restoration{}, rules.UsageError(fmt.Sprintf("--gone names %q, which answers or is no host of the cluster", name))
		}
	}
	findings := slices.Concat(unstoppable(now, file, gone), unfitForBackup(now, file, saved), rules.OnIdentity(file, now.Memberships()))
	if err := rules.Refuse(findings...); err != nil {
		return Restoration{}, err
	}
	r := Restoration{saved: saved, stopped: now.HasLostControlPlane(), notes: restoreNotes(file, saved, gone)}
	// Other hosts than the file's are only stopped, and only if they hold this very cluster.
	r.old = slices.Concat(now.Hosts.Where((*state.Host).IsControlPlane).Where((*state.Host).HasClusterFiles),
		now.Unlisted.Where(func(h *state.Host) bool { return h.Answers() && h.Membership.CA == saved.CA }))
	now.Hosts = now.Hosts.Changed(func(h *state.Host) {
		if h.IsControlPlane() && h.HasClusterFiles() {
			h.Membership.State = distro.Unfinished
		}
		if !h.Answers() && slices.Contains(gone, h.Name) {
			h.Maintenance, h.Fault = true, state.ErrMaintenance
		}
		// A restore takes over nothing that adoption left to the user.
		h.Membership.Adopted = h.Membership.Record.Adopted
	})
	r.Now = now.WithSettings(parts.DistributionOf(&file.Cluster), saved.Settings)
	r.File = desired.File(r.Now, file)
	r.File.Kubernetes.Version, r.File.Hosts = saved.Version, slicesx.Map(now.Hosts, func(h *state.Host) spec.Host { return h.Host })
	return r, nil
}

func unstoppable(now state.Cluster, file *spec.File, gone []string) (findings rules.Findings) {
	for _, h := range slices.Concat(now.Hosts, now.Unlisted) {
		if !h.Answers() && !slices.Contains(gone, h.Name) && (h.IsControlPlane() || !h.Maintenance) {
			findings = append(findings, rules.At(file, rules.Error, "host-unreachable", "hosts",
				fmt.Sprintf("%s cannot be stopped, and there must never be two live copies of a cluster: %v", h.Name, h.Fault),
				"Bring it back. If it will never run again as it is, say so with --gone "+h.Name+"."))
		}
	}
	return findings
}

func unfitForBackup(now state.Cluster, file *spec.File, saved *backup.Backup) (findings rules.Findings) {
	refuseIf := func(wrong bool, rule, subject, message, fix string) {
		if wrong {
			findings = append(findings, rules.At(file, rules.Error, rule, subject, message, fix))
		}
	}
	for i, h := range now.Hosts {
		refuseIf(h.Membership.HoldsCluster() && h.Membership.CA != saved.CA, "leftover-cluster", rules.HostSubject(i, "name"),
			fmt.Sprintf("%s holds a cluster with the CA %s, and the backup is of one with the CA %s.", h.Name, h.Membership.CA, saved.CA),
			"Use that cluster's backup, or free the host with 'slipway reset'.")
	}
	refuseIf(saved.Cluster != file.Name, "not-supported", "name",
		fmt.Sprintf("The backup is of the cluster %q.", saved.Cluster), "Use that name, or that cluster's file.")
	// A newer version is that of the upgrade from which this goes back.
	wanted := file.Kubernetes.Version
	refuseIf(!wanted.Admits(saved.Version) && wanted.Compare(saved.Version) < 0, "version-unsupported", "kubernetes.version",
		fmt.Sprintf("The backup is of Kubernetes %s, which cannot go back to %s.", saved.Version, wanted),
		fmt.Sprintf("Write %s, or take an older backup.", saved.Version))
	refuseIf(!now.Hosts.Where((*state.Host).IsControlPlane).Any((*state.Host).Answers), "no-control-plane", "hosts",
		"No control-plane host is left to restore onto.", "Add one to the file.")
	return findings
}

func restoreNotes(file *spec.File, saved *backup.Backup, gone []string) []string {
	notes := []string{
		"Every object goes back to how it was at " + saved.Taken.UTC().Format(time.DateTime) + " UTC. " +
			"The contents of volumes are not in a backup, and stay as they are.",
		"Access from 'slipway kubeconfig --user' stays only where the running cluster still grants it. If no API server answers, all of it ends.",
	}
	if wanted := file.Kubernetes.Version; !wanted.Admits(saved.Version) {
		notes = append(notes, fmt.Sprintf("The cluster goes back to Kubernetes %s. The file asks for %s, so the next apply upgrades it.",
			saved.Version, wanted))
	}
	if len(gone) > 0 {
		notes = append(notes, "You declare "+strings.Join(gone, " and ")+" gone. "+
			"Never start them again as they are; wipe them, or take them out of the file, before the next apply.")
	}
	return notes
}
