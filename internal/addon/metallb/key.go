package metallb

import (
	"context"
	"crypto/rand"
	"encoding/base64"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// gossipKey makes the Secret that the speakers mount. Else they could start only after the controller, which makes one where there is none.
type gossipKey struct{}

const keyName = "memberlist"

// Pending implements kube.Task.
func (gossipKey) Pending(ctx context.Context, api *kube.Reader) ([]plan.Change, error) {
	if api != nil {
		err := kube.Retry(ctx, func(ctx context.Context) error {
			return api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: keyName}, new(corev1.Secret))
		})
		if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return []plan.Change{{Action: plan.Create, Subject: "Secret " + namespace + "/" + keyName}}, nil
}

// Apply implements kube.Task. The Secret has an owner, so that it goes when MetalLB does.
func (gossipKey) Apply(ctx context.Context, api *kube.Client) error {
	key := make([]byte, 16)
	_, _ = rand.Read(key) // it never fails
	return kube.Retry(ctx, func(ctx context.Context) error {
		var owner corev1.ServiceAccount
		if err := api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "speaker"}, &owner); err != nil {
			return err
		}
		return client.IgnoreAlreadyExists(api.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: keyName,
				OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ServiceAccount", Name: owner.Name, UID: owner.UID}}},
			StringData: map[string]string{"secretkey": base64.RawStdEncoding.EncodeToString(key)},
		}))
	})
}
