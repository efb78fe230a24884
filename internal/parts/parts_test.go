package parts

import (
	"maps"
	"slices"
	"testing"

	"github.com/slipway-k8s/slipway/internal/catalog/entries"
	"github.com/slipway-k8s/slipway/internal/slicesx"
)

func sameNames[Name ~string, Part any](t *testing.T, listed map[Name]Part, offered []string) {
	t.Helper()
	names := slicesx.Map(slices.Sorted(maps.Keys(listed)), func(name Name) string { return string(name) })
	if !slices.Equal(names, slices.Sorted(slices.Values(offered))) {
		t.Errorf("the catalogue offers %s, and this package lists %s", offered, names)
	}
}

func TestWhatAFileCanNameIsListed(t *testing.T) {
	sameNames(t, Extras, entries.Get().Addons)
	sameNames(t, Networks, entries.Get().Networks)
}
