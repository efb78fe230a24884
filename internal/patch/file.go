package patch

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// checkAgainstFile finds the values that a field of the file sets too. The patch would win in one program, while every other part followed the file.
func (c *checker) checkAgainstFile() {
	file := c.file
	pods, services, endpoint := file.Network.PodCIDR.String(), file.Network.ServiceCIDR.String(), file.ControlPlane.Endpoint
	c.own("kubeadm.clusterName", "name", file.Name)
	c.own("kubeadm.networking.podSubnet", "network.podCIDR", pods)
	c.own("kubeadm.networking.serviceSubnet", "network.serviceCIDR", services)
	c.own("kubeProxy.mode", "network.proxyMode", string(file.Network.ProxyMode))
	c.agree("kubeProxy.clusterCIDR", "network.podCIDR", pods)
	c.agreeFlag("apiServer", "service-cluster-ip-range", "network.serviceCIDR", services)
	c.agreeFlag("apiServer", "secure-port", "controlPlane.endpoint", strconv.Itoa(file.APIPort()))
	c.agreeFlag("controllerManager", "service-cluster-ip-range", "network.serviceCIDR", services)
	c.agreeFlag("controllerManager", "cluster-cidr", "network.podCIDR", pods)
	if endpoint.Port == file.APIPort() {
		// kubeadm adds that port.
		c.own("kubeadm.controlPlaneEndpoint", "controlPlane.endpoint", endpoint.String(), endpoint.Host)
	} else {
		c.own("kubeadm.controlPlaneEndpoint", "controlPlane.endpoint", endpoint.String())
	}
	for i, host := range file.Hosts {
		if host.IsControlPlane() {
			c.agreeFlag("apiServer", "advertise-address", fmt.Sprintf("hosts[%d].address", i), host.Address.String())
		}
	}
	c.checkVersions()
	c.checkCertificateNames()
	if external := c.given["kubeadm.etcd.external"]; external != nil && !isNull(external) && !file.Adopt {
		c.invalid("kubeadm.etcd.external", "contradicts the file, whose control-plane hosts run etcd", "Remove it.")
	}
}

func (c *checker) checkVersions() {
	const path = "kubeadm.kubernetesVersion"
	if version := c.file.Kubernetes.Version; !version.IsZero() && !version.MinorOnly {
		c.own(path, "kubernetes.version", version.String(), "v"+version.String())
	} else if _, given := c.text(path); given || c.removes(path) {
		c.invalid(path, "would not follow the programs and images that Slipway installs", "Remove it, and set kubernetes.version.")
	}
	for _, image := range []struct {
		path      string
		component spec.Component
	}{{"kubeadm.etcd.local.imageTag", spec.ComponentEtcd}, {"kubeadm.dns.imageTag", spec.ComponentCoreDNS}} {
		tag, given := c.text(image.path)
		tagged, _ := spec.ParseVersion(tag) // zero agrees with no version that the file gives
		tagged.Suffix = ""
		if wanted := c.file.Versions[image.component]; given && !wanted.Admits(tagged) {
			c.contradicts(image.path, tag, "versions."+string(image.component), wanted.String())
		}
	}
}

// checkCertificateNames is needed because a list of plain values replaces Slipway's.
func (c *checker) checkCertificateNames() {
	const path = "kubeadm.apiServer.certSANs"
	var names []string
	if json.Unmarshal(c.given[path], &names) != nil {
		return
	}
	plane := c.file.ControlPlane
	wanted := slices.Clone(plane.CertificateNames)
	if plane.VIPAddress.IsValid() && plane.VIPAddress != plane.Endpoint.Address() {
		wanted = append(wanted, plane.VIPAddress.String())
	}
	if lost := slices.DeleteFunc(wanted, func(name string) bool { return slices.Contains(names, name) }); len(lost) > 0 {
		c.invalid(path, "would take "+strings.Join(lost, ", ")+" out of the API server's certificate", "Move its names to controlPlane.certificateNames.")
	}
}

// own is agree for a value that Slipway writes, which the patch must not delete either.
func (c *checker) own(path, field string, spellings ...string) {
	if c.removes(path) {
		c.invalid(path, fmt.Sprintf("would be deleted, and %s is %s", field, spellings[0]), "Remove the null or the $patch that deletes it.")
	}
	c.agree(path, field, spellings...)
}

func (c *checker) agree(path, field string, spellings ...string) {
	text, given := c.text(path)
	// A dual-stack range has the file's among its parts.
	if given && !slices.ContainsFunc(strings.Split(text, ","), func(part string) bool { return slices.Contains(spellings, strings.TrimSpace(part)) }) {
		c.contradicts(path, text, field, spellings[0])
	}
}

func (c *checker) agreeFlag(component, name, field, want string) {
	list := "kubeadm." + component + ".extraArgs"
	for i := 0; c.given[fmt.Sprintf("%s[%d]", list, i)] != nil; i++ {
		if given, _ := c.text(fmt.Sprintf("%s[%d].name", list, i)); given == name {
			c.agree(fmt.Sprintf("%s[%d].value", list, i), field, want)
		}
	}
}

func (c *checker) contradicts(path, given, field, want string) {
	c.invalid(path, fmt.Sprintf("is %.100q, and %s makes it %s", given, field, want), "Remove it from the patch, and set "+field+".")
}

// removes reports whether the patch deletes a value, or a mapping that holds it.
func (c *checker) removes(path string) bool {
	if value, given := c.given[path]; given {
		return isNull(value)
	}
	for strings.Contains(path, ".") {
		path = path[:strings.LastIndex(path, ".")]
		if how, _ := c.text(path + "." + directive); isNull(c.given[path]) || how == "replace" || how == "delete" {
			return true
		}
	}
	return false
}
