package rules

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// managedSite is liveSite as doctor sees it with a file.
func managedSite() Site {
	s := liveSite(4, 2)
	s.Managed, s.Cluster.Network.CNI, s.EtcdStatus = true, spec.CNIFlannel, map[string]facts.EtcdStatus{}
	for i := range s.Cluster.Nodes {
		n := &s.Cluster.Nodes[i]
		if n.Joined = true; i < 3 {
			s.EtcdStatus[n.Name] = facts.EtcdStatus{Member: uint64(10 + i), Revision: 42}
			s.Live.Etcd = append(s.Live.Etcd, facts.EtcdMember{ID: uint64(10 + i), Name: n.Name, Peer: n.Address.String(), Healthy: true})
		}
	}
	return s
}

func (s *Site) raise(alarms ...facts.Alarm) {
	for name, status := range s.EtcdStatus {
		status.Alarms = alarms
		s.EtcdStatus[name] = status
	}
}

func (s *Site) drop(gone func(manifest.Object) bool) {
	s.Live.Objects = slices.DeleteFunc(s.Live.Objects, gone)
	s.Objects = s.Live.Objects
}

// powerOff is what the cluster shows of a control-plane host a minute later.
func (s *Site) powerOff(index int) {
	name := s.Cluster.Nodes[index].Name
	s.Cluster.Nodes[index].Facts, s.Cluster.Nodes[index].Joined, s.Live.Etcd[index].Healthy = facts.Host{}, false, false
	s.Live.Nodes()[index].Status.Conditions[0].Status = corev1.ConditionUnknown
	for _, pod := range s.Live.Pods() {
		if pod.Spec.NodeName == name {
			pod.Status.Conditions = nil
		}
	}
}

func TestWhatKeepsAClusterFromWorkingFailsStatusAndDoctor(t *testing.T) {
	if findings := slices.Concat(OnHealth(managedSite()), OnSite(managedSite()).Findings); len(findings) > 0 {
		t.Fatalf("a healthy cluster gives %+v", findings)
	}
	says := func(text string) func(*Site) {
		return func(s *Site) {
			pod := lastPod(s)
			pod.Status = corev1.PodStatus{Phase: corev1.PodPending}
			s.Live.Evidence = []facts.Evidence{{Node: pod.Spec.NodeName, Pod: pod, Text: `failed to setup network for sandbox "1f": ` + text}}
		}
	}
	noSpace := facts.Alarm{Kind: facts.NoSpace, Member: 10}
	for want, plant := range map[string]func(*Site){
		"error etcd-alarm: Run 'slipway apply', which compacts":                    func(s *Site) { s.raise(noSpace) },
		"error etcd-alarm: etcdctl compaction --physical --command-timeout=15m 42": func(s *Site) { s.raise(noSpace); s.OutsideEtcd = true },
		"error etcd-alarm: etcdctl member remove b &&": func(s *Site) {
			s.raise(noSpace, facts.Alarm{Kind: facts.Corrupt, Member: 11})
		},
		"error etcd-alarm: 'slipway restore'": func(s *Site) { s.raise(facts.Alarm{Kind: facts.Corrupt}) },
		"error object-missing: Of the chart shop, the cluster lacks Service a/b": func(s *Site) {
			s.Gaps = []Gap{{Part: "the chart shop", Objects: []string{"Service a/b"}}}
		},
		"error cni-missing: lacks DaemonSet kube-flannel/kube-flannel-ds": func(s *Site) {
			s.Gaps = []Gap{{Part: "flannel", Objects: []string{"DaemonSet kube-flannel/kube-flannel-ds"}, NoPodNetwork: true}}
			s.Traffic.Overlay = []facts.Pair{{From: "n0", To: "n3"}}
			says("open /run/flannel/subnet.env: no such file or directory")(s)
		},
		"error node-missing: The Node of n3 has been deleted. Run 'slipway apply'": func(s *Site) {
			s.drop(func(o manifest.Object) bool { return o.GetKind() == "Node" && o.GetName() == "n3" })
		},
		"error node-missing: n1 has been reset": func(s *Site) { s.Cluster.Nodes[1].Joined, s.Live.Etcd[1].Healthy = false, false },
		"error pod-range-stale: Its cni0 still has 10.0.9.1/24, so new pods there get no network. Run 'slipway apply'": func(s *Site) {
			own := &s.Cluster.Nodes[3].Facts
			own.Addresses = append(own.Addresses, facts.Address{Interface: "cni0", Prefix: netip.MustParsePrefix("10.0.9.1/24")})
		},
		"error pod-range-stale: flannel has not announced": func(s *Site) {
			for i, address := range map[int]string{2: "10.0.2.0/32", 3: "10.0.3.0/32"} {
				own := &s.Cluster.Nodes[i].Facts
				own.Addresses = append(own.Addresses, facts.Address{Interface: "flannel.1", Prefix: netip.MustParsePrefix(address)})
			}
			s.Live.Nodes()[2].Annotations = map[string]string{"flannel.alpha.coreos.com/kube-subnet-manager": "true"}
		},
		"error pod-range-stale: another range than the node's 10.0.3.1/24": says(`failed to set bridge addr: ` +
			`"cni0" already has an IP address different from 10.0.3.1/24`),
		"error pod-network-failing: no IP addresses available": says("no IP addresses available in range set"),
		"error controller-down: No kube-scheduler runs": func(s *Site) {
			s.drop(func(o manifest.Object) bool { return strings.HasPrefix(o.GetName(), "kube-scheduler-") })
		},
		"error object-missing: kubeadm upgrade node phase addon kube-proxy": func(s *Site) {
			s.Cluster.Nodes[0].Role = spec.RoleControlPlane
			s.put("ConfigMap", &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "kube-proxy"}})
		},
		"error node-cordoned: n3 takes no pods": func(s *Site) {
			node := s.Live.Nodes()[3]
			node.Spec.Unschedulable, node.Annotations = true, map[string]string{kube.Cordoned: "true"}
		},
		"error host-unreachable: node-not-ready: n2": func(s *Site) {
			s.powerOff(2)
			s.Found = Findings{s.onHost([]string{"n2"}, Error, "host-unreachable", "n2 does not answer.", "Start it.")}
		},
	} {
		s := managedSite()
		plant(&s)
		expectOnly(t, OnSite(s).Findings, want)
		expectOnly(t, OnHealth(s), want)
	}
}

