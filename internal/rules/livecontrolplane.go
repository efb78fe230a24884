package rules

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
)

func controlPlaneShape(s Site) Findings {
	servers := s.Live.Component("kube-apiserver")
	findings := slices.Concat(evenMembers(place{subject: "etcd"}, cmp.Or(len(s.Live.Etcd), len(s.Live.Component("etcd")))),
		runningVersion(place{subject: "the API server"}, s.Live.Version, s.Now))
	for _, pod := range servers {
		if len(servers) > 1 && !s.Live.LocalProxy && facts.Flag(pod, "advertise-address") == s.Live.Endpoint.Host && s.Live.Endpoint.Host != "" {
			findings = append(findings, place{subject: "the API's endpoint"}.finding(Error, "endpoint-required",
				fmt.Sprintf("There are %d API servers, and the endpoint %s is the own address of %s, so the cluster fails with that host.",
					len(servers), s.Live.Endpoint.Host, pod.Spec.NodeName),
				"Put a VIP or a balancer in front. "+
					"Add it to the certificates, then to kubeadm-config, cluster-info, kube-proxy's ConfigMap and each kubelet.conf."))
		}
	}
	return findings
}

func controlPlaneAddresses(s Site) (findings Findings) {
	nodes := map[string]*corev1.Node{}
	for _, node := range s.Live.Nodes() {
		nodes[node.Name] = node
	}
	for _, pod := range s.Live.Component("kube-apiserver") {
		if node := nodes[pod.Spec.NodeName]; node != nil {
			findings = slices.Concat(findings, s.addressIsVIP(node, facts.Flag(pod, "advertise-address")), s.podProxy(pod))
		}
	}
	for _, pod := range s.Live.Component("etcd") {
		peer, err := url.Parse(facts.Flag(pod, "listen-peer-urls"))
		node := nodes[pod.Spec.NodeName]
		// On a host with several networks, a working etcd may well use another address.
		if err == nil && node != nil && !kube.PodReady(pod) && !slices.Contains([]string{kube.NodeAddress(node), "0.0.0.0", ""}, peer.Hostname()) {
			findings = append(findings, s.onHost([]string{node.Name}, Warning, "address-from-dhcp",
				fmt.Sprintf("etcd on %s is set up for %s, and the node now has %s.", node.Name, peer.Hostname(), kube.NodeAddress(node)),
				"Give the host its old address back, for good."))
		}
	}
	return findings
}

// addressIsVIP takes the address that a node's API server advertises for the node's real one.
func (s Site) addressIsVIP(node *corev1.Node, own string) Findings {
	vip := cmp.Or(s.Cluster.ControlPlane.VIPAddress, s.Live.Endpoint.Address())
	if !vip.IsValid() || own == "" || own == vip.String() {
		return nil
	}
	report := func(who, fix string) Findings {
		return Findings{s.onHost([]string{node.Name}, Error, "node-address-is-vip", fmt.Sprintf("On %s, %s took the VIP %s for the node's address, "+
			"which is %s. Its traffic goes astray when the VIP moves.", node.Name, who, vip, own), fix)}
	}
	if kube.NodeAddress(node) == vip.String() {
		return report("the kubelet", "Start the kubelet with --node-ip="+own+".")
	}
	for key, value := range node.Annotations {
		if address, _, _ := strings.Cut(value, "/"); address == vip.String() &&
			(strings.HasSuffix(key, "/public-ip") || strings.HasSuffix(key, "/IPv4Address")) {
			return report("the pod network", "Pin the pod network to the node's own address, and restart its pod there.")
		}
	}
	return nil
}

