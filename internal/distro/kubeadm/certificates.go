package kubeadm

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/node/linux"
	"github.com/slipway-k8s/slipway/internal/pki"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const (
	caKeyPath          = pkiFolder + "/ca.key"
	servingPath        = pkiFolder + "/apiserver.crt"
	kubeletCertificate = "/var/lib/kubelet/pki/kubelet-client-current.pem"
)

// sharedKeys are the same on all control-plane hosts. They go over SSH, and never through the API.
func (c clusterConfig) sharedKeys() []string {
	paths := []string{caPath, caKeyPath, pkiFolder + "/sa.pub", pkiFolder + "/sa.key", pkiFolder + "/front-proxy-ca.crt", pkiFolder + "/front-proxy-ca.key"}
	if !c.hasOutsideEtcd() {
		paths = append(paths, pkiFolder+"/etcd/ca.crt", pkiFolder+"/etcd/ca.key")
	}
	for _, arg := range c.control.fields.APIServer.ExtraArgs {
		if arg.Name == "encryption-provider-config" {
			paths = append(paths, arg.Value)
		}
	}
	return paths
}

// Keys implements distro.Distribution.
func (Distribution) Keys(ctx context.Context, from host.Reader, held distro.Membership) (host.Texts, error) {
	return distro.ReadKeys(ctx, from, parseConfig(held.Record.Settings).sharedKeys()...)
}

// Authority implements distro.Distribution.
func (Distribution) Authority(ctx context.Context, from host.Reader) (pki.Pair, error) {
	return distro.ReadPair(ctx, from, caPath, caKeyPath)
}

var controlPlaneComponents = []string{"kube-scheduler", "kube-controller-manager", "kube-apiserver", "etcd"}

// A new kubelet starts them again at once, whatever back-off they were in.
var thenRestarted = `systemctl stop kubelet; for name in ` + strings.Join(controlPlaneComponents, " ") + `; do ` +
	`crictl ps --quiet --name "^$name\$" --label io.kubernetes.pod.namespace=kube-system | xargs -r crictl stop --timeout 10 >/dev/null 2>&1 || true; done; ` +
	`systemctl start kubelet; `

// RenewCertificates implements distro.Distribution. It gives kubeadm the host's own settings, which that would else ask the API for.
func (Distribution) RenewCertificates(held distro.Membership) node.Task {
	return node.Running("kubeadm certs renew all, then restart the control plane", func(ctx context.Context, machine *host.Host) error {
		own, err := yaml.Marshal(initConfiguration{
			typeMeta: typeMeta{kubeadmFormat, "InitConfiguration"}, LocalAPIEndpoint: apiEndpoint{held.Record.Address.String(), held.APIPort},
			NodeRegistration: nodeRegistration{Name: held.Record.Node, CRISocket: linux.RuntimeSocket},
		})
		if err == nil {
			_, err = run(ctx, machine, string(own)+"---\n"+held.Record.Settings, thenRestarted, "certs", "renew", "all")
		}
		return err
	})
}

// RenewKubeletCertificate implements distro.Distribution. The kubelet wants a link, which it moves on when it next renews by itself.
func (Distribution) RenewKubeletCertificate(_ spec.Role, issue func(context.Context) (pki.Pair, error)) node.Task {
	return node.Running("give the kubelet a new certificate, and restart it", func(ctx context.Context, machine *host.Host) error {
		file := strings.Replace(kubeletCertificate, "current", "slipway", 1)
		credentials, err := issue(ctx)
		if err == nil {
			err = machine.WriteText(ctx, file, 0o600, string(credentials.Certificate)+string(credentials.Key))
		}
		if err != nil {
			return err
		}
		return machine.RunAll(ctx, host.Script("restart the kubelet",
			`ln -sfn "$1" "$2"; systemctl restart kubelet`, file, kubeletCertificate).Or(windowsLibrary, "Set-KubeletCertificate"))
	})
}

// servingNames are those that kubeadm would put in a host's certificate.
func (i *installer) servingNames(n model.Node) (names []string) {
	control := i.wanted.control.fields
	for _, name := range append(control.APIServer.CertSANs, n.Name, n.Address.String(), i.cluster.ControlPlane.Endpoint.Host,
		i.cluster.Network.ServiceCIDR.Addr().Next().String(),
		"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc."+cmp.Or(control.Networking.DNSDomain, "cluster.local")) {
		if address, err := netip.ParseAddr(name); err == nil {
			name = address.String()
		}
		names = append(names, name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// keepServingNames keeps the key, so that one file changes. The API server reads it again by itself.
func (i *installer) keepServingNames(n model.Node) node.Task {
	wanted, job := i.servingNames(n), node.Job{}
	for _, found := range n.Facts.Certificates {
		if found.Path != servingPath {
			continue
		}
		// Another tool has given it names of its own, which clients may use.
		if i.wanted.adopted {
			wanted = slices.Compact(slices.Sorted(slices.Values(slices.Concat(found.Names, i.cluster.ControlPlane.CertificateNames, i.movedEndpoint()))))
		}
		if has := slices.Compact(slices.Sorted(slices.Values(found.Names))); !slices.Equal(has, wanted) {
			job.Changes = []plan.Change{
				{Action: plan.Update, Subject: servingPath, Diff: changedLines(node.Diff(strings.Join(has, "\n")+"\n", strings.Join(wanted, "\n")+"\n"))},
			}
		}
	}
	job.Do = func(ctx context.Context, machine *host.Host) error {
		ca, caErr := Distribution{}.Authority(ctx, machine.Reader)
		files, err := machine.Read(ctx, servingPath)
		if err := cmp.Or(caErr, err); err != nil {
			return err
		}
		renamed, err := ca.Rename([]byte(files[servingPath]), wanted)
		if err != nil {
			return err
		}
		return machine.WriteText(ctx, servingPath, 0o644, string(renamed))
	}
	return job
}
