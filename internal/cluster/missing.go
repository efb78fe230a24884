package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/chart"
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/slicesx"
)

// findGaps says what the file asks for and the cluster lacks. It needs no bundle, as the cluster lists what its add-ons were given.
func (s *Site) findGaps(ctx context.Context, live *facts.Cluster, manifests []manifest.Object) ([]rules.Gap, error) {
	if !s.now.IsManaged() {
		return nil, nil
	}
	s.now = withNodes(s.now, live)
	if _, err := s.observeOwnership(ctx); err != nil {
		return nil, err
	}
	gaps, err := s.addonGaps(ctx, live)
	for i, entry := range s.file.Charts {
		titles, chartErr := chart.Release{Chart: entry}.Missing(ctx, s.hosts.API())
		gaps, err = append(gaps, rules.Gap{Part: "the chart " + entry.Name, Subject: fmt.Sprintf("charts[%d]", i), Objects: titles}), errors.Join(err, chartErr)
	}
	var items []*unstructured.Unstructured
	for _, object := range manifests {
		items = append(items, object.Unstructured)
	}
	absent, manifestsErr := s.hosts.API().Absent(ctx, items, metav1.NamespaceDefault)
	gaps = append(gaps, rules.Gap{Part: "the manifests", Subject: "manifests", Objects: titlesOf(absent)})
	return slicesx.Filter(gaps, func(gap rules.Gap) bool { return len(gap.Objects) > 0 }), errors.Join(err, manifestsErr)
}

func (s *Site) addonGaps(ctx context.Context, live *facts.Cluster) (gaps []rules.Gap, _ error) {
	cluster, err := desired.Model(s.now, s.file, live.Version)
	if err != nil {
		return nil, err
	}
	network, addons, err := parts.Build(cluster, new(artifact.Picker))
	if err != nil {
		return nil, err
	}
	recorded, err := addon.Recorded(ctx, s.hosts.API())
	if err != nil {
		return nil, err
	}
	// What the distribution runs by itself has no stages.
	installed := slicesx.Filter(append([]addon.Addon{network}, addons...), func(part addon.Addon) bool { return len(part.Stages) > 0 })
	expected := make([][]*unstructured.Unstructured, len(installed))
	for i, part := range installed {
		expected[i] = part.Expected(recorded)
	}
	enforcer := parts.EnforcerOf(cluster)
	absent, err := s.hosts.API().Absent(ctx, slices.Concat(expected...), metav1.NamespaceDefault)
	for i, part := range installed {
		lacking := slicesx.Filter(expected[i], func(item *unstructured.Unstructured) bool { return slices.Contains(absent, item) })
		gap := rules.Gap{Part: part.Name, Subject: "add-on " + part.Name, Objects: titlesOf(lacking)}
		if !slices.ContainsFunc(recorded, func(e addon.Entry) bool { return e.Addon == part.Name }) {
			gap.Objects = []string{"a finished installation"}
		}
		gap.NoPodNetwork = part.Name == network.Name && slices.ContainsFunc(lacking, func(item *unstructured.Unstructured) bool {
			return runsPods(item) && (enforcer == nil || item.GetName() != enforcer.Workload.GetName())
		})
		gaps = append(gaps, gap)
	}
	// A cluster that was made without the enforcer has no record of it.
	if enforcer != nil && !slices.ContainsFunc(recorded, func(e addon.Entry) bool { return e.Name == enforcer.Workload.GetName() }) {
		policies, policiesErr := observe.Policies(ctx, s.hosts.API(), enforcer, false)
		if err = errors.Join(err, policiesErr); len(policies.Unenforced()) > 0 {
			gaps = append(gaps, rules.Gap{
				Part: network.Name, Subject: "add-on " + network.Name, NeedsBundle: true,
				Objects: []string{fmt.Sprintf("%s, without which its NetworkPolicies block nothing", enforcer.Component)},
			})
		}
	}
	return gaps, err
}

func runsPods(item *unstructured.Unstructured) bool {
	return item.GetKind() == "DaemonSet" || item.GetKind() == "Deployment"
}

// titlesOf has the workloads first, as a reader knows a part by them.
func titlesOf(items []*unstructured.Unstructured) (titles []string) {
	for _, item := range slices.Concat(slicesx.Filter(items, runsPods), items) {
		if title := manifest.Title(item); !slices.Contains(titles, title) {
			titles = append(titles, title)
		}
	}
	return titles
}
