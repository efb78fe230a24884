package node

import (
	"context"
	_ "embed" // for the script
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// Ledger is the file on a host that lists each file that Slipway wrote there, so that it can take back those and no others.
// Tests move it.
var Ledger = "/etc/slipway/files"

//go:embed files.ps1
var filesLibrary string

// Written gives the paths in a host's ledger.
func Written(ctx context.Context, machine host.Reader) ([]string, error) {
	texts, err := machine.Read(ctx, Ledger)
	return slices.DeleteFunc(strings.Split(texts[Ledger], "\n"), func(line string) bool { return !strings.HasPrefix(line, "/") }), err
}

// The ledger is replaced whole, as a full disk could leave half a path at its end.
const changeLedger = `ledger=$1; shift; mkdir -p "${ledger%/*}"; exec 9<"${ledger%/*}"; flock 9; touch "$ledger"; cp "$ledger" "$ledger.new"; `

const commitLedger = `; sync -d "$ledger.new"; mv "$ledger.new" "$ledger"`

func enter(ctx context.Context, machine *host.Host, paths []string) error {
	const script = changeLedger + `printf '%s\n' "$@" | sort -u -o "$ledger.new" - "$ledger"` + commitLedger
	_, err := machine.Run(ctx, host.Script("note the files in "+Ledger, script, append([]string{Ledger}, paths...)...).Or(filesLibrary, "Add-ToLedger"))
	return err
}

// TakeBack removes files of the ledger, and puts back what was there before them.
func TakeBack(ctx context.Context, machine *host.Host, paths []string) error {
	const script = changeLedger + `for f; do case $f in *.timer | */slipway-firewall.service | /etc/systemd/system/var-lib-*.mount) ` +
		`systemctl disable --quiet --now "${f##*/}" || true;; esac; ` +
		`if [ -e "$f` + backupSuffix + `" ]; then mv -fT "$f` + backupSuffix + `" "$f"; else rm -f "$f"; fi; ` +
		`rm -f "${f%/*}/` + stagedPrefix + `${f##*/}"; done; ` +
		`printf '%s\n' "$@" | grep -vxFf - "$ledger" >"$ledger.new" || [ $? = 1 ]` + commitLedger + `; systemctl daemon-reload`
	_, err := machine.Run(ctx, host.Script("remove files", script, append([]string{Ledger}, paths...)...).Or(filesLibrary, "Remove-FromLedger"))
	return err
}

// Leftovers is the Task of removing what Slipway wrote for settings that have left the file.
type Leftovers struct {
	// Under are the starts of the paths that may go.
	Under []string
	Keep  Files
}

func (l Leftovers) find(ctx context.Context, machine host.Reader) ([]string, error) {
	written, err := Written(ctx, machine)
	return slices.DeleteFunc(written, func(path string) bool {
		return slices.ContainsFunc(l.Keep, func(f File) bool { return f.Path == path }) ||
			!slices.ContainsFunc(l.Under, func(start string) bool { return strings.HasPrefix(path, start) })
	}), err
}

// Pending implements Task.
func (l Leftovers) Pending(ctx context.Context, machine host.Reader) (changes []plan.Change, err error) {
	paths, err := l.find(ctx, machine)
	for _, path := range paths {
		changes = append(changes, plan.Change{Action: plan.Delete, Subject: path})
	}
	return changes, err
}

// Apply implements Task.
func (l Leftovers) Apply(ctx context.Context, machine *host.Host) error {
	paths, err := l.find(ctx, machine.Reader)
	if err != nil || len(paths) == 0 {
		return err
	}
	return TakeBack(ctx, machine, paths)
}
