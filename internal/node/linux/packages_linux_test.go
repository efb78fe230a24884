package linux

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
)

// tools runs commands on this machine, with stand-ins first in PATH.
type tools struct {
	host.Transport
	folder string
}

func (s tools) Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir, command.Env, command.Stdin, command.Stdout, command.Stderr = s.folder, []string{"PATH=" + s.folder + ":/usr/bin:/bin"}, stdin, stdout, stderr
	return command.Run()
}

// Each stand-in takes one command line. zypper's first answer is what version 1.14 says of a held lock.
var standIns = map[string]string{
	"rpm": `[ "$1 $2 $3" = "--query --quiet --whatprovides" ] && [ -e "has-$4" ]`,
	"dnf": `[ "$1 $2 $3" = "-y --setopt=install_weak_deps=False install" ] || exit 2
		shift 3; for p; do [ $p != nonesuch ] || { echo "Error: Unable to find a match: $p" >&2; exit 1; }; touch has-$p; done`,
	"zypper": `[ "$1 $2 $3" = "--non-interactive install --no-recommends" ] || exit 2
		[ -e free ] || { touch free; ` +
		`printf 'System management is locked by the application with pid 10435 (zypper).\nClose this application before trying again.\n' >&2; exit 7; }
		shift 3; for p; do touch has-$p; done`,
}

func TestPackagesOfTheRPMFamilies(t *testing.T) {
	for _, c := range []struct {
		family      facts.Family
		names, want string
	}{
		{facts.RedHat, "nfs iscsi jq", "[has-iscsi-initiator-utils has-jq has-nfs-utils] <nil>"},
		{facts.SUSE, "nfs iscsi", "[has-nfs-client has-open-iscsi] <nil>"},
		{facts.RedHat, "nonesuch", "Unable to find a match: nonesuch\nPackages come from"},
	} {
		folder := t.TempDir()
		for name, script := range standIns {
			if err := os.WriteFile(filepath.Join(folder, name), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
				t.Fatal(err)
			}
		}
		machine, task := host.New("one", tools{folder: folder}, slog.New(slog.DiscardHandler)), Packages{c.family, strings.Fields(c.names)}
		err := task.Apply(t.Context(), machine)
		installed, _ := fs.Glob(os.DirFS(folder), "has-*")
		if got := fmt.Sprint(installed, " ", err); !strings.Contains(got, c.want) {
			t.Errorf("%s on %s gave %s", c.names, c.family, got)
		}
		if pending, _ := task.Pending(t.Context(), machine.Reader); len(pending) > 0 != (err != nil) {
			t.Errorf("%s on %s leaves %v", c.names, c.family, pending)
		}
	}
}
