// Package chart installs Helm charts with Helm's own library, so that plain helm knows the releases.
package chart

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Release is a chart with its values.
type Release struct {
	spec.Chart
	// load gives a new copy each time, as Helm changes the one that it gets.
	load func() (*helmchart.Chart, error)
}

// FromArchive takes the chart's .tgz.
func FromArchive(entry spec.Chart, archive []byte) Release {
	return Release{entry, func() (*helmchart.Chart, error) { return loader.LoadArchive(bytes.NewReader(archive)) }}
}

// Open reads nothing yet of a chart on this machine. A remote one comes from the picker.
func Open(file *spec.File, entry spec.Chart, picker *artifact.Picker) Release {
	if entry.IsRemote() {
		return FromArchive(entry, picker.Chart(entry))
	}
	return Release{entry, func() (*helmchart.Chart, error) { return loader.Load(file.Resolve(entry.Chart)) }}
}

// Check says what is wrong with an entry's values, and with its chart if that is on this machine.
func Check(file *spec.File, entry spec.Chart) (err error) {
	if entry.IsRemote() {
		_, err = valuesOf(entry)
	} else {
		_, _, err = Open(file, entry, nil).open()
	}
	return err
}

func valuesOf(entry spec.Chart) (merged common.Values, _ error) {
	for _, file := range slices.Concat(entry.ValuesFiles, []spec.Attachment{{Path: "values", Content: string(entry.Values)}}) {
		values, err := loader.LoadValues(strings.NewReader(file.Text()))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Path, err)
		}
		merged = loader.MergeMaps(merged, values)
	}
	return merged, nil
}

func (r Release) open() (*helmchart.Chart, common.Values, error) {
	loaded, err := r.load()
	if err != nil {
		return nil, nil, err
	}
	if loaded.Metadata.Type == "library" {
		return nil, nil, errors.New("it is a library, which only other charts can use")
	}
	for _, needed := range loaded.Metadata.Dependencies {
		if !slices.ContainsFunc(loaded.Dependencies(), func(has *helmchart.Chart) bool { return has.Name() == needed.Name }) {
			return nil, nil, fmt.Errorf("its folder charts lacks %s; 'helm dependency build' fetches that", needed.Name)
		}
	}
	values, err := valuesOf(r.Chart)
	return loaded, values, err
}

// Sum changes with any file of the chart, and with the values.
func (r Release) Sum() (string, error) {
	loaded, values, err := r.open()
	if err != nil {
		return "", r.about(err)
	}
	return sum(loaded, values)
}

func sum(loaded *helmchart.Chart, values common.Values) (string, error) {
	hash := sha256.New()
	for _, file := range slices.SortedFunc(slices.Values(loaded.Raw), func(a, b *common.File) int { return strings.Compare(a.Name, b.Name) }) {
		fmt.Fprintf(hash, "%q %x\n", file.Name, sha256.Sum256(file.Data))
	}
	err := json.NewEncoder(hash).Encode(values)
	return fmt.Sprintf("%.16x", hash.Sum(nil)), err
}

// Render gives the objects, with those of hooks other than tests, as 'helm template' would. It needs no cluster.
func (r Release) Render(kubernetes spec.Version) ([]manifest.Object, error) {
	loaded, values, err := r.open()
	if err != nil {
		return nil, r.about(err)
	}
	install := action.NewInstall(action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler)))
	install.ReleaseName, install.Namespace, install.DryRunStrategy = r.Name, r.Namespace, action.DryRunClient
	install.KubeVersion, _ = common.ParseKubeVersion("v" + kubernetes.String()) // with none, Helm takes its own
	result, err := install.Run(loaded, values)
	if err != nil {
		return nil, r.about(err)
	}
	rendered := result.(*helmrelease.Release) // it is that for this kind of chart
	text := rendered.Manifest
	for _, hook := range rendered.Hooks {
		if !slices.Contains(hook.Events, helmrelease.HookTest) {
			text += "\n---\n" + hook.Manifest
		}
	}
	objects, problems := manifest.Decode("its output", []byte(text))
	if len(problems) > 0 {
		return nil, r.about(problems[0])
	}
	return objects, nil
}

func (r Release) about(err error) error { return fmt.Errorf("the chart %s: %w", r.Name, err) }
