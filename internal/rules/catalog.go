package rules

import "slices"

// Rule is what 'slipway explain' and the manual say of one kind of fault.
type Rule struct {
	Name string `json:"name"`
	// Seen has F for the file or manifests, H for hosts and L for the live cluster.
	Seen  string `json:"seen"`
	Fault string `json:"fault"`
	Fix   string `json:"fix"`
	// Required is true where a run cannot go on without what the rule asks for, so it cannot be waived.
	Required bool `json:"required,omitempty"`
	// Causes are the rules whose findings are folded under this one's, when both are about the same hosts.
	Causes []string `json:"causes,omitempty"`
}

var (
	podTraffic = []string{"overlay-broken", "dns-broken"}
	noNetwork  = []string{"cni-missing", "node-not-ready", "overlay-broken", "dns-broken"}
	noKubelet  = []string{"node-not-ready", "api-unreachable", "cni-missing", "overlay-broken", "dns-broken"}
)

// Catalog is every rule. A cause stands before what it can cause, and reports follow this order.
var Catalog = []Rule{
	{"unknown-field", "F", "A key that the file or an object does not have, usually a typo.", "Use the nearest real key, which the finding gives.", true, nil},
	{"invalid-value", "F", "A value of the wrong form: no address, a backwards range, an unknown role, a name that is no DNS name.",
		"Correct it as the finding says.", true, nil},
	{"not-supported", "F H", "Something that the file may say, and that this Slipway cannot build or change.",
		"Take it out of the file, or put the earlier value back.", true, nil},
	{"duplicate-host", "F H", "One name or address twice, or two entries that reach one machine.", "Give each machine one entry.", true, nil},
	{"no-control-plane", "F", "No Linux host has the role control-plane.", "Give one, three or five hosts that role.", true, nil},
	{"endpoint-required", "F L", "Several control-plane hosts have no address that outlives any one of them.", "Give the API a VIP or a balancer.", true, nil},
	{"pool-overlaps-host", "F L", "A pool holds a host's address, so a Service can take over the node and its API server.",
		"Move the pool to the free range that the finding gives.", false, noKubelet},
	{"vip-conflict", "F H L", "The VIP is a host's address, is in a pool, or another machine answers ARP for it.",
		"Use a free address, or take it off the other machine.", false, []string{"api-unreachable", "node-not-ready", "dns-broken"}},
	{"pool-overlaps-pool", "F L", "Two pools share addresses. MetalLB then refuses both.", "Give each address to one pool.", false, []string{"pool-exhausted"}},
	{"host-unreachable", "H", "SSH fails: no route, refused, a key rejected, a changed host key or no sudo.",
		"The finding says which. Give a host that is meant to be off 'maintenance: true'.", true,
		[]string{"etcd-member-dead", "node-not-ready", "node-cordoned", "overlay-broken"}},
	{"etcd-alarm", "H L", "etcd is full (NOSPACE) or a member's data differs (CORRUPT), so the cluster takes no write.",
		"apply compacts and defragments a full etcd, and gives it the file's quota. Replace a corrupt member.", true,
		[]string{"api-unreachable", "controller-down"}},
	{"node-missing", "L", "A host of the file is no node: it has not joined, it was reset by hand, or its Node was deleted.", "Run 'slipway apply'.", true,
		append([]string{"leftover-cluster", "port-in-use", "etcd-member-dead", "pod-network-failing"}, noKubelet...)},
	{"leftover-cluster", "H", "Another cluster's files, bridges or CNI state are on a host. Slipway never overwrites them.",
		"Remove them, or reinstall the host.", true, []string{"port-in-use", "cidr-overlap"}},
	{"address-not-on-host", "H", "A host's address in the file is on none of its interfaces.", "Use one of the addresses that the finding lists.", false,
		[]string{"vip-off-subnet", "pool-off-subnet", "port-blocked"}},
	{"cidr-overlap", "F H L", "The pod or service range overlaps the other, a host, the VIP, a pool, a host's route or its name server.",
		"Use the free range that the finding gives. A live cluster cannot change its ranges.", false, podTraffic},
	{"pod-cidr-too-small", "F L", "The pod range has fewer blocks than there are nodes.", "Use a larger range.", false, noNetwork},
	{"vip-off-subnet", "H", "A control-plane host is not on the VIP's segment, so it could not announce it.",
		"Use an address of the subnet that they share, or your own balancer.", false, nil},
	{"pool-off-subnet", "H L", "No node is on a layer-2 pool's segment, so nobody hears its announcements.", "Use addresses of the nodes' subnet.", false, nil},
	{"pool-address-in-use", "H", "A pool holds the gateway, or an address that another machine answers ARP for.",
		"Leave that address out, and keep the pool outside the DHCP range.", false, nil},
	{"bgp-peer-twice", "F", "Calico and MetalLB peer with one router from one address.", "Keep the router in one of them.", false, nil},
	{"os-unsupported", "H", "A release that is too old, another architecture, or no systemd.", "Use " + supportedSystems + ".", false, nil},
	{"windows-unsupported", "F H",
		"Windows as a control-plane host, with k3s or with a pod network that it lacks, or a release other than Server 2022 or 2025.",
		"Make it a worker of a kubeadm cluster with VXLAN, on one of those releases.", false, []string{"windows-feature-missing"}},
	{"windows-feature-missing", "H",
		"Windows lacks the feature Containers, Hyper-V's virtual switch or, for Calico over BGP, Routing and Remote Access, or a reboot is pending.",
		"apply turns them on, reboots the host and goes on.", false, append([]string{"windows-networking-missing"}, noNetwork...)},
	{"cloned-identity", "H", "Two hosts share a machine ID, product UUID or MAC address.", "Give the clone an identity of its own.", false,
		[]string{"port-blocked", "overlay-broken", "dns-broken"}},
	{"clock-skew", "H L", "A clock is more than 30 seconds off, so new certificates and tokens may be refused.", "Synchronise the clocks.", false,
		[]string{"cert-expiring", "api-unreachable", "node-not-ready"}},
	{"cert-expiring", "F H L", "A certificate, also one in a kubeconfig, expires within 30 days (a warning) or has expired (an error).",
		"Run 'slipway certs renew', or renew it with kubeadm and restart the control plane's pods.", false, append([]string{"etcd-member-dead"}, noKubelet...)},
	{"cert-missing-name", "L", "An API server's certificate lacks the endpoint, so clients refuse it.",
		"Make the certificate again, with that name.", false, []string{"api-unreachable"}},
	{"resources-low", "H L", "Too few cores, or too little memory, disk or inodes.", "Add some, or free some.", false, noKubelet},
	{"cgroup-v1", "H", "The kubelet of Kubernetes 1.35 and later refuses cgroup v1.",
		"Boot with cgroup v2. Waiving the rule sets what the kubelet needs instead.", false, noKubelet},
	{"kernel-feature-missing", "H L", "The kernel lacks overlay, br_netfilter, vxlan, ip_vs for IPVS, or the memory cgroup.",
		"apply loads a module that is installed, and on RHEL 10 installs kernel-modules-extra. Otherwise install it.", false,
		append([]string{"forwarding-off"}, noNetwork...)},
	{"runtime-misconfigured", "H L", "containerd has its CRI turned off, as Docker's package does, or its cgroup driver is not the kubelet's.",
		"apply writes the configuration, and keeps the old one.", false, noKubelet},
	{"swap-enabled", "H L", "Swap is on, or returns at boot from fstab, a unit or zram. The kubelet then does not start.",
		"apply turns it off for good, unless the kubelet's patch has failSwapOn: false.", false, noKubelet},
	{"port-in-use", "H", "A process holds a port that the cluster needs.", "Stop the process that the finding names.", false, []string{"port-blocked"}},
	{"port-blocked", "H L", "A firewall drops TCP or UDP between two nodes.",
		"apply opens the cluster's ports in ufw and firewalld. Open any other firewall yourself.", false, podTraffic},
	{"mtu-mismatch", "H L", "Small packets pass between nodes, and large ones are lost.",
		"For a new cluster, apply fits the pod network to the smallest link. Otherwise make the MTUs agree.", false, podTraffic},
	{"resolver-loop", "H L", "Pods inherit a name server on the loopback, so CoreDNS forwards to itself and exits.",
		"apply gives the kubelet a file with the real name servers.", false, []string{"dns-broken"}},
	{"proxy-exceptions", "F H L", "The no-proxy list lacks nodes, the cluster's ranges or .svc.", "apply adds them.", false, nil},
	{"networkmanager-interferes", "H", "NetworkManager may take over the pod network's interfaces.", "apply tells it to leave them alone.", false, nil},
	{"forwarding-off", "H L", "Forwarding or bridge filtering is off, or will be after a reboot.", "apply turns both on for good.", false, podTraffic},
	{"node-address-is-vip", "L", "The kubelet or the pod network took the VIP for the node's own address.",
		"Pin both to the node's real address.", false, podTraffic},
	{"etcd-member-dead", "H L", "An etcd member is down. That blocks joins, and puts the quorum at risk.", "Bring it back, or remove it from etcd.", true,
		[]string{"api-unreachable"}},
	{"quorum-at-risk", "L", "A change would take etcd's quorum away, because a member is down.",
		"Bring that member back, or take its host out of the file, and apply that first.", true, nil},
	{"api-unreachable", "H L", "An API server is down: its pod crashes, nobody holds the VIP, or a Service took a node's address.",
		"The finding gives the cause, and a fix that needs no API.", true, []string{"dns-broken"}},
	{"controller-down", "L", "No scheduler or no controller manager runs, so workloads get no new pods.",
		"Fix what its log names, or put its static pod back.", false, nil},
	{"pod-range-stale", "L", "A Node was deleted and has registered again, and the host's pod network is still set up for the old one.",
		"Run 'slipway apply'. On another cluster, drain the node and reboot it.", false, append([]string{"pod-network-failing"}, noNetwork...)},
	{"cni-range-mismatch", "L", "A node's part of the pod range is outside the pod network's range.",
		"Set the pod network to the cluster's range.", false, noNetwork},
	{"k3s-node-password", "H L", "k3s rejects a reinstalled node, as it knows another password for its name.",
		"apply deletes the old one. Otherwise delete the Secret NAME.node-password.k3s in kube-system.", false, noNetwork},
	{"windows-vxlan", "F L", "With Windows nodes, flannel needs a VNI of 4096 or more and UDP port 4789 on every node.",
		"Leave both out of the file. apply then sets them, also on a live cluster.", false, podTraffic},
	{"windows-calico-affinity", "L", "Calico's strict affinity is off, and Windows cannot route a borrowed address.",
		"apply turns it on. Otherwise set strictAffinity in the IPAMConfig default.", false, podTraffic},
	{"windows-networking-missing", "H L", "A Windows node has joined and has no pod network or kube-proxy, as the usual DaemonSets are for Linux only.",
		"apply installs both.", false, noNetwork},
	{"windows-pod-range", "L", "Pods on Windows have addresses such as 172.x from its default NAT network, not from the pod range.",
		"apply keeps containerd off that network. Otherwise delete its CNI configuration.", false, podTraffic},
	{"cni-missing", "L", "No pod network is installed, or one of its programs is missing. Nodes stay NotReady, or pods do not start.",
		"Install it. On a cluster of Slipway's, run 'slipway apply'.", false,
		[]string{"pod-network-failing", "node-not-ready", "overlay-broken", "dns-broken"}},
	{"pod-network-failing", "L", "The pod network refuses new pods on a node, for a reason that no other rule names.",
		"Fix what its message names.", false, podTraffic},
	{"object-missing", "L", "The cluster lacks an object of an add-on, a pool, a chart or a manifest that the file asks for.", "Run 'slipway apply'.", false,
		[]string{"pool-not-advertised", "pool-exhausted", "ingress-backend-missing", "ingress-class-missing"}},
	{"node-cordoned", "L", "A run of Slipway cordoned a node and has not finished.", "Run 'slipway apply'.", false, nil},
	{"node-not-ready", "L", "A node is not ready, for a reason that no other rule names.", "Read its kubelet's journal.", false, podTraffic},
	{"overlay-broken", "L", "Pods on two nodes cannot talk. With broken VXLAN checksum offload, ping works and TCP does not.",
		"Check routes and firewalls between them, then turn that offload off.", false, []string{"dns-broken"}},
	{"dns-broken", "L", "The cluster's own names do not resolve.", "Fix CoreDNS, or the path to it.", false, nil},
	{"two-load-balancers", "L", "k3s's ServiceLB and MetalLB both give Services their addresses.",
		"apply turns ServiceLB off when the file has pools. Otherwise add servicelb to disable on every server.", false, nil},
	{"strict-arp-off", "L", "In IPVS mode without strict ARP, every node answers for layer-2 pool addresses.",
		"apply sets it on a new cluster. Otherwise set it in kube-proxy's ConfigMap.", false, nil},
	{"pool-not-advertised", "F L", "A pool has no advertisement, or an advertisement names a pool that does not exist.",
		"Add or correct the advertisement.", false, nil},
	{"no-announcer", "L", "Every node is labelled to be left out of load balancers.",
		"apply removes the label where there are no workers. Otherwise remove it yourself.", false, nil},
	{"pool-exhausted", "L", "A LoadBalancer Service gets no address.", "Make a pool larger, or delete a Service.", false, nil},
	{"reference-missing", "F L", "An object needs a Namespace, ConfigMap or Secret that does not exist. From files it is a warning.",
		"Create it, or correct the name.", false, nil},
	{"selector-matches-nothing", "F L", "A Service selects no pod. It is an error when a typo is the only difference, such as port-of for part-of.",
		"Correct the selector.", false, nil},
	{"target-port-unknown", "F L", "A Service targets a port name that no selected container has.", "Use a name that they have, or the number.", false, nil},
	{"ingress-backend-missing", "F L", "An Ingress names a Service or port that does not exist.", "Use the Service's name and its own port.", false, nil},
	{"ingress-class-missing", "L", "An Ingress names a class that does not exist, or none where there is no default.", "Name a class that exists.", false, nil},
	{"ingress-unprotected", "F L", "An Ingress asks for a protection that the ingress controller would not give it.",
		"Use an annotation or a class that is enforced.", true, nil},
	{"ingress-retired", "F", "ingress-nginx was retired in March 2026, and gets no more security fixes.",
		"Use Traefik, which serves the class nginx and its common annotations.", false, nil},
	{"daemonset-without-os", "F L", "A DaemonSet selects no operating system, in a cluster with Windows nodes.", "Add a node selector for Linux.", false, nil},
	{"address-from-dhcp", "H L", "A control-plane host's address is leased, or has changed under etcd.", "Make it static, or reserve it.", false, nil},
	{"iptables-split", "H L", "Both the legacy and the nft back end of iptables hold rules, and each can drop what the other allows.",
		"Move all rules to one.", false, nil},
	{"slow-etcd-disk", "H L", "A synced write takes more than 10 ms, so etcd may lose its leader.", "Give etcd an SSD of its own.", false, nil},
	{"snapshot-stale", "H", "The file asks for snapshots of etcd, and a control-plane host has missed two.",
		"Read the journal of slipway-snapshot.service there.", false, nil},
	{"node-not-in-file", "L", "The cluster has a node that the file does not list, and that Slipway did not join. It is left alone.",
		"Nothing, if that is meant. Once it is down, apply --prune removes it.", false, nil},
	{"even-control-plane", "F L", "2, 4 or 6 etcd members are no safer than one fewer.", "Use an odd number.", false, nil},
	{"workload-not-ready", "L", "Pods are not ready, for a reason that no other rule names.", "Read the pod's events and log.", false, nil},
	{"version-unsupported", "F L", "An unknown release, a downgrade or a skipped minor release is an error. One past its end of life is a warning.",
		"Move one minor release at a time.", false, nil},
}

// Names are the rules', in the catalog's order.
func Names() (names []string) {
	for _, rule := range Catalog {
		names = append(names, rule.Name)
	}
	return names
}

var ranks = func() map[string]int {
	ranks := map[string]int{}
	for i, rule := range Catalog {
		ranks[rule.Name] = i
	}
	return ranks
}()

// Lookup finds a rule by name.
func Lookup(name string) (Rule, bool) {
	if rank, ok := ranks[name]; ok {
		return Catalog[rank], true
	}
	return Rule{}, false
}

func waivable(name string) bool {
	rule, ok := Lookup(name)
	return ok && !rule.Required
}

func causes(cause, effect string) bool {
	rule, _ := Lookup(cause)
	return slices.Contains(rule.Causes, effect)
}
