package rules

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/model/modeltest"
)

var today = time.Date(2026, time.December, 1, 0, 0, 0, 0, time.UTC)

// healthySite has four hosts that have joined, seen over SSH.
func healthySite(t testing.TB) Site {
	file, cluster := modeltest.New(t, "loadBalancer: {pools: [{name: lan, addresses: [10.0.0.100-10.0.0.109]}]}")
	cluster.Modules, cluster.Ports = []string{"overlay", "br_netfilter", "vxlan"},
		[]model.Port{model.TCP(6443, "the API server", model.ControlPlane, model.Everyone)}
	for i := range cluster.Nodes {
		cluster.Nodes[i].Joined, cluster.Nodes[i].Facts.Kubelet.Active, cluster.Nodes[i].Facts.LastSnapshot = true, true, today
	}
	return Site{Input: Input{File: file, Now: today}, Cluster: cluster}
}

// expectOnly takes "severity rule: text that the finding has".
func expectOnly(t *testing.T, findings Findings, want string) {
	t.Helper()
	head, says, _ := strings.Cut(want, ": ")
	if len(findings) != 1 || fmt.Sprint(findings[0].Severity, " ", findings[0].Rule) != head || !strings.Contains(fmt.Sprint(findings[0]), says) {
		t.Errorf("want only %s\ngot %+v", want, findings)
	} else if _, listed := Lookup(findings[0].Rule); !listed || findings[0].Fix == "" {
		t.Errorf("%s is not in the catalog, or has no fix", findings[0].Rule)
	}
}

