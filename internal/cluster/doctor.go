package cluster

import (
	"context"
	"net/netip"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Diagnosis is a report, and what it was made from.
type Diagnosis struct {
	rules.Report
	Site rules.Site `json:"-"`
}

// Doctor names the root causes of what is wrong with the hosts and the cluster, whoever built it. It changes nothing.
// Of the request it uses Manifests, Now and Probe. onFiles is what validate found.
func (s *Site) Doctor(ctx context.Context, request Request, onFiles ...rules.Finding) (Diagnosis, error) {
	cluster, err := desired.Model(s.now, s.file, s.file.Kubernetes.Version)
	if err != nil {
		return Diagnosis{}, err
	}
	site := rules.Site{Input: rules.Input{File: s.file, Objects: request.Objects, Now: request.Now}, Cluster: cluster, Found: s.now.UnreachableNodes(s.file)}
	site.Managed, site.OutsideEtcd = s.now.IsManaged(), s.now.Outline.OutsideEtcd
	filePools := site.Layer2Pools()
	planes := s.now.Hosts.Where((*state.Host).IsControlPlane).Where((*state.Host).IsNode)
	var surveyErr error
	live := sync.OnceValue(func() (live *facts.Cluster) {
		if site.DownAPIServers = s.hosts.DownAPIServers(ctx, planes); s.hosts.API() != nil {
			live, surveyErr = facts.SurveyCluster(ctx, s.hosts.API(), parts.RangeFinders())
		}
		return live
	})
	unlisted := func(live *facts.Cluster) []netip.Addr { return withNodes(s.now, live).UnlistedAddresses() }
	var traffic facts.Traffic
	var etcd facts.Etcd
	var statuses map[string]facts.EtcdStatus
	var statusErr error
	together(func() { statuses, statusErr = s.hosts.EtcdStatus(ctx, s.now) }, func() {
		if live := live(); live != nil {
			_, api := s.hosts.APIServer()
			etcd = live.AskEtcd(ctx, api, doubted(site)...)
		}
	}, func() {
		if traffic.Skipped = []facts.Skip{facts.Skipping("no probes were sent", probedRules...)}; request.Probe {
			traffic = sendProbes(ctx, probe.Start(ctx, cluster, s.hosts.Connections(s.now.Hosts)), filePools, live, unlisted)
		}
	})
	if site.Traffic = traffic; surveyErr != nil {
		return Diagnosis{}, surveyErr
	}
	if site.EtcdStatus = statuses; len(statuses) == 0 {
		site.EtcdStatus = etcd.Status
	}
	if len(site.EtcdStatus) == 0 && statusErr != nil {
		site.Traffic.Skipped = append(site.Traffic.Skipped, facts.Skipping("no member of etcd answers", "etcd-alarm"))
	}
	if site.Live = live(); site.Live != nil {
		if site.Gaps, err = s.findGaps(ctx, site.Live, request.Objects); err != nil {
			site.Traffic.Skipped = append(site.Traffic.Skipped, facts.Skipping(facts.WhyNot(err), "object-missing"))
		}
		site.Live.SetEtcd(etcd)
		site.Live.ReadIngressCertificates(ctx, s.hosts.API())
		site.Objects, cluster.Version, cluster.Unlisted = site.Live.Objects, site.Live.Version, unlisted(site.Live)
	} else if len(planes) == 0 {
		site.Traffic.Skipped = append(site.Traffic.Skipped, facts.Skipping("no control-plane host that answers holds a cluster", rules.NeedingAPI(true)...))
	} else {
		site.Traffic.Skipped = append(site.Traffic.Skipped, facts.Skipping("the API is down", rules.NeedingAPI(true)...))
	}
	return Diagnosis{rules.OnSiteAndFiles(site, onFiles), site}, ctx.Err()
}

func withNodes(now state.Cluster, live *facts.Cluster) state.Cluster {
	now.Nodes = state.Known(nodesByName(live))
	return now
}

func nodesByName(live *facts.Cluster) map[string]*corev1.Node {
	nodes := map[string]*corev1.Node{}
	for _, node := range live.Nodes() {
		nodes[node.Name] = node
	}
	return nodes
}

// doubted are the hosts that are in maintenance or do not answer, or whose own API server does not.
func doubted(site rules.Site) (names []string) {
	for _, host := range site.Hosts {
		if host.Maintenance {
			names = append(names, host.Name)
		}
	}
	for _, plane := range site.DownAPIServers {
		names = append(names, plane.Host)
	}
	for _, finding := range site.Found {
		names = append(names, finding.Hosts...)
	}
	return names
}

var probedRules = []string{"vip-conflict", "pool-address-in-use", "port-blocked", "mtu-mismatch", "overlay-broken", "dns-broken", "slow-etcd-disk"}

// sendProbes starts with what needs no API, while that is being read.
func sendProbes(ctx context.Context, round *probe.Round, filePools []spec.Range, live func() *facts.Cluster,
	unlisted func(*facts.Cluster) []netip.Addr) facts.Traffic {
	inside := sync.OnceValue(func() probe.Inside { return insideOf(live()) })
	together(func() { round.Shared(ctx, filePools) }, func() { round.Paths(ctx, inside) }, func() { round.Disks(ctx) },
		func() { round.Services(ctx, inside()) }, func() {
			if live := live(); live != nil {
				pools := rules.Input{File: new(spec.File), Objects: live.Objects, Live: live}.Layer2Pools()
				if pools = slices.DeleteFunc(pools, func(pool spec.Range) bool { return slices.Contains(filePools, pool) }); len(pools) > 0 {
					round.Shared(ctx, pools)
				}
				round.ARP(ctx, unlisted(live), netip.Addr{})
			}
		})
	return round.End()
}

func insideOf(live *facts.Cluster) (inside probe.Inside) {
	if live == nil {
		return inside
	}
	// A policy may rightly keep a pod from answering.
	guarded := map[string]bool{}
	for _, policy := range facts.Typed[*networkingv1.NetworkPolicy](live.Objects) {
		guarded[policy.Namespace] = true
	}
	if service := rules.DNSService(live); service != nil && !guarded[service.Namespace] {
		inside.DNS, _ = netip.ParseAddr(service.Spec.ClusterIP) // a headless one is left untried
	}
	inside.Pods = map[string]netip.Addr{}
	for _, pod := range live.Pods() {
		address, err := netip.ParseAddr(pod.Status.PodIP)
		if err == nil && address.Is4() && !pod.Spec.HostNetwork && kube.PodReady(pod) && !guarded[pod.Namespace] {
			inside.Pods[pod.Spec.NodeName] = address
		}
	}
	return inside
}
