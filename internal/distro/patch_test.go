package distro

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// Kubespray stores empty lists, and to the kubelet an empty list differs from none.
func TestMergedWithEmptyLists(t *testing.T) {
	const named = "a:\n- name: one\n"
	for _, test := range []struct{ document, patch, want string }{
		{"a: {b: []}", "{}", "a:\n  b: []\n"},
		{"a: {b: []}", "a: {b: []}", "a:\n  b: []\n"},
		{"a: {b: []}", "a: {b: [one]}", "a:\n  b:\n  - one\n"},
		{"a: {b: []}", "a: {b: null}", "a: {}\n"},
		{"a: []", named, named},
		{"a: [one]", "a: []", "a: []\n"},
		{"a: 1", "b: {c: []}", "a: 1\nb:\n  c: []\n"},
		{named, "a: []", named},
	} {
		if got, err := Merged(test.document, spec.Patch(test.patch)); got != test.want || err != nil {
			t.Errorf("%q over %q gives %q and %v, not %q", test.patch, test.document, got, err, test.want)
		}
	}
}
