package node

import (
	"context"
	"path"
	"slices"

	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/plan"
)

const stagedPrefix = ".slipway-next-"

func (f File) staged() File {
	f.Path = path.Join(path.Dir(f.Path), stagedPrefix+path.Base(f.Path))
	return f
}

// Staging is the Task of having new programs beside those that they will replace, so that a node's turn needs no transfer.
type Staging Files

func (s Staging) differences(ctx context.Context, machine host.Reader) ([]difference, error) {
	differences, err := Files(s).differences(ctx, machine)
	var staged Files
	for _, entry := range slices.DeleteFunc(differences, func(d difference) bool { return !d.replacesProgram() }) {
		staged = append(staged, entry.staged())
	}
	if err != nil || len(staged) == 0 {
		return nil, err
	}
	return staged.differences(ctx, machine)
}

// Pending implements Task.
func (s Staging) Pending(ctx context.Context, machine host.Reader) ([]plan.Change, error) {
	differences, err := s.differences(ctx, machine)
	return changesOf(differences), err
}

// Apply implements Task.
func (s Staging) Apply(ctx context.Context, machine *host.Host) error {
	differences, err := s.differences(ctx, machine.Reader)
	if err != nil {
		return err
	}
	var uploads []host.Upload
	for _, entry := range differences {
		uploads = append(uploads, entry.upload())
	}
	return machine.WriteAll(ctx, uploads...)
}

// promote reports whether the program was staged, and is now in place.
func (d difference) promote(ctx context.Context, machine *host.Host) (bool, error) {
	if !d.replacesProgram() {
		return false, nil
	}
	states, err := machine.Stat(ctx, d.staged().Path)
	if err != nil || !states[0].Is(d.state()) {
		return false, err
	}
	_, err = machine.Run(ctx, host.Rename(d.staged().Path, d.Path, d.blob.Digest).Or(filesLibrary, "Move-Staged"))
	return true, err
}