func TestAHostInMaintenanceIsNoFault(t *testing.T) {
	s := managedSite()
	s.powerOff(2)
	s.Cluster.Nodes[2].Maintenance = true
	expectOnly(t, OnSite(s).Findings, "info etcd-member-dead: in maintenance")
	if findings := OnHealth(s); len(findings) > 0 {
		t.Errorf("status finds %+v", findings)
	}
}

func TestOnlyAMemberWithNoDataIsGivenUp(t *testing.T) {
	for _, hasData := range []bool{true, false} {
		s := managedSite()
		s.Cluster.Nodes[1].Facts.Kubelet.Active = true
		s.Live.Etcd[1].Healthy, s.DownAPIServers = false, []DownAPIServer{{Host: "n1", HasManifest: true, Stacked: hasData}}
		findings := OnSite(s).Findings
		expectOnly(t, findings, "error etcd-member-dead: n1")
		fix := fmt.Sprint(findings)
		if givenUp := strings.Contains(fix, "wipe") || strings.Contains(fix, "reset") || strings.Contains(fix, "remove"); givenUp == hasData {
			t.Errorf("with data %t: %s", hasData, fix)
		}
	}
}

func TestAStalePodRangeIsNoFirewallBeforeAPlan(t *testing.T) {
	for block, blamed := range map[string]bool{"10.0.3.0/24": true, "10.0.9.0/24": false} {
		s := managedSite()
		node, own := s.Live.Nodes()[3], &s.Cluster.Nodes[3].Facts
		node.Spec.PodCIDR, node.Annotations = block, map[string]string{"flannel.alpha.coreos.com/kube-subnet-manager": "true"}
		own.Addresses = append(own.Addresses, facts.Address{Interface: "cni0", Prefix: netip.MustParsePrefix("10.0.3.1/24")})
		tunnel := model.Port{Protocol: "udp", Number: 8472, Tunnel: true}
		s.Cluster.Ports, s.Traffic.Blocked = []model.Port{tunnel}, []facts.Blocked{{Pair: facts.Pair{From: "n0", To: "n3"}, Port: tunnel.String()}}
		s.KnownNodes, s.Live, s.Applying = map[string]*corev1.Node{"n0": s.Live.Nodes()[0], "n3": node}, nil, true
		if findings := OnSite(s).Findings; findings.HasError() != blamed {
			t.Errorf("with the range %s: %+v", block, findings)
		}
	}
}
