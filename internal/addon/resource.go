package addon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Named is an object with nothing but its kind and name. The namespace is empty for a kind that has none.
func Named(apiVersion, kind, namespace, name string) *unstructured.Unstructured {
	item := new(unstructured.Unstructured)
	item.SetAPIVersion(apiVersion)
	item.SetKind(kind)
	item.SetNamespace(namespace)
	item.SetName(name)
	return item
}

// WithSpec fills in a custom resource from a struct with the fields that Slipway sets.
func WithSpec[Spec any](item *unstructured.Unstructured, content Spec) *unstructured.Unstructured {
	converted, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&content)
	if err != nil {
		panic(err) // only the struct's type can cause it
	}
	item.Object["spec"] = converted
	return item
}

// Read fills a struct from the live object that item names.
func Read[Object any](ctx context.Context, api *kube.Reader, item *unstructured.Unstructured) (live Object, err error) {
	item = item.DeepCopy()
	if err := api.Get(ctx, client.ObjectKeyFromObject(item), item); err != nil {
		return live, err
	}
	return live, runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &live)
}

// Condition is one of those in a status.
type Condition struct {
	Type    string                 `json:"type"`
	Status  metav1.ConditionStatus `json:"status"`
	Message string                 `json:"message"`
}

// ConditionOf reads a condition of the live object that item names. It has no Status when the object lacks it.
func ConditionOf(ctx context.Context, api *kube.Reader, item *unstructured.Unstructured, name string) (Condition, error) {
	live, err := Read[struct {
		Status struct {
			Conditions []Condition `json:"conditions"`
		} `json:"status"`
	}](ctx, api, item)
	for _, condition := range live.Status.Conditions {
		if condition.Type == name {
			return condition, nil
		}
	}
	return Condition{Message: "no controller has reported on it"}, err
}

// Holds is a Stage's Ready that wants a condition to be true.
func Holds(item *unstructured.Unstructured, name string) func(context.Context, *kube.Reader) error {
	return func(ctx context.Context, api *kube.Reader) error {
		condition, err := ConditionOf(ctx, api, item, name)
		if err == nil && condition.Status != metav1.ConditionTrue {
			err = fmt.Errorf("%s is not %s: %s", manifest.Title(item), strings.ToLower(name), condition.Message)
		}
		return err
	}
}

// Trusts is a Stage's Ready that wants the API to have been given a validating webhook's CA.
func Trusts(name string) func(context.Context, *kube.Reader) error {
	return func(ctx context.Context, api *kube.Reader) error {
		var hooks admissionv1.ValidatingWebhookConfiguration
		err := api.Get(ctx, client.ObjectKey{Name: name}, &hooks)
		if err == nil && slices.ContainsFunc(hooks.Webhooks, func(hook admissionv1.ValidatingWebhook) bool { return len(hook.ClientConfig.CABundle) == 0 }) {
			err = errors.New("the webhook " + name + " has not been given its CA; read the logs of its pods")
		}
		return err
	}
}

// PeerName is that of the objects for a BGP router.
func PeerName(peer spec.Peer) string {
	return "slipway-" + strings.ReplaceAll(peer.Address.String(), ".", "-")
}

// PeerSecret has a router's password under the key "password".
func PeerSecret(namespace string, peer spec.Peer) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: PeerName(peer)},
		Type:       corev1.SecretTypeBasicAuth, Data: map[string][]byte{corev1.BasicAuthPasswordKey: []byte(peer.Password())},
	}
}
