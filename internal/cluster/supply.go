package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/chart"
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/workflow"
)

func releaseOf(file *spec.File) spec.Component {
	return parts.DistributionOf(&file.Cluster).Layout().Release
}

func versionsOf(file *spec.File, kubernetes spec.Version) map[spec.Component]spec.Version {
	versions := map[spec.Component]spec.Version{spec.ComponentKubernetes: kubernetes}
	versions[releaseOf(file)] = kubernetes
	maps.Copy(versions, file.Versions)
	return versions
}

// builder gives a workflow's graph with the artifacts of a picker.
type builder func(*artifact.Picker) (operation.Graph, error)

func builderOf(now state.Cluster, want desired.Cluster, secrets *redact.Set, decide workflow.Func) builder {
	return func(picker *artifact.Picker) (operation.Graph, error) {
		want, err := want.WithStack(now, picker, secrets)
		if err != nil {
			return operation.Graph{}, err
		}
		return decide(now, want)
	}
}

// needs names the components that the graph uses. With no source a picker hands out placeholders, so that is known before any download.
func (build builder) needs() []spec.Component {
	picker := new(artifact.Picker)
	_, _ = build(picker) // only the graph with the real artifacts can be judged
	return picker.Asked()
}

// from gives the graph with the artifacts of a source, which may be nil. What that lacks is the cause of whatever else goes wrong.
func (build builder) from(source *artifact.Source, versions map[spec.Component]spec.Version) (operation.Graph, error) {
	picker := &artifact.Picker{Source: source, Versions: versions}
	graph, err := build(picker)
	return graph, cmp.Or(picker.Err(), err)
}

// supplied gets what the graph needs, and gives it with that.
func (build builder) supplied(ctx context.Context, supplier artifact.Supplier, wants artifact.Wants) (operation.Graph, error) {
	wants.Components, wants.Platforms = build.needs(), slices.Compact(slices.Sorted(slices.Values(wants.Platforms)))
	source, err := supplier.Supply(ctx, wants)
	if err != nil {
		return operation.Graph{}, err
	}
	return build.from(source, wants.Versions)
}

// supplied gives a workflow's graph, with the artifacts for the platforms that the hosts have.
func (s *Site) supplied(ctx context.Context, supplier artifact.Supplier, want desired.Cluster, decide workflow.Func) (operation.Graph, error) {
	if err := s.pinComponents(ctx); err != nil {
		return operation.Graph{}, err
	}
	wants := artifact.Wants{Charts: s.file.RemoteCharts(), Versions: versionsOf(s.file, want.Version)}
	for _, h := range s.now.Hosts {
		if platform := h.Facts.Platform(); platform != "" {
			wants.Platforms = append(wants.Platforms, platform)
		}
	}
	return builderOf(s.now, want, s.hosts.Secrets, decide).supplied(ctx, supplier, wants)
}

// firstApply is the builder of a new cluster on hosts that are taken to be ordinary, blank servers.
func firstApply(file *spec.File, version spec.Version) (builder, error) {
	now := state.Plain(&file.Cluster)
	want, err := desired.New(now, file, version, desired.Options{})
	return builderOf(now, want, new(redact.Set), workflow.Apply), err
}

// Gather gets all that a file needs on some platforms, with the images of its manifests and charts. It needs no host.
func Gather(ctx context.Context, file *spec.File, objects []manifest.Object, supplier artifact.Supplier,
	platforms []artifact.Platform) (*artifact.Source, error) {
	version, err := supplier.Kubernetes(releaseOf(file), file.Kubernetes.Version)
	if err != nil {
		return nil, err
	}
	build, err := firstApply(file, version)
	if err != nil {
		return nil, err
	}
	wants := artifact.Wants{
		Components: build.needs(), Charts: file.RemoteCharts(), Versions: versionsOf(file, version),
		Platforms: slices.Compact(slices.Sorted(slices.Values(platforms))),
	}
	// Only a chart's output says which images it runs.
	charts, err := supplier.Supply(ctx, artifact.Wants{Charts: wants.Charts})
	if err != nil {
		return nil, err
	}
	for _, entry := range file.Charts {
		rendered, err := chart.Open(file, entry, &artifact.Picker{Source: charts}).Render(version)
		if err != nil {
			return nil, err
		}
		objects = slices.Concat(objects, rendered)
	}
	wants.Workloads = manifest.Images(objects)
	return supplier.Supply(ctx, wants)
}
