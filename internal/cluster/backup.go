package cluster

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"filippo.io/age"

	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// BackupRequest says where a backup goes, and where its snapshot comes from.
type BackupRequest struct {
	Path       string
	Recipients []age.Recipient
	// Host is the one to ask. Snapshot is a file on it, in place of a fresh snapshot. Both may be empty.
	Host, Snapshot string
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

// Backup changes no host. It needs one control-plane host, and neither the API nor a quorum.
func (s *Site) Backup(ctx context.Context, request BackupRequest) (report BackupReport, err error) {
	candidates, err := s.needCluster()
	if err = cmp.Or(err, s.adopted()); err != nil {
		return report, err
	}
	// In the middle of an upgrade, the cluster is still of its oldest version.
	oldest := slices.MinFunc(candidates, byVersion).held
	if request.Host != "" {
		if candidates = filter(candidates, func(m *machine) bool { return strings.EqualFold(m.Name, request.Host) }); len(candidates) == 0 {
			return report, UsageError(request.Host + " is no control-plane host that answers and holds the cluster")
		}
	}
	from, members, behind := healthiest(ctx, candidates)
	contents := backup.Contents{ClusterFile: s.file.Text, Header: backup.Header{
		Cluster: s.file.Name, CA: oldest.CA, Version: oldest.Version, Settings: oldest.Record.Settings, ControlPlane: s.planeHosts(members),
	}}
	if contents.Keys, err = s.distribution.Keys(ctx, from.connection.Reader, from.held); err != nil {
		return report, err
	}
	file := request.Snapshot
	// Without a quorum nothing is written to the database, so a copy of it is whole.
	if contents.Raw = behind && file == ""; contents.Raw {
		file = s.distribution.Layout().Database
	}
	err = etcd.Fetch(ctx, from.connection, file, func(size int64, taken time.Time, snapshot io.Reader) error {
		contents.Taken = taken
		return contents.Write(request.Path, request.Recipients, size, snapshot)
	})
	if err != nil {
		return report, fmt.Errorf("back up from %s: %w", from.Name, err)
	}
	return BackupReport{request.Path, from.Name, contents.Taken, oldest.Version, contents.Raw}, nil
}

// healthiest is the first host whose own etcd is part of a quorum, else the first.
func healthiest(ctx context.Context, candidates []*machine) (from *machine, members etcd.Members, behind bool) {
	for _, m := range candidates {
		members, _ = etcd.WithHealth(ctx, m.connection.Reader) // one that does not answer is not healthy
		if own, _ := members.At(m.Address); own.Healthy {
			return m, members, false
		}
	}
	members, _ = etcd.List(ctx, candidates[0].connection.Reader)
	return candidates[0], members, true
}

// planeHosts are those of the file, and the other members of etcd.
func (s *Site) planeHosts(members etcd.Members) (hosts []spec.Host) {
	for _, entry := range s.file.ControlPlanes() {
		entry.SSH.IdentityFile = ""
		hosts = append(hosts, spec.Host{Name: entry.Name, Address: entry.Address, Role: entry.Role, SSH: entry.SSH})
	}
	for _, member := range members {
		if !s.hasAddress(member.Address) && member.Address.IsValid() {
			hosts = append(hosts, spec.Host{Name: member.Name, Address: member.Address, Role: spec.RoleControlPlane, SSH: spec.SSH{User: s.file.SSH.User, Port: s.file.SSH.Port}})
		}
	}
	return hosts
}
