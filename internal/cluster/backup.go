package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"filippo.io/age"

	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/workflow"
)

// BackupRequest says where a backup goes, and where its snapshot comes from.
type BackupRequest struct {
	Path       string
	Recipients []age.Recipient
	// Host is the one to ask. Snapshot is a file on it, in place of a fresh snapshot. Both may be empty.
	Host, Snapshot string
}

// Backup needs one control-plane host, and neither the API nor a quorum.
func (s *Site) Backup(ctx context.Context, request BackupRequest) (report operation.BackupReport, err error) {
	if err := s.now.RequireCluster(s.file); err != nil {
		return report, err
	}
	if err := s.now.RequireAdopted(); err != nil {
		return report, err
	}
	from := s.now.ControlPlane().Where(func(h *state.Host) bool { return request.Host == "" || strings.EqualFold(h.Name, request.Host) })
	if len(from) == 0 {
		return report, rules.UsageError(request.Host + " is no control-plane host that answers and holds the cluster")
	}
	return operation.Backup{File: s.file, Path: request.Path, Recipients: request.Recipients, From: from, Snapshot: request.Snapshot}.Save(ctx, s.hosts, s.now)
}

// OpenBackup reads one on a host of the file. With no path, it takes the newest that the host keeps.
func (s *Site) OpenBackup(ctx context.Context, name, path string, identities []age.Identity) (*backup.Backup, error) {
	if name == "" {
		return nil, rules.UsageError("--from needs the name of a host")
	}
	named, err := s.now.Hosts.Select([]string{name})
	if err != nil {
		return nil, err
	}
	if h := named[0]; !h.Answers() {
		return nil, fmt.Errorf("%s does not answer, so name another control-plane host with --from: %w", h.Name, h.Fault)
	}
	return backup.OpenOn(ctx, s.hosts.Connection(named[0]), path, identities)
}

// Restore plans to make the file's hosts the cluster of a backup. gone names hosts that do not answer and never will again.
func (s *Site) Restore(ctx context.Context, request Request, saved *backup.Backup, gone []string) (_ *Plan, err error) {
	if err := workflow.CheckRestorable(s.hosts.Distribution, saved); err != nil {
		return nil, err
	}
	if s.now, err = s.hosts.Visit(ctx, s.now, s.formerControlPlane(ctx, saved)); err != nil {
		return nil, err
	}
	if s.now, err = s.hosts.Ledgers(ctx, s.now, s.now.Hosts.Where(func(h *state.Host) bool { return h.Membership.Record.Adopted })); err != nil {
		return nil, err
	}
	restoration, err := workflow.BeginRestore(s.now, s.file, saved, gone)
	if err != nil {
		return nil, err
	}
	s.now, s.file, s.restored = restoration.Now, restoration.File, true
	want, findings, err := s.checkedModel(ctx, saved.Version, request)
	if err != nil {
		return nil, err
	}
	graph, err := s.supplied(ctx, request.Supplier, want, restoration.Restore)
	if err != nil {
		return nil, err
	}
	graph.Findings = findings
	return newPlan(ctx, s.hosts, graph, request)
}

// formerControlPlane gives the hosts outside the file that the backup, or what is left of etcd, knows as control-plane hosts.
func (s *Site) formerControlPlane(ctx context.Context, saved *backup.Backup) []spec.Host {
	entries := slices.Clone(saved.ControlPlane)
	for _, h := range s.now.ControlPlane() {
		members, _ := s.hosts.Etcd(h).Members(ctx) // it may be past answering
		entries = append(entries, operation.ControlPlaneEntries(s.file, members)...)
	}
	return slicesx.Filter(entries, func(entry spec.Host) bool { return s.now.Hosts.At(entry.Address) == nil })
}

// wayBack says how to get to an older version.
func (s *Site) wayBack(ctx context.Context, wanted spec.Version) string {
	var newest backup.Kept
	var holder string
	for _, h := range s.now.ControlPlane() {
		list, _ := backup.List(ctx, s.hosts.Reader(h)) // without it, the advice is the general one
		for _, kept := range list {
			if wanted.Admits(kept.Version) && kept.Taken.After(newest.Taken) {
				newest, holder = kept, h.Name
			}
		}
	}
	if holder == "" {
		return fmt.Sprintf("To go back, run 'slipway restore FILE' with a backup of %s, such as the one from before the upgrade. "+
			"Later changes are lost.", wanted)
	}
	return fmt.Sprintf("To go back to %s, run 'slipway restore --from %s:%s'. What changed since %s UTC is lost.",
		newest.Version, holder, newest.Path(), newest.Taken.Format(time.DateTime))
}
