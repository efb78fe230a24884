package download

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func init() { firstPause = time.Millisecond }

func must[Value any](value Value, err error) Value {
	if err != nil {
		panic(err)
	}
	return value
}

type notes struct {
	sync.Mutex
	text string
}

func (*notes) Write(p []byte) (int, error) { return len(p), nil }
func (*notes) Got(string)                  {}
func (*notes) End()                        {}
func (n *notes) Note(text string) {
	n.Lock()
	defer n.Unlock()
	n.text += text + "\n"
}

// mirror has runc and the CNI plugins as upstream lays them out. fault answers in its place if it returns true.
type mirror struct {
	files    map[string]string
	fault    func(w http.ResponseWriter, r *http.Request, try int) bool
	requests []string
	client   *Client
}

var program = strings.Repeat("runc", 50_000)

const (
	runcFolder = "/github.com/opencontainers/runc/releases/download/v1.4.4/"
	pluginsTar = "/github.com/containernetworking/plugins/releases/download/v1.9.1/cni-plugins-linux-arm64-v1.9.1.tgz"
)

func sumOf(content string) string { return digest.FromString(content).Encoded() }

func newMirror(t *testing.T) *mirror {
	var packed strings.Builder
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, header := range []tar.Header{{Name: "./", Typeflag: tar.TypeDir, Mode: 0o755}, {Name: "./bridge", Mode: 0o755}, {Name: "./LICENSE", Mode: 0o644},
		{Name: "../out/evil", Mode: 0o755}, {Name: "./link", Typeflag: tar.TypeSymlink, Mode: 0o777}} {
		must(0, archive.WriteHeader(&header))
	}
	must(0, errors.Join(archive.Close(), zipped.Close()))
	m := &mirror{files: map[string]string{
		runcFolder + "runc.arm64": program, pluginsTar: packed.String(), pluginsTar + ".sha256": sumOf(packed.String()) + "  " + path.Base(pluginsTar) + "\n",
		runcFolder + "runc.sha256sum": "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA512\n\n" + sumOf("other") + "  runc.amd64\r\n" +
			sumOf(program) + "  runc.arm64\r\n-----BEGIN PGP SIGNATURE-----\n",
	}}
	var turn sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		turn.Lock()
		defer turn.Unlock()
		content, found := m.files[r.URL.Path]
		if content == program {
			if m.requests = append(m.requests, r.Header.Get("Range")); m.fault != nil && m.fault(w, r, len(m.requests)) {
				return
			}
		}
		if !found {
			http.NotFound(w, r)
			return
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}))
	t.Cleanup(server.Close)
	m.client = New(&spec.Cluster{Downloads: spec.Downloads{Mirror: strings.Replace(server.URL, "//", "//me:hidden@", 1)}}, t.TempDir(), new(notes))
	return m
}

func (m *mirror) get(t *testing.T, component spec.Component) (*artifact.Source, error) {
	return m.client.Supply(t.Context(), artifact.Wants{Components: []spec.Component{component}, Platforms: []artifact.Platform{"linux/arm64"},
		Versions: map[spec.Component]spec.Version{
			spec.ComponentKubernetes: {Major: 1, Minor: 36},
			spec.ComponentRunc:       {Major: 1, Minor: 4, Patch: 4}, spec.ComponentCNIPlugins: {Major: 1, Minor: 9, Patch: 1},
		}})
}

func cutAfter(w http.ResponseWriter, size int) bool {
	w.Header().Set("Content-Length", fmt.Sprint(len(program)))
	_, _ = io.WriteString(w, program[:size])
	return true
}

func answer(w http.ResponseWriter, code int, retryAfter string) bool {
	w.Header().Set("Retry-After", retryAfter)
	w.WriteHeader(code)
	return true
}

