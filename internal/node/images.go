package node

import (
	"context"
	_ "embed" // for the script
	"io"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
)

//go:embed images.ps1
var imagesLibrary string

// PauseImage holds every pod's namespaces.
var PauseImage = artifact.Only(spec.ComponentPause)

// Images loads images into containerd, pinned, because a node with no registry could not get them back.
type Images struct {
	Source *artifact.Source
	Images []artifact.Image
}

func (t Images) missing(ctx context.Context, machine host.Reader) ([]artifact.Image, error) {
	var filters []string
	for _, image := range t.Images {
		filters = append(filters, "name=="+image.Reference+",target.digest=="+image.Manifest.Digest.String())
	}
	present, err := machine.Images(ctx, filters...)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(t.Images), func(i artifact.Image) bool { return slices.Contains(present, i.Reference) }), nil
}

// Pending implements Task.
func (t Images) Pending(ctx context.Context, machine host.Reader) ([]plan.Change, error) {
	missing, err := t.missing(ctx, machine)
	return ImageChanges(missing), err
}

// ownLabel marks the images that Slipway has pinned.
const pinned, ownLabel = "io.cri-containerd.pinned=", "slipway/pinned"

// An adopted host may have a containerd 1.x, which cannot pin.
const importScript = `if ctr images import --help | grep -qe --label; then set -- --local --label ` + pinned + `pinned --label ` + ownLabel + `=true; fi; ` +
	`exec ctr --namespace k8s.io images import "$@" -`

// Apply implements Task.
func (t Images) Apply(ctx context.Context, machine *host.Host) error {
	missing, err := t.missing(ctx, machine.Reader)
	if err != nil || len(missing) == 0 {
		return err
	}
	if machine.Shares() {
		upload, err := Archive(t.Source, missing)
		if err != nil {
			return err
		}
		upload.Path = host.SharedPath(upload.Digest)
		if err := machine.WriteAll(ctx, upload); err != nil {
			return err
		}
		return machine.RunAll(ctx, host.Script("load images", `exec <"$1"; shift; `+importScript, upload.Path))
	}
	archive := artifact.OpenImages(t.Source, missing)
	defer archive.Close()
	command := host.Script("load images", importScript).Or(imagesLibrary, "Import-Images")
	command.Stdin = archive
	_, err = machine.Run(ctx, command)
	return err
}

// Archive is some images as a file, which still needs its path.
func Archive(source *artifact.Source, images []artifact.Image) (host.Upload, error) {
	blob, err := artifact.ArchiveOf(source, images)
	return host.Upload{Mode: 0o600, Digest: blob.Digest, Size: blob.Size, Public: true, Open: func() (io.ReadCloser, error) {
		return artifact.OpenImages(source, images), nil
	}}, err
}

// Explain implements Explainer.
func (Images) Explain(ctx context.Context, machine host.Reader) string {
	return Journal(ctx, machine, "containerd.service")
}

// Blobs implements Carrier.
func (t Images) Blobs() ([]artifact.Blob, error) { return artifact.ImageBlobs(t.Source, t.Images) }

// Unpin is the Task of letting the kubelet collect the images that Slipway loaded, but for these.
type Unpin []artifact.Image

func (u Unpin) find(ctx context.Context, machine host.Reader) ([]string, error) {
	filter := `labels."` + ownLabel + `"==true`
	for _, image := range u {
		filter += ",target.digest!=" + image.Manifest.Digest.String()
	}
	return machine.Images(ctx, filter)
}

// Pending implements Task.
func (u Unpin) Pending(ctx context.Context, machine host.Reader) ([]plan.Change, error) {
	names, err := u.find(ctx, machine)
	if names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "sha256:") }); len(names) == 0 {
		return nil, err
	}
	return []plan.Change{{Action: plan.Run, Subject: "let the kubelet collect " + strings.Join(names, ", ")}}, err
}

// Apply implements Task.
func (u Unpin) Apply(ctx context.Context, machine *host.Host) error {
	names, err := u.find(ctx, machine.Reader)
	if err != nil {
		return err
	}
	return machine.RunAll(ctx, host.Script("unpin images", `for name; do ctr --namespace k8s.io images label "$name" `+pinned+` `+ownLabel+`= >/dev/null; done`,
		names...).Or(imagesLibrary, "Unlock-Images"))
}
