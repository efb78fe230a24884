package manifest

import (
	"slices"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
)

// Images are those that the objects' pods run, each once. Images that only a custom resource names are not seen.
func Images(objects []Object) (images []string) {
	for _, object := range objects {
		for _, container := range Containers(object.Pod()) {
			if named, err := reference.ParseDockerRef(container.Image); err == nil {
				images = append(images, named.String())
			} else if container.Image != "" {
				images = append(images, container.Image)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(images)))
}

// AlwaysPulls reports whether one of an object's containers asks a registry even for an image that its node has.
func AlwaysPulls(object Object) bool {
	return slices.ContainsFunc(Containers(object.Pod()), func(c *corev1.Container) bool {
		named, _ := reference.ParseDockerRef(c.Image) // one that does not parse has no tag
		tagged, ok := named.(reference.Tagged)
		return c.ImagePullPolicy == corev1.PullAlways || c.ImagePullPolicy == "" && ok && tagged.Tag() == "latest"
	})
}
