package state

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// Volume names a PersistentVolume.
type Volume struct {
	Name string `json:"name"`
	// Claim is its claim's namespace and name. It is empty for one that has none.
	Claim string `json:"claim,omitempty"`
}

// VolumeOf names a volume and its claim.
func VolumeOf(volume corev1.PersistentVolume) Volume {
	if claim := volume.Spec.ClaimRef; claim != nil {
		return Volume{volume.Name, claim.Namespace + "/" + claim.Name}
	}
	return Volume{Name: volume.Name}
}

// VolumesOnlyOn gives the volumes that no node can reach but the named ones.
func (c Cluster) VolumesOnlyOn(names []string) (found []Volume) {
	used := map[string]bool{}
	for _, name := range names {
		for _, pod := range c.Pods[name] {
			for _, mount := range pod.Spec.Volumes {
				if claim := mount.PersistentVolumeClaim; claim != nil {
					used[pod.Namespace+"/"+claim.ClaimName] = true
				}
			}
		}
	}
	for _, volume := range c.Volumes.OrZero() {
		// A folder of a host that says nothing of its node is where its pod runs.
		onNamed, elsewhere := volume.Spec.HostPath != nil && used[VolumeOf(volume).Claim], false
		if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
			selector := nodeaffinity.NewLazyErrorNodeSelector(affinity.Required)
			for name, node := range c.Nodes.OrZero() {
				matches, _ := selector.Match(node) // the API has checked it
				onNamed, elsewhere = onNamed || matches && slices.Contains(names, name), elsewhere || matches && !slices.Contains(names, name)
			}
		}
		if onNamed && !elsewhere {
			found = append(found, VolumeOf(volume))
		}
	}
	return found
}
