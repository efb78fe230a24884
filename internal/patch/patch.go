// Package patch checks kubernetes.patches and each host's kubelet against upstream's types and against the rest of the file.
// Upstream's programs only warn of an unknown field, or fail once they have been restarted with it.
package patch

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	proxyconfig "k8s.io/kube-proxy/config/v1alpha1"
	kubeletconfig "k8s.io/kubelet/config/v1beta1"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// checker names a value by its path below a prefix, such as kubelet.maxPods below kubernetes.patches.
type checker struct {
	file   *spec.File
	prefix string
	// given are the values that have the right type. A null, which deletes a field, is among them.
	given    map[string]json.RawMessage
	problems []spec.Problem
}

// Check finds the faults that the patches have with any release of Kubernetes.
func Check(file *spec.File) []spec.Problem {
	c := readCluster(file)
	c.checkValues()
	// A broken value of the file would be blamed on the patch.
	if len(file.Problems) == 0 {
		c.checkAgainstFile()
	}
	for _, host := range readHosts(file) {
		host.checkValues()
		host.checkNoDeletion()
		c.problems = append(c.problems, host.problems...)
	}
	return c.problems
}

func readHosts(file *spec.File) (checkers []*checker) {
	for i, host := range file.Hosts {
		if host.Kubelet != "" {
			checkers = append(checkers, read(file, fmt.Sprintf("hosts[%d].", i), spec.Patches{Kubelet: host.Kubelet}))
		}
	}
	return checkers
}

// checkNoDeletion is for a host's patch. The kubelet lays that over the cluster's settings, where the field would still be.
func (c *checker) checkNoDeletion() {
	for _, path := range slices.Sorted(maps.Keys(c.given)) {
		if isNull(c.given[path]) || strings.HasSuffix(path, "."+directive) {
			c.invalid(path, "cannot delete a setting on one host", "Write the value that this host should have.")
		}
	}
}

func readCluster(file *spec.File) *checker {
	return read(file, "kubernetes.patches.", file.Kubernetes.Patches)
}

func read(file *spec.File, prefix string, patches spec.Patches) *checker {
	c := &checker{file: file, prefix: prefix, given: map[string]json.RawMessage{}}
	c.read("kubeadm", patches.Kubeadm, reflect.TypeFor[clusterConfiguration]())
	c.read("kubelet", patches.Kubelet, reflect.TypeFor[kubeletconfig.KubeletConfiguration]())
	c.read("kubeProxy", patches.KubeProxy, reflect.TypeFor[proxyconfig.KubeProxyConfiguration]())
	return c
}

func (c *checker) read(name string, patch spec.Patch, upstream reflect.Type) {
	if patch == "" {
		return
	}
	document, err := yaml.YAMLToJSON([]byte(patch))
	if err != nil {
		c.invalid(name, "has a key or a number that JSON cannot hold", "Put it in quotes.")
		return
	}
	c.checkType(name, document, upstream)
}

// text is false for a value that is not given, or is no string.
func (c *checker) text(path string) (text string, given bool) {
	given = !isNull(c.given[path]) && json.Unmarshal(c.given[path], &text) == nil
	return text, given
}

func (c *checker) invalid(path, says, fix string) {
	subject := c.prefix + path
	c.problems = append(c.problems, spec.Problem{Subject: subject, Line: c.file.Line(subject), Message: subject + " " + says + ".", Fix: fix})
}

// since has the fields that the oldest supported release lacks, with the minor release that added each. None has been removed.
var since = []struct {
	path  string
	value string
	minor int
}{
	{"kubeadm.encryptionAlgorithm", "ECDSA-P384", 34},
	{"kubeadm.etcd.external.httpEndpoints", "", 35},
	{"kubelet.tlsCurvePreferences", "", 36},
	{"kubelet.memoryReservationPolicy", "", 36},
	{"kubelet.defaultPodSysctls", "", 37},
}

// CheckRelease finds what only a later release of Kubernetes knows.
func CheckRelease(file *spec.File, version spec.Version) (problems []spec.Problem) {
	for _, c := range append(readHosts(file), readCluster(file)) {
		problems = append(problems, c.laterFields(version)...)
	}
	return problems
}

func (c *checker) laterFields(version spec.Version) []spec.Problem {
	c.problems = nil
	for _, field := range since {
		value, _ := c.text(field.path)
		if given := c.given[field.path]; given != nil && !isNull(given) && (field.value == "" || field.value == value) && !version.AtLeast(1, field.minor) {
			c.invalid(field.path, strings.TrimPrefix(fmt.Sprintf("%s needs Kubernetes 1.%d, and the version is %s", field.value, field.minor, version), " "),
				"Take it out until the cluster has been upgraded.")
		}
	}
	return c.problems
}
