package linux

import (
	"context"
	"io"
	"slices"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// Images loads images into containerd, pinned, because a node with no registry could not get them back.
type Images struct {
	Source artifact.Source
	Images []artifact.Image
}

func (t Images) missing(ctx context.Context, machine host.Reader) ([]artifact.Image, error) {
	present, err := machine.Images(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(t.Images), func(i artifact.Image) bool { return present[i.Reference] == i.Manifest.Digest }), nil
}

// Pending implements node.Task.
func (t Images) Pending(ctx context.Context, machine host.Reader) (changes []plan.Change, err error) {
	missing, err := t.missing(ctx, machine)
	for _, image := range missing {
		changes = append(changes, plan.Change{Action: plan.Create, Subject: "image " + image.Reference})
	}
	return changes, err
}

// Apply implements node.Task.
func (t Images) Apply(ctx context.Context, machine *host.Host) error {
	missing, err := t.missing(ctx, machine.Reader)
	if err != nil {
		return err
	}
	archive, feed := io.Pipe()
	defer archive.Close()
	go func() { feed.CloseWithError(artifact.WriteImages(feed, t.Source, missing)) }()
	command := host.Program("ctr", "--namespace", "k8s.io", "images", "import", "--local", "--label", "io.cri-containerd.pinned=pinned", "-")
	command.Stdin = archive
	_, err = machine.Run(ctx, command)
	return err
}

// Explain implements node.Explainer.
func (Images) Explain(ctx context.Context, machine host.Reader) string {
	return node.Journal(ctx, machine, "containerd.service")
}

// Blobs implements node.Carrier.
func (t Images) Blobs() ([]artifact.Blob, error) { return artifact.ImageBlobs(t.Source, t.Images) }
