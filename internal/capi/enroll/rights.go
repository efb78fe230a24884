package enroll

import (
	"context"
	"errors"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	applymetav1 "k8s.io/client-go/applyconfigurations/meta/v1"
	applyrbacv1 "k8s.io/client-go/applyconfigurations/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/capi/api"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// invitationLife is the least that an API server grants.
const invitationLife = 10 * time.Minute

// invitation names the account with which a host registers. The provider's admission policy goes by this name.
func invitation(host string) string { return "byohost-invitation." + host }

// Rights makes the accounts of a namespace's hosts.
type Rights struct {
	// API has an admin's credentials.
	API       client.Client
	Namespace string
}

func rule(group, resource string, verbs ...string) *applyrbacv1.PolicyRuleApplyConfiguration {
	return applyrbacv1.PolicyRule().WithAPIGroups(group).WithResources(resource).WithVerbs(verbs...)
}

// Invite makes a host's account, and gives a short-lived token with which it can register and fetch a token of that account.
// Neither can change a ByoHost's labels or spec.
func (r Rights) Invite(ctx context.Context, host string) (string, error) {
	own, group := api.Account(host), api.GroupVersion.Group
	renew := rule("", "serviceaccounts/token", "create").WithResourceNames(own)
	err := errors.Join(
		r.grant(ctx, own, renew, rule("", "secrets", "get").WithResourceNames(own),
			rule(group, "byohosts", "get", "list", "watch").WithResourceNames(host), rule(group, "byohosts/status", "patch").WithResourceNames(host)),
		r.grant(ctx, invitation(host), renew, rule(group, "byohosts", "create")))
	if err != nil {
		return "", err
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(invitationLife.Seconds()))}}
	err = r.API.SubResource("token").Create(ctx, r.account(invitation(host)), request)
	return request.Status.Token, err
}

func (r Rights) account(name string) *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: name}}
}

// grant makes an account whose rights go when it does.
func (r Rights) grant(ctx context.Context, name string, rules ...*applyrbacv1.PolicyRuleApplyConfiguration) error {
	const manager = client.FieldOwner(kube.Slipway)
	account := applycorev1.ServiceAccount(name, r.Namespace).WithAutomountServiceAccountToken(false)
	if err := r.API.Apply(ctx, account, manager, client.ForceOwnership); err != nil {
		return err
	}
	owner := applymetav1.OwnerReference().WithAPIVersion("v1").WithKind("ServiceAccount").WithName(name).WithUID(*account.UID)
	if err := r.API.Apply(ctx, applyrbacv1.Role(name, r.Namespace).WithOwnerReferences(owner).WithRules(rules...), manager, client.ForceOwnership); err != nil {
		return err
	}
	return r.API.Apply(ctx, applyrbacv1.RoleBinding(name, r.Namespace).WithOwnerReferences(owner).
		WithRoleRef(applyrbacv1.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("Role").WithName(name)).
		WithSubjects(applyrbacv1.Subject().WithKind(rbacv1.ServiceAccountKind).WithNamespace(r.Namespace).WithName(name)), manager, client.ForceOwnership)
}

// Withdraw ends a host's invitation.
func (r Rights) Withdraw(ctx context.Context, host string) error {
	return client.IgnoreNotFound(r.API.Delete(ctx, r.account(invitation(host))))
}

// Tie has a host's account go with its ByoHost, so that deleting that revokes every token.
func (r Rights) Tie(ctx context.Context, host *api.ByoHost) error {
	account := r.account(api.Account(host.Name))
	patch := client.MergeFrom(account.DeepCopy())
	account.OwnerReferences = []metav1.OwnerReference{{APIVersion: api.GroupVersion.String(), Kind: "ByoHost", Name: host.Name, UID: host.UID}}
	return r.API.Patch(ctx, account, patch)
}
