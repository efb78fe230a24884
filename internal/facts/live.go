package facts

import (
	"cmp"
	"context"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/spec"
)

var liveKinds = []struct{ apiVersion, kind string }{
	{"v1", "Node"}, {"apps/v1", "Deployment"}, {"apps/v1", "DaemonSet"}, {"apps/v1", "StatefulSet"}, {"batch/v1", "CronJob"}, {"v1", "Pod"}, {"v1", "Service"},
	{"networking.k8s.io/v1", "Ingress"}, {"networking.k8s.io/v1", "IngressClass"}, {"networking.k8s.io/v1", "NetworkPolicy"},
	{"v1", "ConfigMap"}, {"v1", "Secret"},
	{"metallb.io/v1beta1", "IPAddressPool"}, {"metallb.io/v1beta1", "L2Advertisement"}, {"metallb.io/v1beta1", "BGPAdvertisement"},
	{"crd.projectcalico.org/v1", "IPAMConfig"},
}

// RangeFinder reads a pod network's range out of its ConfigMap.
type RangeFinder struct {
	ConfigMap, Pods string
	Range           func(*corev1.ConfigMap) NetworkRange
}

// What the API has besides objects, as keys of Unread.
const (
	Events        = "Event"
	Leases        = "Lease"
	Logs          = "pod log"
	EtcdMembers   = "etcd member"
	ProxySettings = "kube-proxy setting"
	ClusterInfo   = "cluster-info setting"
	NetworkRanges = "pod network setting"
	ServedSecrets = "certificate of the ingress"
)

type survey struct {
	Cluster
	api *kube.Reader
	mu  sync.Mutex
}

// SurveyCluster only reads. It fails when the API does not answer; what it may not read is in Unread.
func SurveyCluster(ctx context.Context, api *kube.Reader, finders []RangeFinder) (*Cluster, error) {
	version, served, err := api.Identity(ctx)
	if err != nil {
		return nil, err
	}
	s := &survey{api: api, Cluster: Cluster{Version: version, Clocks: map[string]time.Duration{}, Unread: map[string]string{}}}
	if served != nil {
		s.Served = Describe("the API server's certificate", served)
	}
	lists := make([][]manifest.Object, len(liveKinds))
	var running sync.WaitGroup
	for i, kind := range liveKinds {
		running.Go(func() {
			var err error
			if lists[i], err = api.All(ctx, schema.FromAPIVersionAndKind(kind.apiVersion, kind.kind)); !meta.IsNoMatchError(err) {
				s.unread(kind.kind, err)
			}
		})
	}
	running.Go(func() { s.unread(Leases, s.readClocks(ctx)) })
	running.Go(func() { s.unread(ClusterInfo, s.readEndpoint(ctx)) })
	running.Go(func() { s.unread(ProxySettings, s.readProxy(ctx)) })
	running.Go(func() { s.unread(NetworkRanges, s.readRanges(ctx, finders)) })
	running.Wait()
	for _, list := range lists {
		s.Objects = append(s.Objects, list...)
	}
	s.readFlags()
	s.readEvidence(ctx)
	return &s.Cluster, ctx.Err()
}

func (s *survey) unread(kind string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.Unread[kind] = WhyNot(err)
	}
}

// WhyNot is a short reason for a request that failed.
func WhyNot(err error) string {
	if apierrors.IsForbidden(err) || strings.Contains(err.Error(), "is forbidden") {
		return "this kubeconfig lacks the right"
	}
	return err.Error()
}

// readClocks compares when a kubelet says that it renewed its Lease with when the API server stored that.
func (s *survey) readClocks(ctx context.Context) error {
	var leases coordinationv1.LeaseList
	err := s.api.List(ctx, &leases, client.InNamespace(corev1.NamespaceNodeLease))
	for _, lease := range leases.Items {
		for _, entry := range lease.ManagedFields {
			if entry.Manager == "kubelet" && entry.Time != nil && lease.Spec.RenewTime != nil {
				s.Clocks[lease.Name] = lease.Spec.RenewTime.Sub(entry.Time.Time)
			}
		}
	}
	return err
}

func (s *survey) configMap(ctx context.Context, namespace, name string) (corev1.ConfigMap, error) {
	var found corev1.ConfigMap
	err := s.api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &found)
	return found, err
}

func (s *survey) readEndpoint(ctx context.Context) error {
	info, err := s.configMap(ctx, "kube-public", "cluster-info")
	if err != nil {
		return err
	}
	config, err := clientcmd.Load([]byte(info.Data["kubeconfig"]))
	if err != nil {
		return err
	}
	for _, cluster := range config.Clusters {
		err = s.Endpoint.UnmarshalText([]byte(strings.TrimPrefix(cluster.Server, "https://")))
	}
	return err
}

func (s *survey) readProxy(ctx context.Context) error {
	settings, err := s.configMap(ctx, "kube-system", "kube-proxy")
	var config struct {
		Mode spec.ProxyMode
		IPVS struct{ StrictARP bool }
	}
	if err == nil {
		err = yaml.Unmarshal([]byte(settings.Data["config.conf"]), &config)
	}
	s.ProxyMode, s.StrictARP = config.Mode, config.IPVS.StrictARP
	s.LocalProxy = LoopbackServer(settings.Data["kubeconfig.conf"]) != ""
	return err
}

var loopbackServer = regexp.MustCompile(`(?m)^ *server: "?https://((?:127\.[\d.]+|localhost|\[::1\]):\d+)"?$`)

// LoopbackServer is the host and port of a kubeconfig's server, if that is on the machine that reads it.
func LoopbackServer(kubeconfig string) string {
	if match := loopbackServer.FindStringSubmatch(kubeconfig); match != nil {
		return match[1]
	}
	return ""
}

func (s *survey) readRanges(ctx context.Context, finders []RangeFinder) error {
	for _, finder := range finders {
		var list corev1.ConfigMapList
		if err := s.api.List(ctx, &list, client.MatchingFields{"metadata.name": finder.ConfigMap}); err != nil {
			return err
		}
		for _, settings := range list.Items {
			if found := finder.Range(&settings); found.Prefix.IsValid() {
				found.Namespace, found.ConfigMap, found.Pods = settings.Namespace, settings.Name, finder.Pods
				s.Ranges = append(s.Ranges, found)
			}
		}
	}
	return nil
}

func (s *survey) readFlags() {
	s.NodeBits = 24
	for _, pod := range s.Component("kube-controller-manager") {
		s.PodCIDR = FirstIPv4(Flag(pod, "cluster-cidr"))
		if bits, err := strconv.Atoi(cmp.Or(Flag(pod, "node-cidr-mask-size-ipv4"), Flag(pod, "node-cidr-mask-size"))); err == nil && bits <= 32 {
			s.NodeBits = bits
		}
	}
	for _, pod := range s.Component("kube-apiserver") {
		s.ServiceCIDR = FirstIPv4(Flag(pod, "service-cluster-ip-range"))
	}
}

// FirstIPv4 picks from a list of ranges with commas. It is not valid when there is none.
func FirstIPv4(list string) netip.Prefix {
	for item := range strings.SplitSeq(list, ",") {
		if prefix, err := netip.ParsePrefix(strings.TrimSpace(item)); err == nil && prefix.Addr().Is4() {
			return prefix.Masked()
		}
	}
	return netip.Prefix{}
}