func TestFaultsEndRightly(t *testing.T) {
	type writer = http.ResponseWriter
	for what, c := range map[string]struct {
		fault func(writer, *http.Request, int) bool
		// ranges has the Range header of each request.
		ranges, noted, fails string
	}{
		"a cut goes on": {func(w writer, _ *http.Request, try int) bool { return try == 1 && cutAfter(w, 9000) }, `["" "bytes=9000-"]`, "was cut", ""},
		"a server without ranges": {func(w writer, r *http.Request, try int) bool {
			r.Header.Del("Range")
			return try == 1 && cutAfter(w, 9000)
		}, `["" "bytes=9000-"]`, "", ""},
		"429 is waited out": {func(w writer, _ *http.Request, try int) bool { return try == 1 && answer(w, 429, "1") }, `["" ""]`,
			"trying again in 1s", ""},
		"429 for hours": {func(w writer, _ *http.Request, _ int) bool { return answer(w, 429, "7200") }, `[""]`, "", "a wait of 2h0m0s"},
		"503 for ever":  {func(w writer, _ *http.Request, _ int) bool { return answer(w, 503, "") }, `["" "" "" "" ""]`, "", "503"},
		"404 is final":  {func(w writer, _ *http.Request, _ int) bool { return answer(w, 404, "") }, `[""]`, "", "runc.arm64: the server answered 404"},
		"another file is final": {func(w writer, _ *http.Request, _ int) bool { return must(io.WriteString(w, "<html>")) > 0 }, `[""]`, "",
			"should have sha256:" + sumOf(program)},
	} {
		t.Run(what, func(t *testing.T) {
			m := newMirror(t)
			m.fault = c.fault
			_, err := m.get(t, spec.ComponentRunc)
			noted := m.client.Progress.(*notes).text
			if ranges := fmt.Sprintf("%q", m.requests); ranges != c.ranges || !strings.Contains(noted, c.noted) ||
				!strings.Contains(fmt.Sprint(err), cmp.Or(c.fails, "<nil>")) || strings.Contains(fmt.Sprint(noted, err), "hidden") {
				t.Fatalf("asked for %s, noted %q, ended with %v", ranges, noted, err)
			}
			// Nothing of the fault stays in the cache.
			m.fault = nil
			source := must(m.get(t, spec.ComponentRunc))
			if file := source.Components[0].Files[0]; file.Name != "runc" || string(must(artifact.ReadAll(source, file.Blob))) != program {
				t.Errorf("got %+v", file)
			}
		})
	}
}

func TestWarmCacheNeedsNoServerAndMendsItself(t *testing.T) {
	m := newMirror(t)
	blob, files := must(m.get(t, spec.ComponentRunc)).Components[0].Files[0].Blob, m.files
	m.files = nil
	source := must(m.get(t, spec.ComponentRunc))
	must(0, os.WriteFile(m.client.cache.blobPath(blob.Digest), []byte(strings.ToUpper(program)), 0o600))
	if _, err := artifact.ReadAll(source, blob); err == nil {
		t.Fatal("a damaged blob was read")
	}
	m.files = files
	must(artifact.ReadAll(must(m.get(t, spec.ComponentRunc)), blob))
}

func TestOnlyProgramsLeaveAnArchive(t *testing.T) {
	if files := must(newMirror(t).get(t, spec.ComponentCNIPlugins)).Components[0].Files; len(files) != 1 || files[0].Name != "bridge" {
		t.Errorf("got %+v", files)
	}
}

func TestNothingIsTakenWithoutAChecksum(t *testing.T) {
	m := newMirror(t)
	m.files[runcFolder+"runc.sha256sum"] = "<html>Log in to the guest network</html>"
	if _, err := m.get(t, spec.ComponentRunc); err == nil || !strings.Contains(err.Error(), "no checksum for runc.arm64") {
		t.Errorf("got %v", err)
	}
	m.client.file.Downloads.Checksums = map[string]string{"https:/" + runcFolder + "runc.arm64": strings.ToUpper(sumOf(program))}
	must(m.get(t, spec.ComponentRunc))
}

func TestImagesOfEachPlatformGoRoundTrip(t *testing.T) {
	var forge atomic.Bool
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if forge.Load() && strings.Contains(r.URL.Path, "/manifests/sha256:") {
			_, _ = io.WriteString(w, "{}")
			return
		}
		store.ServeHTTP(w, r)
	}))
	defer server.Close()
	var index v1.ImageIndex = empty.Index
	var digests []string
	for _, arch := range []string{"amd64", "arm64"} {
		image := must(random.Image(100, 2))
		config := must(image.ConfigFile())
		config.OS, config.Architecture = "linux", arch
		image = must(mutate.ConfigFile(image, config))
		index, digests = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: config.Platform()}}),
			append(digests, must(image.Digest()).String())
	}
	must(0, remote.WriteIndex(must(name.NewTag(server.Listener.Addr().String()+"/library/app:1")), index))
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	pull := func(from string, platforms ...artifact.Platform) (*artifact.Source, error) {
		return New(&spec.Cluster{Downloads: spec.Downloads{Registry: from}}, t.TempDir(), new(notes)).Supply(t.Context(),
			artifact.Wants{Workloads: []string{"app:1"}, Platforms: platforms})
	}
	must(0, New(new(spec.Cluster), "", nil).Push(t.Context(), must(pull(server.URL, "linux/amd64", "linux/arm64")), server.URL+"/copy", func(Pushed) {}))
	for i, image := range must(pull(server.URL+"/copy", "linux/amd64", "linux/arm64")).Components[0].Images {
		if image.Reference != "docker.io/library/app:1" || image.Manifest.Digest.String() != digests[i] {
			t.Errorf("got %+v", image)
		}
	}
	if _, err := pull(server.URL, "linux/riscv64"); !errors.Is(err, errNoPlatform) {
		t.Errorf("another platform gave %v", err)
	}
	forge.Store(true)
	if _, err := pull(server.URL, "linux/amd64"); err == nil || !strings.Contains(err.Error(), "should have "+digests[0]) {
		t.Errorf("a forged manifest gave %v", err)
	}
}
