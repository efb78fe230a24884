package simulator

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Setup is a job on a cluster of one size and distribution.
type Setup struct {
	Name string
	job
	// before is the file from which the cluster was built.
	before *spec.File
	world  *World
	// Operations are those of the job when nothing goes wrong.
	Operations []string
}

// Bubble runs work in a bubble of testing/synctest.
type Bubble func(work func(context.Context))

// Setups has every scenario with 1, 3 and 5 control-plane hosts, for each distribution. Its error is a cluster that could not be built.
func Setups(bubble Bubble) (setups []*Setup, err error) {
	for _, distribution := range []spec.Distribution{spec.Kubeadm, spec.K3s} {
		for _, size := range []int{1, 3, 5} {
			l := layout{distribution: distribution, controlPlane: upTo(size), workers: upTo(2), minor: 35}
			w := NewWorld(distribution, layout{distribution: distribution, controlPlane: upTo(7), workers: upTo(3), minor: 35}.file().Hosts)
			bubble(func(ctx context.Context) { err = w.Run(ctx, apply(l).Command, Attempt{}).Err })
			if err != nil {
				w.violate("a run with no fault failed: %v", err)
			}
			if len(w.violations) > 0 {
				return nil, fmt.Errorf("create, %s with %d, with no fault\n  broke: %s", distribution, size, strings.Join(w.violations, "; "))
			}
			w.addStranger()
			for _, name := range slices.Sorted(maps.Keys(scenarios)) {
				if j, suits := scenarios[name](w, l); suits {
					s := &Setup{Name: fmt.Sprintf("%s, %s with %d", name, distribution, size), job: j, before: l.file(), world: w}
					bubble(func(ctx context.Context) { s.Operations = s.start().Run(ctx, s.Command, Attempt{}).Done })
					setups = append(setups, s)
				}
			}
		}
	}
	return setups, nil
}

// addStranger gives the cluster a node that someone else has joined.
func (w *World) addStranger() {
	m := newMachine(spec.Host{Name: strangerName, Address: netip.MustParseAddr("10.0.0.29"), Role: spec.RoleWorker})
	m.state, m.data, m.running = distro.Foreign, 1, true
	w.machines, w.clusters[1].nodes[m.Name] = append(w.machines, m), apiNode{Host: m.Host, version: w.named("w1").kubeletVersion}
}

func (s *Setup) start() *World {
	w := s.world.clone()
	if s.prepare != nil {
		s.prepare(w)
	}
	return w
}

// History is attempts at a job, each with a fault. After them the job is run until it is done.
type History struct {
	*Setup
	Seed     uint64
	Attempts []Attempt
}

func (h History) String() string {
	text := fmt.Sprintf("seed %d: %s", h.Seed, h.Name)
	for _, attempt := range h.Attempts {
		text += "\n  " + attempt.String()
	}
	return text
}

// Play gives the invariants that the history breaks.
func (h History) Play(ctx context.Context) []string {
	w := h.start()
	off := slicesx.Filter(w.machines, func(m *machine) bool { return !m.up })
	for _, attempt := range h.Attempts {
		command := h.Command
		if attempt.Seed = h.Seed; attempt.Rival {
			command = Command{Verb: "apply", File: h.before}
		}
		w.Run(ctx, command, attempt)
		// A host that was lost is back for the next run, as none would start without it.
		if attempt.Lose != "" && !slices.Contains(off, w.named(attempt.Lose)) {
			w.named(attempt.Lose).up = true
		}
	}
	if len(w.violations) == 0 {
		h.finish(ctx, w)
	}
	return w.violations
}

// finish expects one more run to do the job, and the plan after that to be empty.
func (h History) finish(ctx context.Context, w *World) {
	clean := Attempt{Seed: h.Seed, Pause: time.Minute}
	result := w.Run(ctx, h.Command, clean)
	if h.mayRefuse || h.mayStop {
		if h.mayRefuse && result.Err != nil && len(result.Done) > 0 {
			w.violate("a run began that could not end: %v", result.Err)
		}
		return
	}
	if result.Err == nil && h.then != nil {
		result = w.Run(ctx, *h.then, clean)
	}
	if result.Err != nil {
		w.violate("a run with no fault failed: %v", result.Err)
		return
	}
	time.Sleep(time.Minute)
	w.checkAlways()
	if w.checkConverged(h.File); len(w.violations) > 0 {
		return
	}
	if again := w.Run(ctx, Command{Verb: "apply", File: h.File}, clean); again.Err != nil || again.Changes > 0 {
		w.violate("the next plan is not empty: %q %v", again.Done, again.Err)
	}
}

// Histories begins with two for each setup: one with no fault, and one that misses the API. The rest are shuffled, so that any first few are
// a fair sample. They kill a run before, during and after each operation, and stall each. random more have several faults.
// A history's seed is its place among them.
func Histories(setups []*Setup, random int) (all []History) {
	chance := rand.New(rand.NewPCG(1, 2))
	for _, s := range setups {
		for _, name := range s.Operations {
			for _, moment := range []Moment{Before, During, After} {
				all = append(all, History{Setup: s, Attempts: []Attempt{{At: name, Moment: moment}}})
			}
			all = append(all, History{Setup: s, Attempts: []Attempt{{At: name, Moment: Before, Stall: true}}})
		}
	}
	for range random {
		h := History{Setup: setups[chance.IntN(len(setups))]}
		for range 1 + chance.IntN(3) {
			h.Attempts = append(h.Attempts, h.randomAttempt(chance))
		}
		all = append(all, h)
	}
	chance.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	faultless := slicesx.Map(setups, func(s *Setup) History { return History{Setup: s} })
	missing := slicesx.Map(setups, func(s *Setup) History { return History{Setup: s, Attempts: []Attempt{{MissAPI: true}}} })
	all = slices.Concat(faultless, missing, all)
	for i := range all {
		all[i].Seed = uint64(i)
	}
	return all
}

func (s *Setup) randomAttempt(chance *rand.Rand) Attempt {
	attempt := Attempt{Pause: time.Duration(chance.IntN(3)*chance.IntN(30)) * time.Second, Moment: []Moment{Before, During, After}[chance.IntN(3)]}
	if len(s.Operations) > 0 {
		attempt.At = s.Operations[chance.IntN(len(s.Operations))]
	}
	switch kind := chance.IntN(10); {
	case kind < 4:
		// A loss before the engine's last look would be a race that nothing can win.
		attempt.Lose, attempt.Moment = s.File.Hosts[chance.IntN(len(s.File.Hosts))].Name, []Moment{During, After}[chance.IntN(2)]
	case kind < 6:
		attempt.FailProbes = 20 + chance.IntN(81)
	case kind < 7:
		attempt.Rival, attempt.At = true, ""
	case kind < 8:
		attempt.Decline = true
	}
	return attempt
}

// Shortest leaves out every attempt without which the history still fails.
func (h History) Shortest(fails func(History) bool) History {
	for i := len(h.Attempts) - 1; i >= 0; i-- {
		shorter := h
		if shorter.Attempts = slices.Delete(slices.Clone(h.Attempts), i, i+1); fails(shorter) {
			h = shorter
		}
	}
	return h
}
