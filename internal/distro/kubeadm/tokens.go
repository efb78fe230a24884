package kubeadm

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const (
	// tokenDescription tells Slipway's tokens from those that an admin made.
	tokenDescription = "Made by Slipway for one run"
	tokenLife        = 15 * time.Minute
)

// token lets one host join.
type token struct{ id, secret string }

func newToken() token {
	text := strings.ToLower(rand.Text())
	return token{text[:6], text[6:22]}
}

func (t token) object() *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "bootstrap-token-" + t.id},
		Type:       corev1.SecretTypeBootstrapToken,
	}
}

func (t token) grant(ctx context.Context, api *kube.Client) error {
	secret := t.object()
	secret.StringData = map[string]string{
		"token-id": t.id, "token-secret": t.secret, "description": tokenDescription,
		"expiration":                     time.Now().Add(await.Scaled(ctx, tokenLife)).UTC().Format(time.RFC3339),
		"usage-bootstrap-authentication": "true", "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
	}
	return kube.Retry(ctx, func(ctx context.Context) error { return client.IgnoreAlreadyExists(api.Create(ctx, secret)) })
}

func (t token) revoke(ctx context.Context, api *kube.Client) {
	ctx, cancel := await.Within(ctx, 5*time.Second)
	defer cancel()
	_ = api.Delete(ctx, t.object())
}

// kubeconfig tells kubeadm where the cluster is and whom to trust, so that it need not wait for a signed cluster-info.
func (t token) kubeconfig(endpoint spec.Endpoint, ca []byte) (string, error) {
	return kube.TokenKubeconfig("join", endpoint.String(), ca, t.id+"."+t.secret)
}

// tokens removes the token of 'kubeadm init', and those of killed runs.
type tokens struct{}

func (*installer) Admission([]model.Node) distro.Admission {
	return distro.Admission{RemoveTokens: tokens{}}
}

func ownTokens(ctx context.Context, api *kube.Reader) ([]corev1.Secret, error) {
	var list corev1.SecretList
	err := kube.Retry(ctx, func(ctx context.Context) error {
		return api.List(ctx, &list, client.InNamespace(metav1.NamespaceSystem), client.MatchingFields{"type": string(corev1.SecretTypeBootstrapToken)})
	})
	return slices.DeleteFunc(list.Items, func(s corev1.Secret) bool { return string(s.Data["description"]) != tokenDescription }), err
}

func (tokens) Pending(ctx context.Context, api *kube.Reader) (changes []plan.Change, err error) {
	if api == nil {
		return []plan.Change{{Action: plan.Delete, Subject: "the join tokens of this run"}}, nil
	}
	left, err := ownTokens(ctx, api)
	for _, secret := range left {
		changes = append(changes, plan.Change{Action: plan.Delete, Subject: "Secret kube-system/" + secret.Name})
	}
	return changes, err
}

func (tokens) Apply(ctx context.Context, api *kube.Client) error {
	left, err := ownTokens(ctx, api.Reader)
	for _, secret := range left {
		err = errors.Join(err, kube.Retry(ctx, func(ctx context.Context) error { return client.IgnoreNotFound(api.Delete(ctx, &secret)) }))
	}
	return err
}
