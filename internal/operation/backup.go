package operation

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"filippo.io/age"

	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Backup saves etcd, the keys and the cluster file. It needs one control-plane host, and neither the API nor a quorum.
type Backup struct {
	File *spec.File
	// Path is a file on this machine. With none, the control-plane hosts keep the backup.
	Path       string
	Recipients []age.Recipient
	// From are the hosts that may be asked. Snapshot is a file on such a host, in place of a fresh snapshot, or empty.
	From     state.Hosts
	Snapshot string
}

// BackupReport says what a backup holds.
type BackupReport struct {
	Path    string       `json:"path"`
	Host    string       `json:"host"`
	Taken   time.Time    `json:"taken"`
	Version spec.Version `json:"version"`
	// Behind is true when the host's etcd had no quorum, so that others may have had later writes.
	Behind bool `json:"behind,omitempty"`
}

// Pending implements Task.
func (b Backup) Pending(context.Context, View) ([]plan.Change, error) {
	if b.Path != "" {
		return always(plan.Create, b.Path+", on this machine")
	}
	return always(plan.Create, fmt.Sprintf("a backup in %s on %s, where the newest %d stay",
		backup.Folder, strings.Join(b.From.Names(), ", "), backup.MostKept))
}

// Apply implements Task.
func (b Backup) Apply(ctx context.Context, env Env) error {
	if b.Path != "" {
		if err := os.MkdirAll(filepath.Dir(b.Path), 0o700); err != nil {
			return err
		}
	}
	_, err := b.Save(ctx, env.Site, env.Now)
	return err
}

// Save takes the backup.
func (b Backup) Save(ctx context.Context, site *observe.Site, now state.Cluster) (report BackupReport, err error) {
	// In the middle of an upgrade, the cluster is still of its oldest version.
	oldest := oldestOf(site.Distribution, now.ControlPlane())
	from, members, behind := healthiest(ctx, site, b.From)
	contents := backup.Contents{ClusterFile: backup.FileAt(b.File, oldest.Version), Header: backup.Header{
		Cluster: b.File.Name, CA: oldest.CA, Version: oldest.Version, Settings: oldest.Record.Settings, ControlPlane: ControlPlaneEntries(b.File, members),
	}}
	if contents.Keys, err = site.Distribution.Keys(ctx, site.Reader(from), from.Membership); err != nil {
		return report, err
	}
	file := b.Snapshot
	// Without a quorum nothing is written to the database, so a copy of it is whole.
	if contents.Raw = behind && file == ""; contents.Raw {
		file = cmp.Or(site.Distribution.Outline(from.Membership.Record.Settings).Database, site.Distribution.Layout().Database)
	}
	err = etcd.Fetch(ctx, site.Connection(from), file, func(size int64, taken time.Time, snapshot io.Reader) error {
		if contents.Taken = taken; b.Path == "" {
			return contents.Keep(ctx, site.Connections(now.ControlPlane()), size, snapshot)
		}
		return contents.Write(b.Path, b.Recipients, size, snapshot)
	})
	if err != nil {
		return report, fmt.Errorf("back up from %s: %w", from.Name, err)
	}
	return BackupReport{b.Path, from.Name, contents.Taken, oldest.Version, contents.Raw}, nil
}

// oldestOf is what the member with the oldest version holds. One whose API server's manifest is gone has the version of its record.
func oldestOf(distribution distro.Distribution, members state.Hosts) distro.Membership {
	all := slicesx.Map(members, func(h *state.Host) distro.Membership {
		held := h.Membership
		held.Version = cmp.Or(held.Version, distribution.Outline(held.Record.Settings).Version)
		return held
	})
	return slices.MinFunc(all, func(a, b distro.Membership) int { return a.Version.Compare(b.Version) })
}

// healthiest is the first host whose own etcd is part of a quorum, else the first.
func healthiest(ctx context.Context, site *observe.Site, candidates state.Hosts) (from *state.Host, members etcd.Members, behind bool) {
	for _, h := range candidates {
		members, _ = site.Etcd(h).Health(ctx) // one that does not answer is not healthy
		if own, _ := members.At(h.Address); own.Healthy {
			return h, members, false
		}
	}
	members, _ = site.Etcd(candidates[0]).Members(ctx)
	return candidates[0], members, true
}

// ControlPlaneEntries are those of the file, and one for each other member of etcd.
func ControlPlaneEntries(file *spec.File, members etcd.Members) (entries []spec.Host) {
	for _, entry := range file.ControlPlanes() {
		entry.SSH.IdentityFile = ""
		entries = append(entries, spec.Host{Name: entry.Name, Address: entry.Address, Role: entry.Role, SSH: entry.SSH})
	}
	for _, member := range members {
		if member.Address.IsValid() && !slices.ContainsFunc(file.Hosts, func(h spec.Host) bool { return h.Address == member.Address }) {
			ssh := spec.SSH{User: file.SSH.User, Port: file.SSH.Port}
			entries = append(entries, spec.Host{Name: member.Name, Address: member.Address, Role: spec.RoleControlPlane, SSH: ssh})
		}
	}
	return entries
}
