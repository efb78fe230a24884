package backup

import (
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/spec"
)

func TestFileHasTheClustersVersion(t *testing.T) {
	const start = "apiVersion: slipway/v1\r\nname: home # was version: 1.34.3\r\ncharts: [{name: a, version: 1.34.3}]\r\n"
	for _, rest := range []string{
		"kubernetes: {version: @}", "kubernetes:\r\n  Version: '@' # soon", `"kubernetes": {"version":"@"}`, "kubernetes:\n  version:\n    @", "hosts: []",
	} {
		file := spec.Parse("cluster.yaml", []byte(start+strings.Replace(rest, "@", "v1.34.3", 1)))
		if got, want := string(FileAt(file, spec.Version{Major: 1, Minor: 33, Patch: 4})), start+strings.Replace(rest, "@", "1.33.4", 1); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
