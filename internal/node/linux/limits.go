package linux

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
)

type limit struct {
	name  string
	value int
}

// All pods that run as root share these. The second is the most that a kernel gives itself.
var limits = []limit{{"fs.inotify.max_user_instances", 8192}, {"fs.inotify.max_user_watches", 1048576}}

// Limits is the Task of raising the kernel's inotify limits, now and at every boot. It lowers none.
type Limits struct {
	// UserSet names the settings that the user has chosen.
	UserSet []string
}

// Render implements node.Renderer.
func (Limits) Render() (node.Files, error) { return limitFiles(), nil }

func limitFiles() node.Files {
	var text strings.Builder
	for _, l := range limits {
		fmt.Fprintf(&text, "%s = %d\n", l.name, l.value)
	}
	return node.Files{node.Config(facts.LimitsFile, text.String())}
}

func (t Limits) low(values host.Texts) []limit {
	return slices.DeleteFunc(slices.Clone(limits), func(l limit) bool {
		current, err := strconv.Atoi(strings.TrimSpace(values[facts.SwitchPath(l.name)]))
		return err != nil || current >= l.value || slices.Contains(t.UserSet, l.name)
	})
}

func readLimits(ctx context.Context, machine host.Reader) (host.Texts, error) {
	return machine.Read(ctx, facts.SwitchPath(limits[0].name), facts.SwitchPath(limits[1].name))
}

// Pending implements node.Task.
func (t Limits) Pending(ctx context.Context, machine host.Reader) (changes []plan.Change, err error) {
	var values host.Texts
	err = node.Together(func() (err error) {
		changes, err = limitFiles().Pending(ctx, machine)
		return err
	}, func() (err error) {
		values, err = readLimits(ctx, machine)
		return err
	})
	for _, l := range t.low(values) {
		changes = append(changes, plan.Change{Action: plan.Run, Subject: fmt.Sprintf("set %s to %d", l.name, l.value)})
	}
	return changes, err
}

// Apply implements node.Task.
func (t Limits) Apply(ctx context.Context, machine *host.Host) error {
	values, err := readLimits(ctx, machine.Reader)
	if err != nil {
		return err
	}
	for _, l := range t.low(values) {
		if _, err := machine.Run(ctx, host.Script("set "+l.name, `echo "$2" >"$1"`, facts.SwitchPath(l.name), strconv.Itoa(l.value))); err != nil {
			return err
		}
	}
	return limitFiles().Apply(ctx, machine)
}
