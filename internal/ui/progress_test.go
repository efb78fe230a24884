package ui

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/charmbracelet/x/ansi"

	"github.com/slipway-k8s/slipway/internal/plan"
)

func TestBoardFitsTheTerminal(t *testing.T) {
	steps := []*plan.Step{{Host: "cp1", Title: "Install"}, {Host: "cp1", Title: "Create the control plane"}, {Host: "w1", Title: "Join"}, {Host: "w2"}, {}}
	for rows, want := range map[int]string{
		24: "cp1     [#####.....] Create the contro…\nw1      [..........] FAILED: Join\nw2      [##########] done\ncluster [..........] waiting\n",
		5:  "cp1     [#####.....] Create the contro…\nw1      [..........] FAILED: Join\nand 2 more\n",
	} {
		synctest.Test(t, func(t *testing.T) {
			var screen strings.Builder
			board := NewBoard(&screen, steps, func() (int, int) { return 40, rows })
			for i, state := range []plan.State{plan.Changed, plan.Applying, plan.Failed, plan.Unchanged} {
				board.Observe(steps[i], state)
			}
			board.Close()
			if got := strings.TrimPrefix(ansi.Strip(screen.String()), "\r"); got != want {
				t.Errorf("got:\n%swant:\n%s", got, want)
			}
		})
	}
}