// podProxy finds the proxy that kubeadm copies from its environment into the control plane.
func (s Site) podProxy(pod *corev1.Pod) Findings {
	proxied, exceptions := false, ""
	for _, variable := range pod.Spec.Containers[0].Env {
		switch strings.ToLower(variable.Name) {
		case "http_proxy", "https_proxy":
			proxied = proxied || variable.Value != ""
		case "no_proxy":
			exceptions += "," + variable.Value
		}
	}
	if !proxied {
		return nil
	}
	gaps := slices.DeleteFunc(s.Cluster.ProxyGaps(facts.NoProxyList(exceptions)), func(gap string) bool { return gap == "localhost" || gap == "127.0.0.1" })
	if len(gaps) == 0 {
		return nil
	}
	return Findings{s.onHost([]string{pod.Spec.NodeName}, Warning, "proxy-exceptions",
		fmt.Sprintf("The API server on %s has a proxy, and no exception for %s, so logs and webhooks may fail.", pod.Spec.NodeName, some(gaps, 8)),
		"Add those to NO_PROXY in /etc/kubernetes/manifests/kube-apiserver.yaml, or remove the proxy there.")}
}

func controlPlanePods(s Site) (findings Findings) {
	reporting := s.Live.ReportingNodes()
	down := func(component string) (hosts []string) {
		for _, pod := range s.Live.Component(component) {
			if !kube.PodReady(pod) || !reporting[pod.Spec.NodeName] {
				hosts = append(hosts, pod.Spec.NodeName)
			}
		}
		return hosts
	}
	members := s.Live.Etcd
	// With a file, what the hosts show has been judged.
	if len(members) == 0 && s.Path == "" {
		for _, pod := range s.Live.Component("etcd") {
			members = append(members, facts.EtcdMember{Name: pod.Spec.NodeName, Peer: pod.Status.HostIP,
				Healthy: !slices.Contains(down("etcd"), pod.Spec.NodeName)})
		}
	}
	findings = s.deadMembers(members)
	for _, host := range down("kube-apiserver") {
		if s.Path == "" && reporting[host] {
			finding := s.onHost([]string{host}, Error, "api-unreachable", "The API server on "+host+" is not ready.",
				"Read its log there with crictl, or run doctor with a cluster file.")
			finding.stops = staticPods(host)
			findings = append(findings, finding)
		}
	}
	return findings
}

// deadMemberFix advises giving a member up only on evidence that it will not come back.
func (s Site) deadMemberFix(member facts.EtcdMember) string {
	at := slices.IndexFunc(s.Cluster.Nodes, func(n model.Node) bool { return n.Name == member.Name || n.Address.String() == member.Peer })
	switch {
	case at < 0:
		return "No host here has its name or address. If it is gone for good, remove it with 'etcdctl member remove ID'."
	case s.Managed && slices.ContainsFunc(s.DownAPIServers, func(p DownAPIServer) bool {
		return p.Host == s.Cluster.Nodes[at].Name && p.HasManifest && !p.Stacked
	}):
		return fmt.Sprintf("Its data is gone. Run 'slipway reset %s', then 'slipway apply', which joins it afresh.", s.Cluster.Nodes[at].Name)
	}
	return etcdFix
}

func (s Site) deadMembers(members []facts.EtcdMember) (findings Findings) {
	dead := slices.DeleteFunc(slices.Clone(members), func(m facts.EtcdMember) bool { return m.Healthy })
	spare := len(members) - len(dead) - (len(members)/2 + 1)
	for _, member := range dead {
		name := cmp.Or(member.Name, "that never started")
		finding := s.onHost([]string{cmp.Or(member.Name, member.Peer)}, Error, "etcd-member-dead",
			fmt.Sprintf("The etcd member %s at %s is down. No host can join, and the quorum survives %d more failures.", name, member.Peer, max(0, spare)),
			s.deadMemberFix(member))
		if member.ID != 0 {
			finding.Fix += fmt.Sprintf(" Its ID is %x.", member.ID)
		}
		for _, plane := range s.DownAPIServers {
			if plane.Host == member.Name {
				finding.Message += "\n" + plane.Evidence
			}
		}
		finding.Subject, finding.stops = "etcd member "+cmp.Or(member.Name, member.Peer), staticPods(member.Name)
		findings = append(findings, finding)
	}
	return findings
}
