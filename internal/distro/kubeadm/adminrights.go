package kubeadm

import (
	"context"
	"net"
	"net/netip"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
)

const adminGroup = "kubeadm:cluster-admins"

// grantAdminRights works beside 'kubeadm init' until stop is called. kubeadm gives admin.conf its rights through the endpoint,
// which kube-vip takes only once admin.conf has them. So this gives them with super-admin.conf, through the host's own API server.
func grantAdminRights(ctx context.Context, machine *host.Host, server netip.AddrPort) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		var api *kube.Client
		// Should this never work, kubeadm does it or names what is wrong.
		_ = await.Until(ctx, time.Hour, func(ctx context.Context) (err error) {
			if api == nil {
				if api, err = superAdmin(ctx, machine, server); err != nil {
					return err
				}
			}
			return client.IgnoreAlreadyExists(api.Create(ctx, &rbacv1.ClusterRoleBinding{
				ObjectMeta: metav1.ObjectMeta{Name: adminGroup},
				RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
				Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: adminGroup}},
			}))
		})
	}()
	return func() {
		cancel()
		<-ended
	}
}

func superAdmin(ctx context.Context, machine *host.Host, server netip.AddrPort) (*kube.Client, error) {
	files, err := machine.Read(ctx, superAdminConf)
	if err != nil {
		return nil, err
	}
	keys, err := kube.KeysOf([]byte(files[superAdminConf]), "super")
	if err != nil {
		return nil, err
	}
	return kube.New(*keys, func(ctx context.Context) (net.Conn, error) { return machine.Dial(ctx, server.String()) })
}
