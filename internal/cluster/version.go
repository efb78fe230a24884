package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/catalog"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// These turn a minor release in the file, such as 1.34, into a patch release. What runs already wins, so that the file alone changes nothing.

// runsFileVersion reports whether the newest control-plane host has a release that the file admits.
func (s *Site) runsFileVersion() bool {
	return s.now.Exists() && s.file.Kubernetes.Version.Admits(s.now.NewestVersion())
}

// liveVersion is the file's, else the newest that a member has, so that an upgrade that was interrupted goes on.
func (s *Site) liveVersion() spec.Version {
	return cmp.Or(s.file.Kubernetes.Version, s.now.NewestVersion())
}

// versionToApply is the file's, else the live cluster's, else the supplier's.
func (s *Site) versionToApply(supplier artifact.Supplier) (spec.Version, error) {
	if err := s.pinKubernetes(supplier); err != nil || s.now.Exists() {
		return s.liveVersion(), err
	}
	return supplier.Kubernetes(releaseOf(s.file), s.file.Kubernetes.Version)
}

// pinKubernetes takes the newest member's release, so that an upgrade that was interrupted goes on, or else the supplier's.
func (s *Site) pinKubernetes(supplier artifact.Supplier) (err error) {
	switch version := &s.file.Kubernetes.Version; {
	case !version.MinorOnly:
	case s.runsFileVersion():
		*version = s.now.NewestVersion()
	default:
		*version, err = supplier.Kubernetes(releaseOf(s.file), *version)
	}
	return err
}

// pinComponents leaves to the supplier those of which the cluster shows no such release.
func (s *Site) pinComponents(ctx context.Context) error {
	for name, wanted := range s.file.Versions {
		if !wanted.MinorOnly {
			continue
		}
		running, err := runningVersions(ctx, s.hosts.API(), name)
		if err != nil {
			return err
		}
		// A backup has no pods to look at, and etcd cannot go back.
		if name == spec.ComponentEtcd {
			running = append(running, s.now.Outline.Etcd)
		}
		if running = slicesx.Filter(running, wanted.Admits); len(running) > 0 {
			s.file.Versions[name] = slices.MaxFunc(running, spec.Version.Compare)
		}
	}
	return nil
}

// runningVersions are those that the nodes and the cluster's own pods show of a component. api may be nil.
func runningVersions(ctx context.Context, api *kube.Reader, name spec.Component) (versions []spec.Version, _ error) {
	if name == spec.ComponentContainerd {
		nodes, err := api.ListNodes(ctx)
		for _, node := range nodes {
			if version, err := spec.ParseVersion(strings.TrimPrefix(node.Status.NodeInfo.ContainerRuntimeVersion, "containerd://")); err == nil {
				versions = append(versions, version)
			}
		}
		return versions, err
	}
	recorded, err := addon.Recorded(ctx, api)
	if api == nil || err != nil {
		return nil, err
	}
	namespaces := map[string]bool{metav1.NamespaceSystem: true}
	for _, entry := range recorded {
		if entry.Namespace != "" {
			namespaces[entry.Namespace] = true
		}
	}
	for namespace := range namespaces {
		var pods corev1.PodList
		if err := kube.Retry(ctx, func(ctx context.Context) error { return api.List(ctx, &pods, client.InNamespace(namespace)) }); err != nil {
			return nil, err
		}
		for _, pod := range pods.Items {
			for _, container := range pod.Spec.Containers {
				if version := catalog.VersionOfImage(name, container.Image); !version.IsZero() {
					versions = append(versions, version)
				}
			}
		}
	}
	return versions, nil
}
