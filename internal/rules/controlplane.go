package rules

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/model"
)

// These rules find out over SSH why the control plane is down, and their fixes need no API.

// DownAPIServer is a control-plane host whose own API server does not work.
type DownAPIServer struct {
	Host string
	// Error is the client's, and Evidence is from the host's containers or journal.
	Error, Evidence string
	// Stacked is true when the host has etcd's data. HasManifest is true when it has the API server's static pod.
	Stacked, HasManifest bool
	// ServiceRules are kube-proxy's rules for load-balancer addresses.
	ServiceRules string
}

func (s Site) node(name string) model.Node {
	return s.Cluster.Nodes[slices.IndexFunc(s.Cluster.Nodes, func(n model.Node) bool { return n.Name == name })]
}

// etcdDown is for when etcd's own list of members is not to be had.
func etcdDown(s Site) (findings Findings) {
	if s.Live != nil && len(s.Live.Etcd) > 0 {
		return nil
	}
	var lost, stopped []string
	members := s.Cluster.ControlPlanes()
	for _, member := range members {
		if n := s.node(member.Name); n.Facts.Sight == facts.Unseen || n.Blank {
			lost = append(lost, n.Name)
		}
	}
	evidence := ""
	for _, plane := range s.DownAPIServers {
		// Without its kubelet nothing on the host runs, which is the deeper cause.
		if n := s.node(plane.Host); plane.Stacked && n.Facts.Kubelet.Active && !n.Facts.Serves(netip.AddrPortFrom(n.Address, 2380)) {
			stopped, evidence = append(stopped, n.Name), "\nOn "+n.Name+": "+plane.Evidence
		}
	}
	down := slices.Concat(stopped, lost)
	switch {
	case s.Live == nil && len(s.DownAPIServers) > 0 && len(down) > 0 && 2*(len(members)-len(down)) <= len(members):
		return Findings{place{subject: "etcd"}.finding(Error, "etcd-member-dead",
			fmt.Sprintf("etcd has lost its quorum: it does not run on %s, which is %d of %d members.%s", some(down, 5), len(down), len(members), evidence),
			"Bring those hosts and their etcd back with their disks, or run 'slipway restore' with a backup.")}
	case len(stopped) > 0:
		return Findings{s.onHost(stopped, Error, "etcd-member-dead", fmt.Sprintf("etcd does not run on %s.%s", some(stopped, 5), evidence), etcdFix)}
	}
	return nil
}

// etcdFix is for a member that has its data. One that is only restarting looks the same, so it never advises a wipe.
const etcdFix = "If it is restarting, look again in a minute. Otherwise fix what its log names, and check /etc/kubernetes/manifests/etcd.yaml."

func apiDown(s Site) (findings Findings) {
	type cause struct{ says, fix, command string }
	var causes grouping[cause, DownAPIServer]
	for _, plane := range s.DownAPIServers {
		n := s.node(plane.Host)
		switch unit := n.Facts.KubeletUnit; {
		case s.Cluster.Traits.EmbeddedControlPlane && !n.Facts.Kubelet.Active:
			causes.add(cause{unit + " has not started", "Start it, and fix what its journal names.", "systemctl start --no-block " + unit}, plane)
		case s.Cluster.Traits.EmbeddedControlPlane && !takenByService(plane, n.Address):
			causes.add(cause{"it does not answer, or is not ready", "Fix what the journal of " + unit + " names.", ""}, plane)
		case !s.Cluster.Traits.EmbeddedRuntime && !n.Facts.Containerd.Active && n.Facts.Containerd.Exists:
			causes.add(cause{"containerd does not run", "Start it, and read its journal if it stops again.", "systemctl start containerd"}, plane)
		case !n.Facts.Kubelet.Active:
			causes.add(cause{"the kubelet does not run", "Start it, and fix what its journal names.", "systemctl start kubelet"}, plane)
		case !plane.HasManifest:
			causes.add(cause{"/etc/kubernetes/manifests/kube-apiserver.yaml is missing",
				"Put it back, or make it again with 'kubeadm init phase control-plane apiserver'.", ""}, plane)
		case takenByService(plane, n.Address):
			causes.add(cause{"a LoadBalancer Service has taken the host's own address",
				"Remove the Service's rules by hand, and while the API answers, delete that Service and move its pool off the hosts' addresses.",
				"iptables-save -t nat | grep -v 'loadbalancer IP' | iptables-restore"}, plane)
		default:
			causes.add(cause{"it does not answer, or is not ready",
				"Fix what the log names, in /etc/kubernetes/manifests. The kubelet then starts the pod again.", ""}, plane)
		}
	}
	for c, planes := range causes.all {
		var hosts []string
		for _, plane := range planes {
			hosts = append(hosts, plane.Host)
		}
		finding := s.onHost(hosts, Error, "api-unreachable", strings.TrimSpace(fmt.Sprintf("The API server on %s is down: %s.\nOn %s: %s\n%s",
			some(hosts, 5), c.says, hosts[0], planes[0].Error, planes[0].Evidence)), c.fix)
		finding.Command = c.command
		for _, host := range hosts {
			finding.stops = append(finding.stops, staticPods(host)...)
		}
		findings = append(findings, finding)
	}
	if len(s.DownAPIServers) < len(s.Cluster.ControlPlanes()) {
		findings = append(findings, endpointDown(s)...)
	}
	return findings
}

// staticPods are the titles of a host's control-plane pods, which fail together.
func staticPods(host string) (titles []string) {
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		titles = append(titles, "Pod kube-system/"+name+"-"+host)
	}
	return titles
}

func takenByService(plane DownAPIServer, address netip.Addr) bool {
	return regexp.MustCompile(`\s` + regexp.QuoteMeta(address.String()) + `[\s/]`).MatchString(plane.ServiceRules)
}

func endpointDown(s Site) Findings {
	hosts := distinct(s.Traffic.NoEndpoint)
	if len(hosts) == 0 {
		return nil
	}
	plane := s.Cluster.ControlPlane
	finding := At(s.File, Error, "api-unreachable", "controlPlane.endpoint",
		fmt.Sprintf("%s cannot connect to the endpoint %s.", some(hosts, 6), plane.Endpoint),
		"Check the balancer or the VIP's holder, and the firewalls on the way.")
	if plane.VIPAddress.IsValid() && len(s.vipHolders()) == 0 {
		finding.Message = fmt.Sprintf("Nobody holds the VIP %s, so nodes and clients cannot reach the API.", plane.VIPAddress)
		finding.Fix = fmt.Sprintf("On a control-plane host, read the log of %s with crictl, and check its pod in /etc/kubernetes/manifests. "+
			"apply puts back one that is missing.", plane.VIP)
	}
	return Findings{finding}
}
