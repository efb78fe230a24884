package download

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func TestCharts(t *testing.T) {
	const archive = "a chart"
	routes := http.NewServeMux()
	routes.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	routes.HandleFunc("/charts/files/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, archive) })
	routes.HandleFunc("/charts/index.yaml", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "entries: {shop: [{version: v1.0.0, digest: %s, urls: [files/a.tgz]}, {version: 2.0.0, digest: %s, urls: [files/b.tgz]}, "+
			"{version: 3.0.0, urls: [files/c.tgz]}]}", sumOf(archive), sumOf("other"))
	})
	server := httptest.NewServer(routes)
	defer server.Close()
	artefact := must(mutate.AppendLayers(empty.Image, static.NewLayer([]byte(archive), "application/vnd.cncf.helm.chart.content.v1.tar+gzip")))
	must(0, remote.Write(must(name.ParseReference(server.Listener.Addr().String()+"/team/shop:1.0.0_b7")), artefact))

	for _, c := range []struct{ chart, version, want string }{
		{"shop", "1.0.0", archive}, {"oci://registry.example.test/team/shop", "1.0.0+b7", archive},
		{"shop", "2.0.0", "so it is not used"}, {"shop", "3.0.0", "no checksum"}, {"shop", "4.0.0", "no such chart or version"},
	} {
		chart := spec.Chart{Chart: c.chart, Version: c.version}
		if !chart.IsRemote() {
			chart.Repository = server.URL + "/charts/"
		}
		source, err := New(&spec.Cluster{Downloads: spec.Downloads{Registry: server.URL}}, t.TempDir(), new(notes)).Supply(t.Context(),
			artifact.Wants{Charts: []spec.Chart{chart, chart}})
		if got := fmt.Sprintf("%s %v", (&artifact.Picker{Source: source}).Chart(chart), err); !strings.Contains(got, c.want) ||
			c.want == archive && err != nil {
			t.Errorf("%s gave %s", chart.Origin(), got)
		}
	}
}
