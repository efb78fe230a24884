package download

import (
	"bytes"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	helmregistry "helm.sh/helm/v4/pkg/registry"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// newRegistry gives the host and port of an empty one.
func newRegistry(t *testing.T) string {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func clientOf(t *testing.T, address string) *Client {
	return New(&spec.Cluster{Downloads: spec.Downloads{Registry: "http://" + address}}, t.TempDir(), new(notes))
}

// publish puts library/app:1 in a registry, for two platforms.
func publish(address string) v1.ImageIndex {
	var index v1.ImageIndex = empty.Index
	for _, arch := range []string{"amd64", "arm64"} {
		image := must(random.Image(100, 2))
		config := must(image.ConfigFile())
		config.OS, config.Architecture = "linux", arch
		index = mutate.AppendManifests(index,
			mutate.IndexAddendum{Add: must(mutate.ConfigFile(image, config)), Descriptor: v1.Descriptor{Platform: config.Platform()}})
	}
	must(0, remote.WriteIndex(must(name.NewTag(address+"/library/app:1")), index))
	return index
}

func bundled(t *testing.T, source *artifact.Source) *artifact.Source {
	var packed bytes.Buffer
	must(0, artifact.NewWriter(&packed).Copy(source))
	path := filepath.Join(t.TempDir(), "bundle.tar")
	must(0, os.WriteFile(path, packed.Bytes(), 0o600))
	bundle := must(artifact.OpenBundle(path))
	t.Cleanup(func() { _ = bundle.Close() })
	return &bundle.Source
}

func TestAPushedImageKeepsTheDigestInItsName(t *testing.T) {
	upstream, own := newRegistry(t), newRegistry(t)
	index := publish(upstream)
	whole, single := must(index.Digest()).String(), must(index.IndexManifest()).Manifests[0].Digest.String()
	wants := artifact.Wants{Workloads: []string{"app:1@" + whole, "app@" + single}, Platforms: []artifact.Platform{"linux/amd64"}}
	client := clientOf(t, upstream)
	source := must(client.Supply(t.Context(), wants))
	if err := client.Push(t.Context(), bundled(t, source), "http://"+own, func(Pushed) {}); err == nil || !strings.Contains(err.Error(), whole+", so") {
		t.Errorf("a bundle without the index gave %v", err)
	}
	must(0, client.AddPinned(t.Context(), source))
	must(0, client.Push(t.Context(), bundled(t, source), "http://"+own, func(Pushed) {}))
	must(clientOf(t, own).Supply(t.Context(), wants))
	// The platform that the bundle was not made for is there too.
	must(clientOf(t, own).Supply(t.Context(), artifact.Wants{Workloads: []string{"app@" + whole}, Platforms: []artifact.Platform{"linux/arm64"}}))
}

func TestHelmAndSlipwayPullAPushedChart(t *testing.T) {
	upstream := newRegistry(t)
	archive := must(os.ReadFile(must(chartutil.Save(&helmchart.Chart{Metadata: &helmchart.Metadata{APIVersion: "v2", Name: "shop", Version: "1.0.0+b7"}},
		t.TempDir()))))
	must(0, remote.Write(must(name.NewTag(upstream+"/team/shop:1.0.0_b7")), must(mutate.AppendLayers(empty.Image, static.NewLayer(archive, chartLayerType)))))
	chart := spec.Chart{Chart: "oci://registry.example.test/team/shop", Version: "1.0.0+b7"}
	wants := artifact.Wants{Charts: []spec.Chart{chart}}
	for what, c := range map[string]struct {
		origin bool
		file   []spec.Chart
		path   string
	}{"the bundle has its origin": {true, nil, "team"}, "only the file has": {false, wants.Charts, "team"}, "neither has": {false, nil, "charts"}} {
		own, source := newRegistry(t), must(clientOf(t, upstream).Supply(t.Context(), wants))
		if !c.origin {
			source.Components[0].Files[0].Origin = ""
		}
		must(0, New(&spec.Cluster{Charts: c.file}, "", new(notes)).Push(t.Context(), bundled(t, source), "http://"+own, func(Pushed) {}))
		helm := must(helmregistry.NewClient(helmregistry.ClientOptPlainHTTP(), helmregistry.ClientOptCredentialsFile(filepath.Join(t.TempDir(), "none"))))
		if pulled, err := helm.Pull(own + "/" + c.path + "/shop:1.0.0+b7"); err != nil || !bytes.Equal(pulled.Chart.Data, archive) ||
			pulled.Chart.Meta.Name != "shop" {
			t.Fatalf("%s: Helm got %v", what, err)
		}
		if c.path == "team" && !bytes.Equal((&artifact.Picker{Source: must(clientOf(t, own).Supply(t.Context(), wants))}).Chart(chart), archive) {
			t.Errorf("%s: the registry does not serve as downloads.registry", what)
		}
	}
}

func TestAStaleCredsStoreStopsNoPublicImage(t *testing.T) {
	upstream := newRegistry(t)
	publish(upstream)
	must(0, os.WriteFile(filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json"), []byte(`{"credsStore": "uninstalled"}`), 0o600))
	client := clientOf(t, upstream)
	_, err := client.Supply(t.Context(), artifact.Wants{Workloads: []string{"app:1"}, Platforms: []artifact.Platform{"linux/amd64", "linux/arm64"}})
	if noted := client.Progress.(*notes).text; err != nil || strings.Count(noted, "docker-credential-uninstalled") != 1 {
		t.Errorf("got %v, and noted %q", err, noted)
	}
}
