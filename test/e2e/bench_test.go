//go:build e2e && linux

package e2e

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkBlankHosts has the demo's six hosts, with no cluster on them.
func BenchmarkBlankHosts(b *testing.B) { benchmarkLook(b, demoSite(b).up(), "check") }

// BenchmarkDemo shares one cluster of three control-plane hosts and three workers.
func BenchmarkDemo(b *testing.B) {
	const last = "  - {name: w3, address: 192.168.64.23, role: worker}\n"
	s := demoSite(b)
	grow := func() func() {
		return s.edit("cluster.yaml", last, last+"  - {name: w4, address: 192.168.64.24, role: worker}\n")
	}
	shrink := grow()
	s.up()
	if shrink(); s.onLAN(program, "status").code != 0 {
		s.slipway(0, "apply")
	}
	s.saveKubeconfig()
	for _, args := range [][]string{{"plan", "--exit-code"}, {"doctor"}, append(slices.Clone(byKubeconfig), "--no-probes"), byKubeconfig} {
		benchmarkLook(b, s, args...)
	}
	b.Run("add a worker", func(b *testing.B) { benchmarkGrowth(b, site{b, s.folder, s.transcript}, grow) })
	b.Run("failover", func(b *testing.B) { benchmarkFailover(b, s) })
}

// benchmarkGrowth times the apply that adds w4, to its exit and to the start of its verify.
func benchmarkGrowth(b *testing.B, s site, grow func() (shrink func())) {
	var whole, ready []time.Duration
	for b.Loop() {
		s.lab("wipe", "w4")
		s.tool(".", "sync")
		shrink, begun := grow(), time.Now()
		s.expect(0, s.applyUntil("^Verifying", func(*os.Process) { ready = append(ready, time.Since(begun)) }), nil)
		whole = append(whole, time.Since(begun))
		shrink()
		s.slipway(0, "apply", "--prune")
	}
	reportTimes(b, whole)
	b.ReportMetric(slices.Sorted(slices.Values(ready))[len(ready)/2].Seconds(), "median-ready-s")
}

func reportTimes(b *testing.B, times []time.Duration) {
	b.Log(times)
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds(), "median-s")
	b.ReportMetric(times[len(times)-1].Seconds(), "worst-s")
}

// benchmarkLook times a command on the demo, from its start to its exit.
func benchmarkLook(b *testing.B, s site, args ...string) {
	b.Run(strings.Join(args, " "), func(b *testing.B) {
		var times []time.Duration
		for b.Loop() {
			begun := time.Now()
			site{b, s.folder, s.transcript}.slipway(0, args...)
			times = append(times, time.Since(begun))
		}
		reportTimes(b, times)
	})
}

// round is one turn of a benchmark's loop, whose clean-up comes before the next.
type round struct {
	testing.TB
	ctx      context.Context
	cancel   context.CancelFunc
	cleanups []func()
}

func newRound(b *testing.B) *round {
	r := &round{TB: b}
	r.ctx, r.cancel = context.WithCancel(b.Context())
	b.Cleanup(r.end)
	return r
}

func (r *round) Context() context.Context { return r.ctx }

func (r *round) Cleanup(work func()) { r.cleanups = append(r.cleanups, work) }

func (r *round) end() {
	r.cancel()
	for _, work := range slices.Backward(r.cleanups) {
		work()
	}
	r.cleanups = nil
}
