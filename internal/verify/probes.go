package verify

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// probes is a web server on every node, with a Service and Ingresses in front, all in one namespace.
type probes struct {
	Target
	namespace, mark string
	// nodes are those that should get a pod, and leftOut names the others.
	nodes   []*corev1.Node
	leftOut []string
	matrix  []Path
	// windowsNodes get a pod of their own, from windowsImage.
	windowsNodes []*corev1.Node
	windowsImage string
	// pods are in the order of their nodes' names.
	pods    []corev1.Pod
	classes []networkingv1.IngressClass
	// noAddress is why the Service is no LoadBalancer. It is empty when it is one.
	noAddress skip
}

func (p *probes) start(ctx context.Context) (string, error) {
	if err := p.nodesReady(ctx); err != nil {
		return "", err
	}
	// A killed run may have left its probes.
	if err := p.remove(ctx); err != nil {
		return "", err
	}
	var objects []runtime.Object
	err := kube.Retry(ctx, func(ctx context.Context) (err error) {
		objects, err = p.objects(ctx)
		return err
	})
	if err != nil {
		return "", err
	}
	items, err := kube.FromTyped(objects...)
	if err == nil {
		err = kube.Objects{Items: items}.Apply(ctx, p.API)
	}
	if err == nil {
		err = p.API.AwaitWorkloads(ctx, 2*time.Minute, items)
	}
	if err != nil {
		return "", err
	}
	var pods corev1.PodList
	err = kube.Retry(ctx, func(ctx context.Context) error {
		return p.API.List(ctx, &pods, client.InNamespace(p.namespace), client.MatchingLabels(probeLabels))
	})
	p.pods = slices.SortedFunc(slices.Values(pods.Items), func(a, b corev1.Pod) int { return strings.Compare(a.Spec.NodeName, b.Spec.NodeName) })
	if err == nil && len(p.pods) < len(p.nodes) {
		err = fmt.Errorf("only %d of %d nodes got a probe pod", len(p.pods), len(p.nodes))
	}
	return "a pod starts on " + p.everyNode(), err
}

func (p *probes) everyNode() string {
	if len(p.pods) == 1 {
		return p.pods[0].Spec.NodeName
	}
	return fmt.Sprintf("each of %d nodes", len(p.pods))
}

func isLinux(node *corev1.Node) bool { return node.Labels[corev1.LabelOSStable] == "linux" }

// nodesReady is about the file's hosts, or else every node.
func (p *probes) nodesReady(ctx context.Context) error {
	return await.Until(ctx, settle, func(ctx context.Context) error {
		nodes, err := p.API.Nodes(ctx)
		if err != nil {
			return err
		}
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(nodes)), func(name string) bool {
			return p.File != nil || !isLinux(nodes[name]) && !kube.IsWindows(nodes[name])
		})
		for _, host := range cmp.Or(p.File, new(spec.Cluster)).Hosts {
			if !host.Maintenance {
				names = append(names, host.Name)
			}
		}
		var faults []string
		p.nodes, p.leftOut = nil, slices.DeleteFunc(slices.Sorted(maps.Keys(nodes)), func(name string) bool { return slices.Contains(names, name) })
		for _, name := range names {
			if ready, reason := kube.NodeReady(nodes[name]); !ready {
				faults = append(faults, name+" is not ready: "+reason)
			}
			p.nodes = append(p.nodes, nodes[name])
		}
		if p.partWindows(); len(p.nodes) == 0 {
			return await.Final(errors.New("the cluster has no Linux node"))
		}
		if p.File != nil && p.File.Network.CNI == spec.CNINone && len(faults) == len(names) {
			return await.Final(skip("the file has 'cni: none' and no pod network runs; install yours, then run apply again"))
		}
		return asError(faults, "")
	})
}

// chooseImage takes the one that apply loaded, else a busybox that a node has.
func (p *probes) chooseImage(ctx context.Context) error {
	settings := Settings("", "")
	if err := p.API.Get(ctx, client.ObjectKeyFromObject(settings), settings); client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) {
		return err
	}
	var present []string
	for _, node := range p.nodes {
		for _, image := range node.Status.Images {
			present = append(present, slices.DeleteFunc(slices.Clone(image.Names), func(name string) bool { return !strings.Contains(name, "/busybox:1.") })...)
		}
	}
	p.windowsImage = cmp.Or(settings.Data[windowsImageKey], fallbackWindowsImage())
	p.Image = cmp.Or(p.Image, settings.Data[imageKey], cmp.Or(present...), fallbackImage)
	return nil
}

func (p *probes) objects(ctx context.Context) ([]runtime.Object, error) {
	services, servicesErr := p.API.All(ctx, corev1.SchemeGroupVersion.WithKind("Service"))
	pools, poolsErr := p.API.All(ctx, schema.FromAPIVersionAndKind("metallb.io/v1beta1", "IPAddressPool"))
	// "Not found" is a kind that this very run has removed.
	if meta.IsNoMatchError(poolsErr) || apierrors.IsNotFound(poolsErr) {
		poolsErr = nil
	}
	var classes networkingv1.IngressClassList
	if err := errors.Join(p.chooseImage(ctx), servicesErr, poolsErr, p.API.List(ctx, &classes)); err != nil {
		return nil, err
	}
	kind := corev1.ServiceTypeLoadBalancer
	if p.noAddress = whyNoAddress(manifest.Pools(pools), facts.Typed[*corev1.Service](services)); p.noAddress != "" {
		kind = corev1.ServiceTypeNodePort
	}
	// With a file, a controller that the user brought is not apply's to answer for.
	p.mark, p.classes = rand.Text(), slices.DeleteFunc(classes.Items, func(class networkingv1.IngressClass) bool {
		return p.File != nil && class.Labels[addon.IngressLabel] == ""
	})
	objects := []runtime.Object{p.ownNamespace(), p.servers(), p.front(kind)}
	if p.NoPolicies == "" {
		objects = append(objects, p.visitor())
	}
	for _, class := range p.classes {
		objects = append(objects, p.route(class.Name))
	}
	return objects, nil
}

// remove returns once the namespace is gone.
func (p *probes) remove(ctx context.Context) error {
	err := await.Until(ctx, 2*time.Minute, func(ctx context.Context) error {
		found := p.ownNamespace()
		err := p.API.Get(ctx, client.ObjectKeyFromObject(found), found)
		switch {
		case apierrors.IsNotFound(err):
			return nil
		case err != nil:
			return err
		case found.Labels[kube.ManagedBy] != kube.Slipway:
			return await.Final(errors.New("someone else made it"))
		case found.DeletionTimestamp == nil:
			err = p.API.Delete(ctx, found)
			// The cluster waits five seconds before it starts on the contents, and longer again if it then finds pods.
			_ = p.API.DeleteAllOf(ctx, new(appsv1.DaemonSet), client.InNamespace(p.namespace))
			_ = p.API.DeleteAllOf(ctx, new(corev1.Pod), client.InNamespace(p.namespace))
		}
		return cmp.Or(err, errors.New("it is still terminating"))
	})
	if err != nil {
		return fmt.Errorf("remove the namespace %s: %w; delete it with kubectl", p.namespace, err)
	}
	return nil
}

// asError lists the first faults, and ends with a hint.
func asError(faults []string, hint string) error {
	const limit = 12
	if len(faults) == 0 {
		return nil
	}
	if len(faults) > limit {
		faults = append(faults[:limit:limit], fmt.Sprintf("and %d more", len(faults)-limit))
	}
	return errors.New(strings.TrimSpace(strings.Join(append(faults, hint), "\n")))
}
