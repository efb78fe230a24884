package cli

import (
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/await"
)

func TestWaitIsScaledOnceAndScalesTheOtherDeadlines(t *testing.T) {
	for typed, want := range map[string]struct{ wait, minute time.Duration }{
		"20s": {20 * time.Second, time.Minute},
		"5m":  {5 * time.Minute, time.Minute},
		"7m":  {7 * time.Minute, 84 * time.Second},
		"1h":  {time.Hour, 12 * time.Minute},
		"0s":  {},
		"25h": {},
	} {
		command := &cobra.Command{Run: func(*cobra.Command, []string) {}, SilenceUsage: true, SilenceErrors: true}
		unscaled := waitFlag(command, defaultWait, "")
		command.SetArgs([]string{"--wait", typed})
		if err := command.ExecuteContext(t.Context()); (err != nil) != (want.wait == 0) {
			t.Errorf("--wait %s: %v", typed, err)
		} else if err == nil {
			wait, minute := await.Scaled(command.Context(), unscaled()), await.Scaled(command.Context(), time.Minute)
			if wait != want.wait || minute != want.minute {
				t.Errorf("--wait %s waits %s, and makes %s of a minute; want %+v", typed, wait, minute, want)
			}
		}
	}
}
