package internal

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// layers are from the bottom. A package imports only its own parent and those of lower layers.
// A name stands for the packages below it too, unless they are listed.
var layers = []string{
	"slicesx await catalog/entries",
	"spec plan redact golden pki capi/api capi/cloudconfig",
	"host artifact manifest patch importer lab",
	"kube catalog",
	"facts download chart",
	"model impact",
	"probe node importer/kubespray",
	"etcd addon vip",
	"distro backup verify",
	"rules",
	"parts validate inspect draft capi/manager",
	"state",
	"desired",
	"observe",
	"operation",
	"workflow engine",
	"cluster",
	"capi/agent",
	"capi/enroll",
	"ui",
	"cli",
}

// namers may import a distribution, an add-on or a VIP. All others know only the interface of each kind.
var namers = map[string]string{"parts": "", "capi/agent": "distro/kubeadm", "distro/k3s": "addon/flannel"}

func layerOf(name string) int {
	index := slices.IndexFunc(layers, func(layer string) bool { return slices.Contains(strings.Fields(layer), name) })
	if parent, _, nested := strings.Cut(name, "/"); index < 0 && nested {
		return layerOf(parent)
	}
	return index
}

func TestImportsRunOneWay(t *testing.T) {
	const prefix = "github.com/slipway-k8s/slipway/internal/"
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{if .GoFiles}}{{.ImportPath}} {{join .Imports " "}}{{end}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		names := strings.Fields(line)
		own := strings.TrimPrefix(names[0], prefix)
		if layerOf(own) < 0 {
			t.Errorf("%s is in no layer", own)
		}
		for _, imported := range names[1:] {
			other, ours := strings.CutPrefix(imported, prefix)
			if !ours || strings.HasPrefix(own, other+"/") {
				continue
			}
			kind, _, isPart := strings.Cut(other, "/")
			allowed, isNamer := namers[own]
			switch {
			case layerOf(other) >= layerOf(own):
				t.Errorf("%s imports %s, which is not below it", own, other)
			case other == "lab" && own != "cli":
				t.Errorf("%s knows of the lab", own)
			case isPart && slices.Contains([]string{"distro", "addon", "vip"}, kind) && (!isNamer || !strings.HasPrefix(other, allowed)):
				t.Errorf("%s names the part %s", own, other)
			}
		}
	}
}

// All I/O of the packages below these takes a context, so without one they can do none.
func TestDecisionsDoNoIO(t *testing.T) {
	forbidden := regexp.MustCompile(`"(context|io|io/fs|log|log/slog|net|net/http|os|os/exec|syscall|math/rand.*|crypto/rand|.*/internal/(await|observe))"|` +
		`\btime\.(Now|Since|Until|Sleep|After)\(|\bfmt\.Print|\bgo func\b`)
	for _, folder := range []string{"state", "workflow"} {
		files, _ := filepath.Glob(folder + "/*.go")
		if len(files) == 0 {
			t.Errorf("%s has no files", folder)
		}
		for _, name := range files {
			text, err := os.ReadFile(name)
			if found := forbidden.Find(text); err != nil || found != nil && !strings.HasSuffix(name, "_test.go") {
				t.Errorf("%s has %s (%v)", name, found, err)
			}
		}
	}
}
