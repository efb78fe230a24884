// Package localpath gives volumes a folder on the node of their first pod. It is the default StorageClass.
package localpath

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"path"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const name, provisioner, settingsName = "local-path", "local-path-provisioner", "local-path-config"

var image, helperImage = artifact.Only(spec.ComponentLocalPath), artifact.Only(spec.ComponentBusybox)

type nodePaths struct {
	Node  string   `json:"node"`
	Paths []string `json:"paths"`
}

// folders follow a host's other disk.
func folders(cluster *model.Cluster) (string, error) {
	list := []nodePaths{{"DEFAULT_PATH_FOR_NON_LISTED_NODES", []string{"/opt/" + provisioner}}}
	for _, host := range cluster.Hosts {
		if folder := cluster.SystemOf(host).DataFolder; folder != "" {
			list = append(list, nodePaths{host.Name, []string{path.Join(folder, provisioner)}})
		}
	}
	text, err := json.Marshal(struct {
		Nodes []nodePaths `json:"nodePathMap"`
	}{list})
	return string(text), err
}

// Extra is local-path.
var Extra = addon.Extra{Build: build, Sign: addon.Named("storage.k8s.io/v1", "StorageClass", "", name)}

func build(cluster *model.Cluster, picker *artifact.Picker) (addon.Addon, error) {
	release, helper := addon.Open(picker, spec.ComponentLocalPath, "local-path-storage.yaml"), picker.Reference(helperImage)
	config, configErr := folders(cluster)
	own := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "local-path-storage", Name: settingsName}, Data: map[string]string{"config.json": config}}
	addon.Patch(release, settingsName, func(settings *corev1.ConfigMap) error {
		maps.Copy(settings.Data, own.Data)
		return patchHelper(settings, helper, cluster.EveryNodeTolerations())
	})
	addon.Patch(release, name, func(class *storagev1.StorageClass) error {
		metav1.SetMetaDataAnnotation(&class.ObjectMeta, "storageclass.kubernetes.io/is-default-class", "true")
		return nil
	})
	addon.Patch(release, provisioner, func(deployment *appsv1.Deployment) error {
		deployment.Spec.Template.Spec.Tolerations = cluster.AnyNodeTolerations()
		_, err := addon.SetImage(&deployment.Spec.Template, provisioner, picker.Reference(image))
		return err
	})
	items, err := release.Items()
	settings, settingsErr := kube.FromTyped(own)
	return addon.Addon{
		Name: name, Settings: settings, NodeImages: []artifact.ImageName{helperImage}, WorkloadImages: []artifact.ImageName{image},
		Stages: []addon.Stage{{Title: "Start local-path", Items: items}},
	}, errors.Join(err, configErr, settingsErr)
}

// patchHelper is for the pod that makes and deletes each folder. Upstream's would pull the latest busybox.
func patchHelper(settings *corev1.ConfigMap, reference string, tolerations []corev1.Toleration) error {
	const key = "helperPod.yaml"
	var pod corev1.Pod
	if err := yaml.Unmarshal([]byte(settings.Data[key]), &pod); err != nil || len(pod.Spec.Containers) != 1 {
		return cmp.Or(err, errors.New("its "+key+" has not one container"))
	}
	pod.Spec.Containers[0].Image, pod.Spec.Tolerations = reference, append(pod.Spec.Tolerations, tolerations...)
	text, err := yaml.Marshal(pod)
	settings.Data[key] = string(text)
	return err
}
