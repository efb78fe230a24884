package k3s

import (
	"context"
	"errors"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
)

const serverToken, agentToken = serverFolder + "/token", serverFolder + "/agent-token"

// The snapshot has every key, sealed with the server token. With the two CAs in place first, a restore that is interrupted leaves a host of this cluster.
var authorities = []string{serverCA, serverFolder + "/tls/server-ca.key", clientCA, clientCAKey}

// Keys implements distro.Distribution.
func (Distribution) Keys(ctx context.Context, from host.Reader, _ distro.Membership) (host.Texts, error) {
	if hasEtcd, _ := (Distribution{}).Plane(ctx, from); !hasEtcd {
		return nil, errors.New(from.Name() + ": " + noEtcd)
	}
	return distro.ReadKeys(ctx, from, append([]string{serverToken, agentToken}, authorities...)...)
}

const workFolder, restoreLog = "/var/lib/slipway/restoring", "/var/log/slipway-k3s.log"

// restoringPath has the tokens until the data is in place. With memberPath, a reboot would start an empty cluster.
const restoringPath = configFolder + "/config.yaml.d/20-slipway-restoring.yaml"

// k3s neither bumps the revision nor takes a bare database. So etcdutl restores first, and its result gets the SHA-256 sum that ends every snapshot.
// It refuses a reset while its configuration names a server, as that of an adopted host may.
const resetScript = `trap 'rm -rf ` + workFolder + ` ` + restoringPath + `' EXIT; db=` + workFolder + `/member/snap/db; sum=$(sha256sum <$db); ` +
	`bash -c 'printf %b "$(sed "s/../\\\\x&/g" <<<"$1")"' sum "${sum%% *}" >>$db; install -m 600 /dev/null ` + restoreLog + `; ` +
	`timeout 20m ` + program + ` server --cluster-reset --cluster-reset-restore-path=$db --etcd-s3=false --server= ` +
	`>` + restoreLog + ` 2>&1 || { tail -n 20 ` + restoreLog + ` >&2; exit 1; }`

func (i *installer) Restore(n model.Node, held distro.Membership, vip node.Files, keys host.Texts, snapshot etcd.Snapshot) node.Task {
	files := etcd.Restorer(i.picker, n).With(vip)
	e := i.joiningOf(n, held, func(ctx context.Context, machine *host.Host, member *memberConfig) error {
		member.Token, member.AgentToken = passwordIn(keys[serverToken]), passwordIn(keys[agentToken])
		i.secrets.Add(member.Token, member.AgentToken)
		if err := distro.WriteKeys(ctx, machine, keys, authorities); err != nil {
			return err
		}
		if err := files.Apply(ctx, machine); err != nil {
			return err
		}
		return resetCluster(ctx, machine, n, snapshot, *member)
	})
	e.restored = true
	return e
}

func resetCluster(ctx context.Context, machine *host.Host, n model.Node, snapshot etcd.Snapshot, member memberConfig) error {
	if err := machine.RunAll(ctx, host.Program("rm", "-rf", workFolder)); err != nil {
		return err
	}
	if err := snapshot.Restore(ctx, machine, workFolder, n.Name, n.Address); err != nil {
		return err
	}
	if n.Adopted {
		member.Name, member.Address = n.Name, n.Address.String()
	}
	if err := member.write(ctx, machine, restoringPath); err != nil {
		return err
	}
	return machine.RunAll(ctx, host.Script("k3s server --cluster-reset", resetScript))
}
