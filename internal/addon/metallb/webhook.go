package metallb

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// firstCertificate hurries the webhook of a new MetalLB. Its controller writes a certificate to a Secret and waits for
// the kubelet to mount it, which happens about once a minute, or at once when the pod changes.
type firstCertificate struct{}

// Pending is empty once the webhook has let any pool in.
func (firstCertificate) Pending(ctx context.Context, api *kube.Reader) ([]plan.Change, error) {
	if api != nil {
		if pools, err := api.Names(ctx, named("IPAddressPool", "").GroupVersionKind(), namespace); len(pools) > 0 ||
			err != nil && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
			return nil, nil // the next step reports an API that fails
		}
	}
	return []plan.Change{{Action: plan.Run, Subject: "annotate MetalLB's controller, so that its kubelet mounts the certificate at once"}}, nil
}

func (firstCertificate) Apply(ctx context.Context, api *kube.Client) error {
	// Without this the webhook starts all the same, only later.
	_ = await.Until(ctx, time.Minute, func(ctx context.Context) error {
		var secret corev1.Secret
		var pods corev1.PodList
		err := errors.Join(api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "metallb-webhook-cert"}, &secret),
			api.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels{"component": "controller"}))
		if len(secret.Data[corev1.TLSCertKey]) == 0 {
			return errors.New("the controller has made no certificate")
		}
		for _, pod := range pods.Items {
			err = errors.Join(err, api.Nudge(ctx, &pod, "slipway/certificate", secret.ResourceVersion))
		}
		return err
	})
	return ctx.Err()
}
