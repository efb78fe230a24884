package download

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/catalog"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const chartConfigType, chartLayerType = "application/vnd.cncf.helm.config.v1+json", "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

// storedChart is a chart of a source, as a registry holds it.
type storedChart struct {
	origin          string
	named           reference.Named
	config, archive []byte
}

func (c *Client) chartsIn(source *artifact.Source) (charts []storedChart, _ error) {
	for _, component := range source.Components {
		for _, file := range component.Files {
			if component.Name != artifact.Charts && file.Name != artifact.ChartFile {
				continue
			}
			chart, err := openChart(source, file, c.originOf(component, file))
			if charts = append(charts, chart); err != nil {
				return nil, fmt.Errorf("read the chart %s of %s: %w", file.Name, component.Name, err)
			}
		}
	}
	return charts, nil
}

// originOf asks the catalogue and the cluster file about a chart whose bundle does not say where it is from.
func (c *Client) originOf(component artifact.Component, file artifact.File) string {
	if file.Origin != "" {
		return file.Origin
	}
	for _, known := range catalog.Get().Components {
		if known.Name == component.Name && known.Chart != "" {
			return spec.Chart{Chart: known.Chart, Version: "v" + component.Version.String()}.Origin()
		}
	}
	for _, chart := range c.file.RemoteCharts() {
		if artifact.FileOf(chart) == file.Name {
			return chart.Origin()
		}
	}
	return ""
}

// openChart keeps the path of a chart from a registry. Any other goes under charts/.
func openChart(source *artifact.Source, file artifact.File, origin string) (chart storedChart, err error) {
	if chart.archive, err = artifact.ReadAll(source, file.Blob); err != nil {
		return chart, err
	}
	loaded, err := loader.LoadArchive(bytes.NewReader(chart.archive))
	if err != nil {
		return chart, err
	}
	if chart.config, err = json.Marshal(loaded.Metadata); err != nil {
		return chart, err
	}
	if chart.origin = origin; origin == "" {
		chart.origin = file.Name
	}
	name, inRegistry := strings.CutPrefix(origin, "oci://")
	if !inRegistry {
		name = "charts/" + strings.ToLower(loaded.Name()) + ":" + loaded.Metadata.Version
	}
	// A tag cannot hold a plus sign.
	chart.named, err = reference.ParseDockerRef(strings.ReplaceAll(name, "+", "_"))
	return chart, err
}

func (c *Client) pushChart(ctx context.Context, registry string, chart storedChart) (Pushed, error) {
	to, err := c.destinationOf(ctx, chart.named, registry)
	if err != nil {
		return Pushed{}, err
	}
	var parts []oci.Descriptor
	for i, content := range [][]byte{chart.config, chart.archive} {
		kind := []string{chartConfigType, chartLayerType}[i]
		if err := remote.WriteLayer(to.Repository, static.NewLayer(content, types.MediaType(kind)), to.options...); err != nil {
			return Pushed{}, err
		}
		parts = append(parts, oci.Descriptor{MediaType: kind, Digest: digest.FromBytes(content), Size: int64(len(content))})
	}
	text, err := json.Marshal(oci.Manifest{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageManifest,
		Config: parts[0], Layers: parts[1:]})
	if err != nil {
		return Pushed{}, err
	}
	tag := to.Tag(versionOf(chart.named))
	return Pushed{chart.origin, "oci://" + tag.Name(), digest.FromBytes(text)}, remote.Put(tag, rawManifest{text, oci.MediaTypeImageManifest}, to.options...)
}
