package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// NodeToken is the Task of having a token of a ServiceAccount for one node. It never expires, and is revoked with the Node.
type NodeToken struct{ Namespace, Account, Node string }

// Is goes by a Secret's name, of which the API keeps 58 characters and adds 5.
func (l NodeToken) Is(name string) bool {
	start := fmt.Sprintf("%.58s", l.blank().GenerateName)
	return strings.HasPrefix(name, start) && len(name) == len(start)+5
}

// blank has a name of chance, as one name would always give one token and so bring a revoked one back.
func (l NodeToken) blank() *corev1.Secret {
	return &corev1.Secret{Type: corev1.SecretTypeServiceAccountToken, ObjectMeta: metav1.ObjectMeta{
		Namespace: l.Namespace, GenerateName: l.Account + "-on-" + l.Node + "-", Annotations: map[string]string{corev1.ServiceAccountNameKey: l.Account},
		Labels: map[string]string{ManagedBy: Slipway, "slipway/account": l.Account, "slipway/node": l.Node},
	}}
}

// find gives the Secret that the present Node of that name owns, or else a blank one for it.
func (l NodeToken) find(ctx context.Context, api *Reader) (*corev1.Secret, error) {
	blank, node := l.blank(), NamedNode(l.Node)
	if api == nil {
		return blank, nil
	}
	var list corev1.SecretList
	err := Retry(ctx, func(ctx context.Context) error {
		return errors.Join(client.IgnoreNotFound(api.Get(ctx, client.ObjectKeyFromObject(node), node)),
			api.List(ctx, &list, client.InNamespace(l.Namespace), client.MatchingLabels(blank.Labels)))
	})
	blank.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}}
	for _, secret := range list.Items {
		if slices.Equal(secret.OwnerReferences, blank.OwnerReferences) {
			return &secret, err
		}
	}
	return blank, err
}

// Pending implements Task.
func (l NodeToken) Pending(ctx context.Context, api *Reader) ([]plan.Change, error) {
	secret, err := l.find(ctx, api)
	if len(secret.Data[corev1.ServiceAccountTokenKey]) > 0 {
		return nil, err
	}
	return []plan.Change{{Action: plan.Create, Subject: "Secret " + secret.Namespace + "/" + secret.GenerateName + "*"}}, err
}

// Apply implements Task. It returns once the cluster has filled the token in.
func (l NodeToken) Apply(ctx context.Context, api *Client) error {
	return await.Until(ctx, 2*time.Minute, func(ctx context.Context) error {
		secret, err := l.find(ctx, api.Reader)
		if err != nil || len(secret.Data[corev1.ServiceAccountTokenKey]) > 0 {
			return err
		}
		if secret.UID == "" {
			err = api.Create(ctx, secret)
		}
		return cmp.Or(err, errors.New("the cluster gives no token for the ServiceAccount "+l.Namespace+"/"+l.Account+"; check that it exists"))
	})
}

// Kubeconfig is empty while there is no token.
func (l NodeToken) Kubeconfig(ctx context.Context, api *Reader, server string) (string, error) {
	secret, err := l.find(ctx, api)
	if token := secret.Data[corev1.ServiceAccountTokenKey]; err == nil && len(token) > 0 {
		return TokenKubeconfig(l.Account, server, secret.Data[corev1.ServiceAccountRootCAKey], string(token))
	}
	return "", err
}

// TokenKubeconfig logs in at a host:port with a token.
func TokenKubeconfig(name, server string, ca []byte, token string) (string, error) {
	text, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{name: {Server: "https://" + server, CertificateAuthorityData: ca}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:  map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}}, CurrentContext: name,
	})
	return string(text), err
}

// KeysOf takes only the server and the keys from a host's admin kubeconfig, which could also name commands to run and files to read on this machine.
// Its entries get the cluster's name, so that it merges with other kubeconfigs.
func KeysOf(text []byte, name string) (*clientcmdapi.Config, error) {
	given, err := clientcmd.Load(text)
	if err != nil {
		return nil, errors.New("its admin kubeconfig is damaged; copy it from another control-plane host")
	}
	current := given.Contexts[given.CurrentContext]
	if current == nil || given.Clusters[current.Cluster] == nil || given.AuthInfos[current.AuthInfo] == nil {
		return nil, errors.New("its admin kubeconfig has no current context; copy it from another control-plane host")
	}
	cluster, user := given.Clusters[current.Cluster], given.AuthInfos[current.AuthInfo]
	return &clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{name: {Server: cluster.Server, CertificateAuthorityData: cluster.CertificateAuthorityData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name + "-admin": {ClientCertificateData: user.ClientCertificateData, ClientKeyData: user.ClientKeyData}},
		Contexts:  map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name + "-admin"}}, CurrentContext: name,
	}, nil
}
