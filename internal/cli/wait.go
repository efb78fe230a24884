package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/await"
)

const defaultWait, longestWait = 5 * time.Minute, 24 * time.Hour

// waitFlag adds --wait. A value above the usual one scales every deadline of the command, so the result is then the usual one, yet to be scaled.
func waitFlag(command *cobra.Command, usual time.Duration, usage string) (unscaled func() time.Duration) {
	wait := command.Flags().Duration("wait", usual, usage)
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		if *wait <= 0 || *wait > longestWait {
			return usageError{fmt.Errorf("--wait must be more than 0, and at most %.0fh", longestWait.Hours())}
		}
		command.SetContext(await.WithScale(command.Context(), float64(*wait)/float64(usual)))
		return nil
	}
	return func() time.Duration { return min(*wait, usual) }
}

// forSlowHosts adds --wait to a command that waits for no workload.
func forSlowHosts(command *cobra.Command) *cobra.Command {
	waitFlag(command, defaultWait, "for slow hosts: more than the default makes every deadline longer in proportion")
	return command
}
