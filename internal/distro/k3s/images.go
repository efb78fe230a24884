package k3s

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// k3s loads and pins the archives in imageFolder, when it starts and while it runs.
const imageFolder, ownArchives = agentFolder + "/images", agentFolder + "/images/slipway-"

func archiveOf(image artifact.Image) string {
	return fmt.Sprintf("%s%.24s.tar", ownArchives, digest.FromString(image.Reference+" "+image.Manifest.Digest.String()).Encoded())
}

type loading struct {
	source *artifact.Source
	images []artifact.Image
}

func (l loading) missing(ctx context.Context, machine host.Reader) ([]artifact.Image, error) {
	present, err := machine.List(ctx, imageFolder)
	return slices.DeleteFunc(slices.Clone(l.images), func(i artifact.Image) bool { return slices.Contains(present, archiveOf(i)) }), err
}

// Pending implements node.Task.
func (l loading) Pending(ctx context.Context, machine host.Reader) ([]plan.Change, error) {
	missing, err := l.missing(ctx, machine)
	return node.ImageChanges(missing), err
}

// A pod that came before its image would sit out a back-off.
const loadedScript = `if systemctl is-active --quiet ` + serverUnit + ` ` + agentUnit + `; then for image; do ` + program +
	` crictl inspecti "$image" >/dev/null; done; fi`

// Apply implements node.Task.
func (l loading) Apply(ctx context.Context, machine *host.Host) error {
	missing, err := l.missing(ctx, machine.Reader)
	if err != nil {
		return err
	}
	var references []string
	for _, image := range missing {
		if err := l.send(ctx, machine, image); err != nil {
			return err
		}
		references = append(references, image.Reference)
	}
	return await.Until(ctx, 5*time.Minute, func(ctx context.Context) error {
		return machine.RunAll(ctx, host.Script("wait until k3s has loaded the images", loadedScript, references...))
	})
}

func (l loading) send(ctx context.Context, machine *host.Host, image artifact.Image) error {
	upload, err := node.Archive(l.source, []artifact.Image{image})
	if err != nil {
		return err
	}
	upload.Path = archiveOf(image)
	return machine.WriteAll(ctx, upload)
}

// Blobs implements node.Carrier.
func (l loading) Blobs() ([]artifact.Blob, error) { return artifact.ImageBlobs(l.source, l.images) }

// unpinning removes the archives of all other images. k3s lets go of those when it next starts.
type unpinning []artifact.Image

func (u unpinning) stale(ctx context.Context, machine host.Reader) ([]string, error) {
	present, err := machine.List(ctx, imageFolder)
	return slices.DeleteFunc(present, func(path string) bool {
		return !strings.HasPrefix(path, ownArchives) || slices.ContainsFunc(u, func(i artifact.Image) bool { return archiveOf(i) == path })
	}), err
}

// Pending implements node.Task.
func (u unpinning) Pending(ctx context.Context, machine host.Reader) ([]plan.Change, error) {
	stale, err := u.stale(ctx, machine)
	if len(stale) == 0 {
		return nil, err
	}
	return []plan.Change{{Action: plan.Delete, Subject: strings.Join(stale, ", ")}}, err
}

// Apply implements node.Task.
func (u unpinning) Apply(ctx context.Context, machine *host.Host) error {
	stale, err := u.stale(ctx, machine.Reader)
	if err != nil {
		return err
	}
	return machine.RunAll(ctx, host.Script("remove old images", `rm -f "$@"`, stale...))
}
