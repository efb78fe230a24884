package cluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/slipway-k8s/slipway/internal/kube"
)

// Volume is a PersistentVolume that a plan would leave with no cluster or node to reach it. Its files are never deleted.
type Volume struct {
	Name string `json:"name"`
	// Claim is its claim's namespace and name. It is empty for one that has none.
	Claim string `json:"claim,omitempty"`
}

func volumeOf(volume corev1.PersistentVolume) Volume {
	if claim := volume.Spec.ClaimRef; claim != nil {
		return Volume{volume.Name, claim.Namespace + "/" + claim.Name}
	}
	return Volume{Name: volume.Name}
}

func listVolumes(ctx context.Context, api *kube.Reader) ([]corev1.PersistentVolume, error) {
	var list corev1.PersistentVolumeList
	err := kube.Retry(ctx, func(ctx context.Context) error { return api.List(ctx, &list) })
	return list.Items, err
}

// stranded gives the volumes that only the leaving nodes reach. pods are those on them.
func stranded(volumes []corev1.PersistentVolume, nodes map[string]*corev1.Node, leaving []string, pods []corev1.Pod) (lost []Volume) {
	used := map[string]bool{}
	for _, pod := range pods {
		for _, mount := range pod.Spec.Volumes {
			if claim := mount.PersistentVolumeClaim; claim != nil {
				used[pod.Namespace+"/"+claim.ClaimName] = true
			}
		}
	}
	for _, volume := range volumes {
		// A folder of a host that says nothing of its node is where its pod runs.
		goes, stays := volume.Spec.HostPath != nil && used[volumeOf(volume).Claim], false
		if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
			selector := nodeaffinity.NewLazyErrorNodeSelector(affinity.Required)
			for name, node := range nodes {
				matches, _ := selector.Match(node) // the API has checked it
				goes, stays = goes || matches && slices.Contains(leaving, name), stays || matches && !slices.Contains(leaving, name)
			}
		}
		if goes && !stays {
			lost = append(lost, volumeOf(volume))
		}
	}
	return lost
}
