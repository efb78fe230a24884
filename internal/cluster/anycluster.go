package cluster

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/verify"
)

// Outside is a cluster of which only the API is at hand.
type Outside struct {
	API *kube.Client
	// Probe starts pods for a while, from Image or else one that the nodes have.
	Probe bool
	Image string
	Now   time.Time
}

// Doctor is Site.Doctor with no file and no SSH.
func (o Outside) Doctor(ctx context.Context) (Diagnosis, error) {
	site := rules.Site{Input: rules.Input{File: new(spec.File), Now: o.Now}, Cluster: model.New(new(spec.Cluster), spec.Version{}, nil)}
	site.Found = rules.OnCertificate(facts.CertificateOf("the kubeconfig's own certificate", o.API.Certificate()), o.Now)
	live, err := facts.SurveyCluster(ctx, o.API.Reader, parts.RangeFinders())
	if apierrors.IsUnauthorized(err) && !site.Found.HasError() {
		return Diagnosis{}, fmt.Errorf("%s does not accept the kubeconfig's credentials; get a new one", o.API.Server())
	}
	if err != nil {
		site.Found = append(site.Found, rules.OnSilentAPI(o.API.Server(), err, o.Now))
		site.Traffic.Skipped = []facts.Skip{facts.Skipping("the API does not answer", rules.NeedingAPI(false)...)}
		return Diagnosis{rules.OnSite(site), site}, ctx.Err()
	}
	site.Live, site.Objects, site.Cluster = live, live.Objects, modelOf(live)
	live.ReadIngressCertificates(ctx, o.API)
	etcd := live.AskEtcd(ctx, o.API)
	live.SetEtcd(etcd)
	site.EtcdStatus = etcd.Status
	logs, _ := facts.ReadLogs(ctx, o.API.Reader, live.Component("etcd")) // a dead member has none
	live.Evidence = append(live.Evidence, logs...)
	site.Traffic = o.askKubelets(ctx, live, site.Cluster)
	if !o.Probe {
		site.Traffic.Skipped = append(site.Traffic.Skipped, facts.Skipping("no probe pods were started", verify.Sounded...))
		return Diagnosis{rules.OnSite(site), site}, ctx.Err()
	}
	views, err := verify.Sound(ctx, verify.Target{API: o.API, Image: o.Image}, live.Nodes(), &site.Traffic)
	for i, n := range site.Cluster.Nodes {
		if view, seen := views[n.Name]; seen {
			site.Cluster.Nodes[i].Facts.SeeFromPod(view)
		}
	}
	return Diagnosis{rules.OnSite(site), site}, err
}

// modelOf is what a file for the cluster would say.
func modelOf(live *facts.Cluster) *model.Cluster {
	file := &spec.Cluster{ControlPlane: spec.ControlPlane{Endpoint: live.Endpoint}, Network: spec.Network{PodCIDR: live.PodCIDR, ServiceCIDR: live.ServiceCIDR}}
	for _, node := range live.Nodes() {
		entry := state.EntryOf(node)
		file.Hosts = append(file.Hosts, spec.Host{Name: entry.Name, Address: entry.Address, Role: entry.Role})
	}
	cluster := model.New(file, live.Version, make([]facts.Host, len(file.Hosts)))
	for i := range cluster.Nodes {
		cluster.Nodes[i].Joined = true
	}
	return cluster
}

// askKubelets goes through the API server, so it also finds a kubelet's port that is closed to it.
func (o Outside) askKubelets(ctx context.Context, live *facts.Cluster, cluster *model.Cluster) (traffic facts.Traffic) {
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(64)
	for i, node := range live.Nodes() {
		n := &cluster.Nodes[i]
		// Unless its settings say otherwise, swap on a running node is taken to be meant.
		n.Facts.KubeletAllowsSwap = true
		if ready, _ := kube.NodeReady(node); !ready || kube.IsWindows(node) {
			continue
		}
		group.Go(func() error {
			err := n.Facts.AskKubelet(ctx, o.API.Reader, n.Name)
			mu.Lock()
			defer mu.Unlock()
			if err != nil && kube.IsCutOff(err) {
				port := model.TCP(int(node.Status.DaemonEndpoints.KubeletEndpoint.Port), "the kubelet", model.Everyone, model.ControlPlane)
				traffic.Blocked = append(traffic.Blocked, facts.Blocked{Pair: facts.Pair{From: "the API server", To: n.Name}, Port: port.String()})
			} else if err != nil {
				traffic.Skipped = append(traffic.Skipped, facts.Skipping("kubelets could not be asked: "+facts.WhyNot(err), "port-blocked", "swap-enabled"))
			}
			return nil
		})
	}
	_ = group.Wait() // nothing in it fails
	return traffic
}
