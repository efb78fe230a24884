package verify

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// probes is a web server on every node, with a Service and Ingresses in front, all in one namespace.
type probes struct {
	Target
	mark string
	// pods are in the order of their nodes' names.
	pods    []corev1.Pod
	classes []string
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
	err = kube.Retry(ctx, func(ctx context.Context) error { return p.API.List(ctx, &pods, client.InNamespace(namespace)) })
	p.pods = slices.SortedFunc(slices.Values(pods.Items), func(a, b corev1.Pod) int { return strings.Compare(a.Spec.NodeName, b.Spec.NodeName) })
	if err == nil && len(p.pods) < len(p.Hosts) {
		err = fmt.Errorf("only %d of %d nodes got a probe pod", len(p.pods), len(p.Hosts))
	}
	return "a pod starts on " + p.everyNode(), err
}

func (p *probes) everyNode() string {
	if len(p.pods) == 1 {
		return p.pods[0].Spec.NodeName
	}
	return fmt.Sprintf("each of %d nodes", len(p.pods))
}

func (p *probes) nodesReady(ctx context.Context) error {
	return await.Until(ctx, settle, func(ctx context.Context) error {
		nodes, err := p.API.Nodes(ctx)
		if err != nil {
			return err
		}
		var faults []string
		for _, host := range p.Hosts {
			if ready, reason := kube.NodeReady(nodes[host.Name]); !ready {
				faults = append(faults, host.Name+" is not ready: "+reason)
			}
		}
		if p.Network.CNI == spec.CNINone && len(faults) == len(p.Hosts) {
			return await.Final(skip("the file has 'cni: none' and no pod network runs; install yours, then run apply again"))
		}
		return asError(faults, "")
	})
}

func (p *probes) objects(ctx context.Context) ([]runtime.Object, error) {
	settings := Settings("")
	if err := p.API.Get(ctx, client.ObjectKeyFromObject(settings), settings); err != nil {
		return nil, fmt.Errorf("find the probes' image: %w; run apply to its end first", err)
	}
	var services corev1.ServiceList
	var classes networkingv1.IngressClassList
	if err := errors.Join(p.API.List(ctx, &services), p.API.List(ctx, &classes, client.HasLabels{addon.IngressLabel})); err != nil {
		return nil, err
	}
	kind := corev1.ServiceTypeLoadBalancer
	if p.noAddress = whyNoAddress(p.LoadBalancer.Pools, services.Items); p.noAddress != "" {
		kind = corev1.ServiceTypeClusterIP
	}
	p.mark, p.classes = rand.Text(), nil
	objects := []runtime.Object{probeNamespace(), probeSet(settings.Data[imageKey], p.mark), probeService(kind)}
	for _, class := range classes.Items {
		p.classes, objects = append(p.classes, class.Name), append(objects, probeIngress(class.Name))
	}
	return objects, nil
}

// remove returns once the namespace is gone.
func (p *probes) remove(ctx context.Context) error {
	err := await.Until(ctx, 2*time.Minute, func(ctx context.Context) error {
		found := probeNamespace()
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
		}
		return cmp.Or(err, errors.New("it is still terminating"))
	})
	if err != nil {
		return fmt.Errorf("remove the namespace %s: %w; delete it with kubectl", namespace, err)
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
