package k3s

import (
	"context"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/pki"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const clientCA, clientCAKey = serverFolder + "/tls/client-ca.crt", serverFolder + "/tls/client-ca.key"

// Authority implements distro.Distribution.
func (Distribution) Authority(ctx context.Context, from host.Reader) (pki.Pair, error) {
	return distro.ReadPair(ctx, from, clientCA, clientCAKey)
}

// RenewCertificates implements distro.Distribution. k3s starts again also when the rotation fails.
func (Distribution) RenewCertificates(distro.Membership) node.Task {
	const script = `trap 'systemctl start --no-block ` + serverUnit + `' EXIT; systemctl stop ` + serverUnit + `; ` + program + ` certificate rotate >/dev/null`
	return node.Commands("k3s certificate rotate, then restart k3s", host.Script("k3s certificate rotate", script))
}

// RenewKubeletCertificate implements distro.Distribution. An agent gets new certificates each time it starts, and a server's come with its others.
func (Distribution) RenewKubeletCertificate(role spec.Role, _ func(context.Context) (pki.Pair, error)) node.Task {
	if role.Roles().Has(spec.RunsControlPlane) {
		return nil
	}
	return node.Commands("restart k3s", node.Service{Unit: agentUnit, Slow: true}.Restart())
}