// These are the faults that a lab host cannot have, and the edges of those that it can.
func TestHostRules(t *testing.T) {
	if findings := OnSite(healthySite(t)).Findings; len(findings) > 0 {
		t.Fatalf("healthy hosts give %v", findings)
	}
	expiring := func(days int) []facts.Certificate {
		return []facts.Certificate{{Path: "/etc/kubernetes/admin.conf", NotAfter: today.AddDate(0, 0, days)}, {Path: "/token.conf"}}
	}
	blank := func(n *model.Node) { n.Blank, n.Joined = true, false }
	for want, plant := range map[string]func(s *Site, cp2 *model.Node){
		"error os-unsupported: Alpine": func(_ *Site, n *model.Node) {
			n.Facts = facts.Host{Sight: facts.OverSSH, System: "Alpine", Machine: "x86_64"}
		},
		"error os-unsupported: armv7l":            func(_ *Site, n *model.Node) { n.Facts.Machine = "armv7l" },
		"error os-unsupported: too old":           func(_ *Site, n *model.Node) { n.Facts.Release = facts.Release{ID: "ubuntu", Version: "20.04"} },
		"error resources-low: 1 core":             func(_ *Site, n *model.Node) { n.Facts.Cores = 1 },
		"error resources-low: 1024 MiB":           func(_ *Site, n *model.Node) { n.Facts.MemoryBytes = 1 << 30 },
		"error resources-low: 10 of its 1000":     func(_ *Site, n *model.Node) { n.Facts.Disks[0].Inodes, n.Facts.Disks[0].FreeInodes = 1000, 10 },
		"error cgroup-v1: 1.36.4":                 func(_ *Site, n *model.Node) { n.Facts.CgroupV2 = false },
		"error swap-enabled: /dev/zram0":          func(_ *Site, n *model.Node) { n.Facts.Swap = []string{"/dev/zram0"} },
		"warning swap-enabled: /dev/sda2":         func(s *Site, n *model.Node) { n.Facts.Swap, s.Applying = []string{"/dev/sda2"}, true },
		"info swap-enabled: /dev/sda3":            func(_ *Site, n *model.Node) { blank(n); n.Facts.Swap = []string{"/dev/sda3"} },
		"warning swap-enabled: the unit a.swap":   func(_ *Site, n *model.Node) { n.Facts.SwapAtBoot = []string{"the unit a.swap"} },
		"error kernel-feature-missing: Raspberry": func(_ *Site, n *model.Node) { n.Facts.Features = map[string]facts.Feature{"memory": facts.Missing} },
		"error kernel-feature-missing: lacks vxlan": func(_ *Site, n *model.Node) {
			n.Facts.Features = map[string]facts.Feature{"vxlan": facts.Missing, "ip_vs": facts.Missing}
		},
		"info kernel-feature-missing: kernel-modules-extra-$(uname -r)": func(_ *Site, n *model.Node) {
			blank(n)
			n.Facts.Release, n.Facts.Features = facts.Release{ID: "rhel", Version: "10.0"}, map[string]facts.Feature{"br_netfilter": facts.Missing}
		},
		"error runtime-misconfigured: names the configuration /srv/own.toml": func(_ *Site, n *model.Node) {
			n.Facts.RuntimeUnit = facts.RuntimeUnit{Foreign: true, Flags: "--log-level warn --config=/srv/own.toml"}
		},
		"info kernel-feature-missing: modprobe": func(_ *Site, n *model.Node) {
			blank(n)
			n.Facts.Features = map[string]facts.Feature{"overlay": facts.Loadable}
		},
		"warning forwarding-off: after a reboot":   func(_ *Site, n *model.Node) { n.Facts.OffAtBoot = facts.Switches },
		"error runtime-misconfigured: is cgroupfs": func(_ *Site, n *model.Node) { n.Facts.HasRuntimeConfig = true },
		"warning networkmanager-interferes: cni0":  func(_ *Site, n *model.Node) { n.Facts.ManagedByNM = true },
		"warning cert-expiring: 2026-12-31":        func(_ *Site, n *model.Node) { n.Facts.Certificates = expiring(30) },
		"error cert-expiring: admin.conf":          func(_ *Site, n *model.Node) { n.Facts.Certificates = expiring(-1) },
		"error vip-off-subnet: 10.0.0.12/30":       func(_ *Site, n *model.Node) { n.Facts.Addresses[0].Prefix = netip.PrefixFrom(n.Address, 30) },
		"error cloned-identity: product UUID of cp1": func(s *Site, n *model.Node) {
			s.Cluster.Nodes[0].Facts.ProductUUID, n.Facts.ProductUUID = "same", "same"
		},
		"error cloned-identity: MAC address of cp1": func(s *Site, n *model.Node) { n.Facts.Links = s.Cluster.Nodes[0].Facts.Links },
		"error duplicate-host: cp1 and cp2": func(s *Site, n *model.Node) {
			first := &s.Cluster.Nodes[0].Facts
			first.Addresses = append(first.Addresses, n.Facts.Addresses...)
			n.Facts = *first
		},
		"error clock-skew: cp2 is 10m0s behind": func(s *Site, _ *model.Node) {
			s.Traffic.Clocks = map[string]time.Duration{"cp1": time.Second, "cp2": -10 * time.Minute, "cp3": 0}
		},
		"error clock-skew: runs Slipway is 1h0m0s ahead": func(s *Site, _ *model.Node) {
			s.Traffic.Clocks = map[string]time.Duration{"cp1": -time.Hour, "cp2": -time.Hour, "cp3": -time.Hour}
		},
		"warning slow-etcd-disk: 25ms": func(s *Site, _ *model.Node) {
			s.Traffic.Fsync = map[string]time.Duration{"cp1": time.Millisecond, "cp2": 25 * time.Millisecond}
		},
		"error vip-conflict: cp1, cp2 all hold": func(s *Site, _ *model.Node) {
			for i := range 2 {
				found := &s.Cluster.Nodes[i].Facts
				found.Addresses = append(found.Addresses, facts.Address{Interface: "eth0", Prefix: netip.MustParsePrefix("10.0.0.10/32")})
			}
		},
		"info port-blocked: Open ufw": func(s *Site, n *model.Node) {
			blank(n)
			n.Facts.Firewall.Name, s.Traffic.Blocked = "ufw", []facts.Blocked{{Pair: facts.Pair{From: "cp1", To: "cp2"}, Port: "TCP port 6443"}}
		},
		"error api-unreachable: has taken the host's own address": func(s *Site, _ *model.Node) {
			s.DownAPIServers = []DownAPIServer{
				{Host: "cp2", HasManifest: true, ServiceRules: `-A KUBE-SERVICES -d 10.0.0.12/32 -p tcp -m comment --comment "a/b loadbalancer IP"`},
			}
		},
		"error etcd-member-dead: lost its quorum": func(s *Site, _ *model.Node) {
			s.DownAPIServers = []DownAPIServer{
				{Host: "cp1", HasManifest: true}, {Host: "cp2", HasManifest: true, Stacked: true}, {Host: "cp3", HasManifest: true, Stacked: true},
			}
		},
		"error swap-enabled: api-unreachable: The API server on cp2 is down: the kubelet does not run": func(s *Site, n *model.Node) {
			n.Facts.Swap, n.Facts.Kubelet.Active, s.DownAPIServers = []string{"/swap"}, false, []DownAPIServer{{Host: "cp2", Stacked: true}}
		},
		"info cgroup-v1: (waived)": func(s *Site, n *model.Node) { n.Facts.CgroupV2, s.Waive = false, []string{"cgroup-v1"} },
	} {
		s := healthySite(t)
		plant(&s, &s.Cluster.Nodes[1])
		expectOnly(t, OnSite(s).Findings, want)
	}
}

