package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/operation"
	"github.com/slipway-k8s/slipway/internal/rules"
)

// Grant is limited access that expires by itself.
type Grant struct {
	User string
	// Role is a ClusterRole. With a Namespace, it holds only there.
	Role, Namespace string
	Until           time.Time
}

// Kubeconfig is the admin's. It needs one control-plane host, and no API.
func (s *Site) Kubeconfig(ctx context.Context) ([]byte, error) {
	if err := s.now.RequireCluster(s.file); err != nil {
		return nil, err
	}
	from := s.now.ControlPlane()[0]
	config, err := s.hosts.AdminKubeconfig(ctx, from)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", from.Name, err)
	}
	return clientcmd.Write(*config)
}

// Grant gives a kubeconfig, and names the binding whose deletion ends it early.
// Each has a group of its own, so that a later grant to the same user does not widen it.
func (s *Site) Grant(ctx context.Context, grant Grant) (kubeconfig []byte, binding string, err error) {
	if err := s.useCluster(ctx); err != nil {
		return nil, "", err
	}
	through, api := s.hosts.APIServer()
	if err := api.Get(ctx, client.ObjectKey{Name: grant.Role}, new(rbacv1.ClusterRole)); apierrors.IsNotFound(err) {
		return nil, "", rules.UsageError(fmt.Sprintf("the cluster has no ClusterRole %q; the usual ones are view, edit and admin", grant.Role))
	}
	ca, err := s.hosts.Distribution.Authority(ctx, s.hosts.Reader(through))
	if err != nil {
		return nil, "", err
	}
	expiry, err := ca.Expiry()
	if err != nil {
		return nil, "", err
	}
	if grant.Until.After(expiry) {
		return nil, "", rules.UsageError(fmt.Sprintf("the cluster's CA expires at %s UTC, and no access can last longer; give a shorter --ttl",
			expiry.UTC().Format(time.DateTime)))
	}
	group := "slipway-" + grant.User + "-" + strings.ToLower(rand.Text()[:8])
	credentials, err := ca.Issue(grant.User, group, grant.Until)
	config, configErr := s.hosts.AdminKubeconfig(ctx, through)
	if err = cmp.Or(err, configErr); err == nil {
		err = removeExpired(ctx, api)
	}
	if err != nil {
		return nil, "", err
	}
	meta := metav1.ObjectMeta{Name: group, Namespace: grant.Namespace, Labels: map[string]string{operation.GrantExpiry: fmt.Sprint(grant.Until.Unix())}}
	role, subjects := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: grant.Role}, []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: group}}
	if binding = "clusterrolebinding " + group; grant.Namespace == "" {
		err = api.Create(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjects})
	} else {
		binding = "--namespace " + grant.Namespace + " rolebinding " + group
		err = api.Create(ctx, &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: role, Subjects: subjects})
	}
	if err != nil {
		return nil, "", err
	}
	user := s.file.Name + "-" + grant.User
	config.AuthInfos = map[string]*clientcmdapi.AuthInfo{user: {ClientCertificateData: credentials.Certificate, ClientKeyData: credentials.Key}}
	config.Contexts[config.CurrentContext].AuthInfo, config.Contexts[config.CurrentContext].Namespace = user, grant.Namespace
	kubeconfig, err = clientcmd.Write(*config)
	return kubeconfig, binding, err
}

// removeExpired deletes the bindings of grants whose certificates have expired.
func removeExpired(ctx context.Context, api *kube.Client) error {
	bindings, err := operation.ListGrants(ctx, api.Reader)
	for _, binding := range bindings {
		if end, parseErr := strconv.ParseInt(binding.Labels[operation.GrantExpiry], 10, 64); parseErr == nil && time.Now().Unix() > end {
			err = errors.Join(err, api.Remove(ctx, &binding))
		}
	}
	return err
}
