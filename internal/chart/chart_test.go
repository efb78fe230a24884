package chart

import (
	"slices"
	"testing"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func greeter(files ...string) Release {
	entry := spec.Chart{Name: "hi", Namespace: "hi", Chart: "../../examples/stacks/greeter"}
	for _, content := range files {
		entry.ValuesFiles = append(entry.ValuesFiles, spec.Attachment{Path: "values.yaml", Content: content})
	}
	return Open(new(spec.File), entry, nil)
}

func TestLaterValuesWinAndStayText(t *testing.T) {
	release := greeter("greeting: first", "\ufeffgreeting: \"it's $(second)\"\r\n")
	objects, err := release.Render(spec.Version{Major: 1, Minor: 34})
	if err != nil {
		t.Fatal(err)
	}
	var commands []string
	for _, object := range objects {
		for _, container := range manifest.Containers(object.Pod()) {
			commands = append(commands, container.Command...)
		}
	}
	if images := manifest.Images(objects); !slices.Contains(commands, "it's $(second)") || !slices.Equal(images, []string{"docker.io/library/busybox:1.35.0"}) {
		t.Errorf("got %q and %q", commands, images)
	}
}

func TestSumFollowsValuesAndNotTheirStyle(t *testing.T) {
	sumOf := func(values string) string {
		loaded, merged, err := greeter(values).open()
		if err != nil || len(loaded.Raw) != 3 {
			t.Fatal(err, loaded)
		}
		text, _ := sum(loaded, merged)
		return text
	}
	if base := sumOf("a: 1\nb: [x]"); base != sumOf("{b: ['x'], a: 1} # same") || base == sumOf("a: 2\nb: [x]") {
		t.Error("the sum does not follow the values")
	}
}