func TestOnlySlipwaysClusterLacksItsSnapshots(t *testing.T) {
	s := healthySite(t)
	s.Cluster.Nodes[1].Facts.LastSnapshot = time.Time{}
	if findings := OnSite(s).Findings; len(findings) > 0 {
		t.Errorf("another tool's cluster gives %v", findings)
	}
	s.Managed = true
	expectOnly(t, OnSite(s).Findings, "warning snapshot-stale: On cp2, no snapshots")
}

func TestTheClustersOwnAnswersAreNoConflict(t *testing.T) {
	s := healthySite(t)
	// cp3 does not answer on SSH, so its card is known only from ARP.
	s.Cluster.Nodes[2].Facts = facts.Host{}
	s.Traffic.Answers = map[netip.Addr][]string{
		netip.MustParseAddr("10.0.0.13"): {"cp3's"},
		netip.MustParseAddr("10.0.0.10"): {"cp3's"}, netip.MustParseAddr("10.0.0.100"): {s.Cluster.Nodes[3].Facts.Links[0].MAC},
	}
	s.Cluster.Nodes[0].Facts.Routes = []facts.Route{
		{To: netip.MustParsePrefix("10.244.3.0/24"), Gateway: netip.MustParseAddr("10.0.0.21"), Interface: "eth0"}, {To: netip.MustParsePrefix("0.0.0.0/1")},
	}
	if report := OnSite(s); len(report.Findings) > 0 || !strings.Contains(fmt.Sprint(report.Skipped), "nothing was seen of cp3") {
		t.Errorf("got %+v", report)
	}
}

func TestCatalogPutsCausesFirst(t *testing.T) {
	for i, rule := range Catalog {
		for _, effect := range rule.Causes {
			if rank, listed := ranks[effect]; !listed || rank <= i {
				t.Errorf("%s can cause %s, which does not stand after it", rule.Name, effect)
			}
		}
	}
}

func TestSwapThatTheFileKeepsIsNoFault(t *testing.T) {
	s := healthySite(t)
	s.Cluster.Kubernetes.Patches.Kubelet, s.Applying, s.Cluster.Nodes[1].Facts.Swap = "failSwapOn: false", true, []string{"/dev/sda2"}
	if findings := OnSite(s).Findings; len(findings) > 0 {
		t.Errorf("got %v", findings)
	}
}
