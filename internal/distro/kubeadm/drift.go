package kubeadm

import (
	"cmp"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func (i *installer) Compare(held distro.Membership) distro.Drift {
	applied, wanted := parseConfig(held.Record.Settings), i.wanted
	drift := distro.Drift{
		Restarts: held.Record.Changing || held.Version != i.cluster.Version || !applied.hasSamePods(wanted),
		Endpoint: applied.differs(wanted, "controlPlaneEndpoint"),
	}
	drift.Any = drift.Restarts || held.Record.Settings != i.wanted.String()
	was, is := applied.control.fields, wanted.control.fields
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
