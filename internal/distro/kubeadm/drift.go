package kubeadm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// clusterConfig is kubeadm's configuration of a cluster.
type clusterConfig struct {
	// text is how records and backups store it.
	text    string
	adopted bool
	control clusterConfiguration
	// sections are the ClusterConfiguration's by their keys, with whatever a patch has added.
	sections map[string]json.RawMessage
	// These are the three as text.
	controlText, kubelet, proxy string
}

// parseConfig leaves empty what does not parse, which then counts as changed.
func parseConfig(settings string) (d clusterConfig) {
	d.text, d.adopted = settings, isAdopted(settings)
	parts := strings.Split(settings, "\n---\n")
	_, _ = yaml.Unmarshal([]byte(parts[0]), &d.control), yaml.Unmarshal([]byte(parts[0]), &d.sections)
	d.controlText, d.kubelet, d.proxy = parts[0], parts[len(parts)/2], parts[len(parts)-1]
	return d
}

// differ reports whether any of the sections does.
func (d clusterConfig) differ(other clusterConfig, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return !bytes.Equal(d.sections[key], other.sections[key]) })
}

// running is the sections from which the control plane's pods are made.
func (d clusterConfig) running() string {
	sections := maps.Clone(d.sections)
	var server map[string]json.RawMessage
	if json.Unmarshal(sections["apiServer"], &server) == nil {
		delete(server, "certSANs")
		sections["apiServer"], _ = json.Marshal(server) // it came from JSON
	}
	delete(sections, "controlPlaneEndpoint")
	text, _ := json.Marshal(sections)
	return string(text)
}

func (i *installer) Compare(held distro.Membership) distro.Drift {
	applied, wanted := parseConfig(held.Record.Settings), i.wanted
	drift := distro.Drift{
		Restarts: held.Record.Changing || held.Version != i.cluster.Version || applied.running() != wanted.running(),
		Endpoint: applied.differ(wanted, "controlPlaneEndpoint"),
	}
	drift.Any = drift.Restarts || held.Record.Settings != i.wanted.text
	was, is := applied.control, wanted.control
	drift.FixRanges(was.Networking.PodSubnet, was.Networking.ServiceSubnet, is.Networking.PodSubnet, is.Networking.ServiceSubnet)
	drift.Fix(was.Networking.DNSDomain != is.Networking.DNSDomain, "kubernetes.patches.kubeadm",
		"The cluster's DNS domain cannot change: every pod and token has it.")
	drift.Fix(applied.etcdFolders() != wanted.etcdFolders(), "kubernetes.patches.kubeadm", "etcd's folder cannot change: the members would start with no data.")
	drift.Fix(path.Clean(cmp.Or(was.CertificatesDir, pkiFolder)) != path.Clean(cmp.Or(is.CertificatesDir, pkiFolder)), "kubernetes.patches.kubeadm",
		"certificatesDir cannot change: the control plane would start with no keys.")
	drift.FixPort(i.cluster.Cluster, held.APIPort)
	drift.FixEndpoint(i.cluster.Cluster, applied.endpoint())
	from, fromErr := version.ParseGeneric(was.Etcd.Local.ImageTag)
	to, toErr := version.ParseGeneric(is.Etcd.Local.ImageTag)
	drift.Fix(fromErr == nil && toErr == nil && (to.LessThan(from) || to.Minor() > from.Minor()+1), "versions.etcd",
		"The cluster has etcd %s, which can neither go back nor skip a minor release to reach %s.", from, to)
	return drift
}

func (i *installer) ownEndpoint(h spec.Host) string {
	return spec.Endpoint{Host: h.Address.String(), Port: i.cluster.APIPort()}.String()
}

// changedLines is a diff without its context.
func changedLines(diff string) (text string) {
	for line := range strings.Lines(diff) {
		if strings.HasPrefix(line, "-") || strings.HasPrefix(line, "+") {
			text += line
		}
	}
	return text
}

// changedKeys is a diff without the values that are gone from the file, as one of them may be a secret that this run does not know.
func changedKeys(applied, wanted string) (text string) {
	for line := range strings.Lines(changedLines(node.Diff(applied, wanted))) {
		if key, _, isPair := strings.Cut(line, ": "); strings.HasPrefix(line, "-") {
			line = "-  …\n"
			if isPair {
				line = key + ": …\n"
			}
		}
		text += line
	}
	return text
}
