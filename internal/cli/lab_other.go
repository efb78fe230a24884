//go:build !linux

package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

func (a *app) labCommands() []*cobra.Command {
	refuse := operation(func(*cobra.Command, []string) error {
		return errors.New("the lab is built from Linux namespaces; run it on Linux or in a Linux VM")
	})
	return []*cobra.Command{
		{Use: "lab", Short: "Run throw-away twins of the file's hosts (Linux only)", DisableFlagParsing: true, RunE: refuse},
		{Use: "rehearse", Short: "Apply the file to a lab (Linux only)", DisableFlagParsing: true, RunE: refuse},
	}
}
