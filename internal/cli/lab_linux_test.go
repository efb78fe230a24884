package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestTwinFlags(t *testing.T) {
	for typed, refusal := range map[string]string{
		"--vm w1 w2 --arch ARM64":              "",
		"--vm w1 --image a.qcow2 --arch amd64": "",
		"--vm w1 --arch aarch64":               "--arch takes amd64 or arm64",
		"--vm w1 --image a.qcow2 --arch arm64": "boots from a BIOS",
		"--arch arm64":                         "for the hosts that --vm names",
		"--image a.qcow2":                      "for the hosts that --vm names",
	} {
		command := new(cobra.Command)
		twinFlags(command)
		if err := command.ParseFlags(strings.Fields(typed)); err != nil {
			t.Fatal(err)
		}
		err := command.ValidateArgs(command.Flags().Args())
		if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("%s gives %v, not %q", typed, err, refusal)
		}
	}
}
