package traefik

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/addon"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// A cluster may have the class traefik with Traefik's own provider, which ignores access controls. A class's controller
// cannot be changed, so publish makes the class anew. The tasks here keep its Ingresses served meanwhile.

// nativeDefault reports whether the cluster has that class.
func nativeDefault(ctx context.Context, api *kube.Reader) (bool, error) {
	if api == nil {
		return false, nil
	}
	var live networkingv1.IngressClass
	err := kube.Retry(ctx, func(ctx context.Context) error {
		return client.IgnoreNotFound(api.Get(ctx, client.ObjectKey{Name: addon.ClassTraefik}, &live))
	})
	return live.Spec.Controller == addon.ControllerNative, err
}

// handover moves to the class traefik-native the Ingresses that need Traefik's own provider, and gives the others a twin of the class nginx.
type handover struct{ settings spec.Ingress }

func (h handover) sort(ctx context.Context, api *kube.Reader) (moved, twinned []*networkingv1.Ingress, err error) {
	if native, err := nativeDefault(ctx, api); !native {
		return nil, nil, err
	}
	var ingresses networkingv1.IngressList
	var services corev1.ServiceList
	for _, list := range []client.ObjectList{&ingresses, &services} {
		if err := kube.Retry(ctx, func(ctx context.Context) error { return api.List(ctx, list) }); err != nil {
			return nil, nil, err
		}
	}
	// tuned are the Services that tell Traefik how to reach them.
	tuned := map[client.ObjectKey]bool{}
	for _, service := range services.Items {
		tuned[client.ObjectKeyFromObject(&service)] = len(withPrefix(service.Annotations, addon.TraefikPrefix)) > 0
	}
	for _, ingress := range ingresses.Items {
		if ptr.Deref(ingress.Spec.IngressClassName, "") != addon.ClassTraefik || ingress.DeletionTimestamp != nil {
			continue
		}
		usesTuned := slices.ContainsFunc(manifest.Backends(manifest.Object{Typed: &ingress}), func(backend networkingv1.IngressServiceBackend) bool {
			return tuned[client.ObjectKey{Namespace: ingress.Namespace, Name: backend.Name}]
		})
		if usesTuned || addon.NeedsNative(h.settings, &ingress) {
			moved = append(moved, &ingress)
		} else {
			twinned = append(twinned, &ingress)
		}
	}
	return moved, twinned, nil
}

func withPrefix(annotations map[string]string, prefix string) map[string]string {
	chosen := maps.Clone(annotations)
	maps.DeleteFunc(chosen, func(key, _ string) bool { return !strings.HasPrefix(key, prefix) })
	return chosen
}

func title(ingress *networkingv1.Ingress) string {
	return "Ingress " + ingress.Namespace + "/" + ingress.Name
}

// Pending implements kube.Task.
func (h handover) Pending(ctx context.Context, api *kube.Reader) (changes []plan.Change, err error) {
	moved, twinned, err := h.sort(ctx, api)
	for _, ingress := range moved {
		subject := title(ingress) + " to the class " + addon.ClassNative + ", which reads Traefik's annotations"
		changes = append(changes, plan.Change{Action: plan.Update, Subject: subject})
	}
	for _, ingress := range twinned {
		changes = append(changes, plan.Change{Action: plan.Run, Subject: "serve " + title(ingress) + " through a copy while its class is replaced"})
	}
	return changes, err
}

const twinLabel = "slipway/copy-of"

// Apply implements kube.Task.
func (h handover) Apply(ctx context.Context, api *kube.Client) error {
	moved, twinned, err := h.sort(ctx, api.Reader)
	if err != nil {
		return err
	}
	move := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"ingressClassName":%q}}`, addon.ClassNative))
	for _, ingress := range moved {
		if err := kube.Retry(ctx, func(ctx context.Context) error { return client.IgnoreNotFound(api.Patch(ctx, ingress, move)) }); err != nil {
			return fmt.Errorf("%s: %w", title(ingress), err)
		}
	}
	for _, ingress := range twinned {
		twin := &networkingv1.Ingress{Spec: ingress.Spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: ingress.Namespace, Name: "slipway-" + string(ingress.UID), Labels: map[string]string{twinLabel: string(ingress.UID)},
			// Other annotations could set other controllers to work.
			Annotations: withPrefix(ingress.Annotations, addon.NginxPrefix),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: networkingv1.SchemeGroupVersion.String(), Kind: "Ingress",
				Name: ingress.Name, UID: ingress.UID}},
		}}
		twin.Spec.IngressClassName = new(addon.ClassNginx)
		items, err := kube.FromTyped(twin)
		if err == nil {
			err = kube.Objects{Items: items}.Apply(ctx, api)
		}
		if err != nil {
			return fmt.Errorf("copy %s: %w", title(ingress), err)
		}
	}
	return nil
}

func twins(ctx context.Context, api *kube.Reader) (found []*unstructured.Unstructured, err error) {
	var list networkingv1.IngressList
	err = api.List(ctx, &list, client.HasLabels{twinLabel})
	for _, twin := range list.Items {
		found = append(found, addon.Named(networkingv1.SchemeGroupVersion.String(), "Ingress", twin.Namespace, twin.Name))
	}
	return found, err
}

// publish applies objects among which is the class traefik.
type publish struct{ kube.Objects }

// Pending implements kube.Task.
func (p publish) Pending(ctx context.Context, api *kube.Reader) ([]plan.Change, error) {
	native, err := nativeDefault(ctx, api)
	if err != nil {
		return nil, err
	}
	if !native {
		return p.Objects.Pending(ctx, api)
	}
	_, others := addon.Split(p.Items, "IngressClass")
	changes, err := kube.Objects{Items: others}.Pending(ctx, api)
	replace := plan.Change{Action: plan.Update,
		Subject: "IngressClass traefik, to enforce ingress-nginx's annotations and redirect an Ingress with tls to HTTPS"}
	return slices.Insert(changes, 0, replace), err
}

// Apply implements kube.Task.
func (p publish) Apply(ctx context.Context, api *kube.Client) error {
	native, err := nativeDefault(ctx, api.Reader)
	if native {
		err = kube.Retry(ctx, func(ctx context.Context) error {
			return client.IgnoreNotFound(api.Delete(ctx, class(addon.ClassTraefik, addon.ControllerNative)))
		})
	}
	if err != nil {
		return err
	}
	return p.Objects.Apply(ctx, api)
}
