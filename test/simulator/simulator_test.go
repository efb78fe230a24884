package simulator

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

var (
	count = flag.Int("histories", 550, "how many histories to play; 0 is all")
	seed  = flag.Int("seed", -1, "play only the history with this seed")
	most  = flag.Int64("violations", 1, "stop after this many histories have failed")
)

// randomHistories come on top of those that kill each operation.
const randomHistories = 6000

var played, failed atomic.Int64

func TestMain(m *testing.M) {
	code := m.Run()
	fmt.Printf("histories=%d violations=%d\n", played.Load(), failed.Load())
	os.Exit(code)
}

func TestHistories(t *testing.T) {
	bubble := func(work func(context.Context)) { synctest.Test(t, func(t *testing.T) { work(t.Context()) }) }
	setups, err := Setups(bubble)
	if err != nil {
		t.Fatal(err)
	}
	all := Histories(setups, randomHistories)
	if *seed >= 0 {
		all = all[*seed : *seed+1]
	} else if *count > 0 {
		all = all[:min(*count, len(all))]
	}
	var next atomic.Int64
	for worker := range runtime.GOMAXPROCS(0) {
		t.Run(fmt.Sprint("worker ", worker), func(t *testing.T) {
			t.Parallel()
			play := func(h History) (violations []string) {
				synctest.Test(t, func(t *testing.T) { violations = h.Play(t.Context()) })
				return violations
			}
			for i := next.Add(1) - 1; i < int64(len(all)) && failed.Load() < *most; i = next.Add(1) - 1 {
				played.Add(1)
				if violations := play(all[i]); len(violations) > 0 {
					failed.Add(1)
					shortest := all[i].Shortest(func(h History) bool { return len(play(h)) > 0 })
					t.Errorf("%s\n  broke: %s", shortest, append(play(shortest), violations...)[0])
				}
			}
		})
	}
}
