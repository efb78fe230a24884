package node

import (
	"context"
	_ "embed" // for the script
	"slices"

	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/plan"
)

//go:embed service.ps1
var serviceLibrary string

// Service is a systemd unit or a service of Windows that runs with its files, and restarts only when one of them has changed.
type Service struct {
	Unit string
	Files
	// Obsolete are files that the service must no longer have.
	Obsolete []string
	// Condition is a path without which the unit does not start. Empty means that it always should.
	Condition string
	// Reload has it read its files again, in place of a restart.
	Reload bool
	// NextBoot leaves a running unit as it is when its files change, as a restart would stop all that needs it.
	NextBoot bool
	// Slow is true for a unit that may need other hosts to end its start, so that nothing waits for that.
	Slow bool
}

// staleMark outlives a run that is killed between writing and restarting. A reboot clears it, and also restarts the unit.
func (s Service) staleMark() string { return StaleMark(s.Unit) }

// StaleMark is the file that has a unit's Service restart it.
func StaleMark(unit string) string { return "/run/slipway/" + unit + ".stale" }

func (s Service) refresh() string {
	switch {
	case s.Reload:
		return "reload"
	case s.NextBoot:
		return "start"
	}
	return "restart"
}

// Pending implements Task.
func (s Service) Pending(ctx context.Context, machine host.Reader) ([]plan.Change, error) {
	var changes []plan.Change
	var present host.Texts
	var unit host.Unit
	err := Together(func() (err error) {
		changes, err = s.Files.Pending(ctx, machine)
		return err
	}, func() (err error) {
		present, err = machine.Read(ctx, append([]string{s.staleMark(), s.Condition}, s.Obsolete...)...)
		return err
	}, func() (err error) {
		unit, err = machine.Unit(ctx, s.Unit)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, path := range s.Obsolete {
		if present.Has(path) {
			changes = append(changes, plan.Change{Action: plan.Delete, Subject: path})
		}
	}
	stale := len(changes) > 0 || present.Has(s.staleMark())
	if !unit.Enabled {
		changes = append(changes, plan.Change{Action: plan.Run, Subject: "enable " + s.Unit})
	}
	switch {
	case unit.Active && stale && !s.NextBoot:
		changes = append(changes, plan.Change{Action: plan.Run, Subject: s.refresh() + " " + s.Unit})
	case !unit.Active && (s.Condition == "" || present.Has(s.Condition)):
		changes = append(changes, plan.Change{Action: plan.Run, Subject: "start " + s.Unit})
	}
	return changes, nil
}

const startScript = `mark=$1 unit=$2 refresh=$3 start=$4; shift 4; for f; do if [ -e "$f" ]; then mkdir -p "${mark%/*}"; touch "$mark"; rm "$f"; fi; done; ` +
	`systemctl daemon-reload; systemctl --quiet enable --no-reload "$unit"; ` +
	`if [ -e "$mark" ]; then systemctl "$refresh" "$unit"; rm "$mark"; fi; systemctl $start "$unit"`

// commands are those of systemctl that make a stale unit let go of its old files, and that start it.
func (s Service) commands() []string {
	if s.Slow {
		return []string{"stop", "start --no-block"}
	}
	return []string{s.refresh(), "start"}
}

// Restart has it start afresh.
func (s Service) Restart() host.Command {
	return host.Script("restart "+s.Unit, `systemctl "$2" "$1"; systemctl $3 "$1"`,
		append([]string{s.Unit}, s.commands()...)...).Or(serviceLibrary, "Restart-Own")
}

// Apply implements Task.
func (s Service) Apply(ctx context.Context, machine *host.Host) error {
	differences, err := s.differences(ctx, machine.Reader)
	if err == nil && len(differences) > 0 {
		err = writeAll(ctx, machine, differences, host.TextUpload(s.staleMark(), 0o644, ""))
	}
	if err == nil {
		_, err = machine.Run(ctx, host.Script("start "+s.Unit, startScript,
			slices.Concat([]string{s.staleMark(), s.Unit}, s.commands(), s.Obsolete)...).Or(serviceLibrary, "Start-Own"))
	}
	return err
}

// Explain implements Explainer.
func (s Service) Explain(ctx context.Context, machine host.Reader) string {
	return Journal(ctx, machine, s.Unit)
}
