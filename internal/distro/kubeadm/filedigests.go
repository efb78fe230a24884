package kubeadm

import (
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// reads reports whether a file of the host reaches the component's pod.
func (c component) reads(file string) bool {
	for _, volume := range c.ExtraVolumes {
		if strings.HasPrefix(file+"/", path.Clean(volume.HostPath)+"/") {
			return true
		}
	}
	return slices.ContainsFunc(c.ExtraArgs, func(flag argument) bool { return flag.Value == file })
}

// addFileDigests gives each component a variable that follows the system.files which it reads, as it reads most of them only when it starts.
func (c *clusterConfig) addFileDigests(file *spec.Cluster) error {
	digestOf := func(reader component) (change component) {
		if digest := distro.FileDigest(file, reader.reads); digest != "" {
			change.ExtraEnvs = []argument{{"SLIPWAY_FILES", "digest-" + digest}}
		}
		return change
	}
	var change clusterConfiguration
	control := c.control.fields
	change.APIServer.component, change.Etcd.Local.component = digestOf(control.APIServer.component), digestOf(control.Etcd.Local.component)
	change.ControllerManager, change.Scheduler = digestOf(control.ControllerManager), digestOf(control.Scheduler)
	if reflect.ValueOf(change).IsZero() {
		return nil
	}
	return c.control.merge(patchOf(change))
}
