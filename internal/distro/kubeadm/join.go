package kubeadm

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/netip"
	"strings"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/etcd"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
)

const (
	configPath    = runFolder + "/kubeadm.yaml"
	discoveryPath = runFolder + "/discovery.yaml"
	logPath       = "/var/log/slipway-kubeadm.log"
)

// kubeadm writes to a file, so that it ends its work even if the connection is lost.
const kubeadmScript = `trap 'rm -f ` + configPath + ` ` + discoveryPath + `' EXIT; install -m 600 /dev/null ` + logPath + `; ` +
	`kubeadm "$@" --config ` + configPath + ` >` + logPath + ` 2>&1 || { cat ` + logPath + ` >&2; exit 1; }; `

// The link lets root use kubectl.
const thenJoined = `if [ -e ` + adminConf + ` ] && [ ! -e /root/.kube/config ]; then mkdir -p /root/.kube; ln -sf ` + adminConf +
	` /root/.kube/config; fi; ` +
	`sync -f /etc/kubernetes /var/lib/kubelet; mv ` + distro.UnfinishedPath + ` ` + distro.RecordPath + `; sync -d /etc/slipway; `

// run gives what kubeadm said. then is a script that follows its success, also with the connection lost.
func run(ctx context.Context, machine *host.Host, config, then string, args ...string) (string, error) {
	if err := machine.WriteText(ctx, configPath, 0o600, config); err != nil {
		return "", err
	}
	return machine.Run(ctx, host.Script("kubeadm "+strings.Join(args, " "), kubeadmScript+then+"cat "+logPath, args...).Or(windowsLibrary, "Invoke-Kubeadm"))
}

func (i *installer) Record(n model.Node) distro.Record {
	record := distro.Record{APIVersion: distro.RecordFormat, Cluster: i.cluster.Name, Node: n.Name, Address: n.Address, Role: n.Role, Adopted: n.Adopted}
	if n.IsControlPlane() {
		record.Settings = i.wanted.String()
	}
	return record
}

// joining is the task of making a host that is no member one.
type joining struct {
	*installer
	node model.Node
	held distro.Membership
	// runsInit is true when it makes a cluster that has never been.
	runsInit bool
	// args are kubeadm's, and config its configuration.
	args   []string
	config func(model.Node, timeouts) (string, error)
	// provide writes what kubeadm needs. It returns what to do once kubeadm has ended, or nil.
	provide func(context.Context, *host.Host) (func(), error)
}

// Pending implements node.Task.
func (e joining) Pending(ctx context.Context, _ host.Reader) ([]plan.Change, error) {
	config, err := e.config(e.node, scaledTimeouts(ctx))
	// Another tool may have given etcd's pod further folders.
	if err == nil && e.node.IsControlPlane() && !e.wanted.adopted {
		err = e.wanted.etcdFolders().check()
	}
	return append(e.held.Undone(), plan.Change{Action: plan.Run, Subject: "kubeadm " + e.args[0], Diff: node.Diff("", config)}), err
}

// Render implements node.Renderer.
func (e joining) Render() (node.Files, error) {
	config, err := e.config(e.node, timeouts{})
	files := node.Files{{Path: configPath, Mode: 0o600, Text: config}}
	if e.runsInit {
		files = append(files, node.File{Path: encryptionPath, Mode: 0o600, Secret: true})
	}
	return files, err
}

// Explain implements node.Explainer. An API server that runs and is not ready says why in its own log, and not in the kubelet's.
func (joining) Explain(ctx context.Context, machine host.Reader) string {
	evidence := Distribution{}.Explain(ctx, machine)
	containers, _ := machine.Containers(ctx, "kube-system") // the evidence says so if there is no runtime to ask
	for _, container := range containers {
		if container.Name == "kube-apiserver" && container.Running {
			lines, err := machine.ContainerLog(ctx, container.ID, 8)
			return node.Evidence("The API server runs, and its log ends with", lines, err) + evidence
		}
	}
	return evidence
}

// Apply implements node.Task.
func (e joining) Apply(ctx context.Context, machine *host.Host) error {
	config, err := e.config(e.node, scaledTimeouts(ctx))
	if err != nil {
		return err
	}
	record := e.Record(e.node)
	record.RanInit = e.runsInit
	if err := e.held.Begin(ctx, machine, Distribution{}, record, undoing(e.cluster.Cluster, e.held.Record, machine)); err != nil {
		return err
	}
	if err := e.linkCertificatesDir(ctx, machine); err != nil {
		return err
	}
	end, err := e.provide(ctx, machine)
	if end != nil {
		defer end()
	}
	if err == nil {
		_, err = run(ctx, machine, config, thenJoined, e.args...)
	}
	return err
}

// identity comes second so that a Secret written in the clear can still be read.
const encryptionConfig = `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets]
    providers:
      - secretbox:
          keys:
            - name: key1
              secret: %s
      - identity: {}
`

func (i *installer) Init(n model.Node, held distro.Membership, vip node.Files) node.Task {
	return joining{i, n, held, true, []string{"init", "--skip-token-print"}, i.initConfig, func(ctx context.Context, machine *host.Host) (func(), error) {
		key := make([]byte, 32)
		_, _ = rand.Read(key) // it never fails
		encoded := base64.StdEncoding.EncodeToString(key)
		i.secrets.Add(encoded)
		if err := machine.WriteText(ctx, encryptionPath, 0o600, fmt.Sprintf(encryptionConfig, encoded)); err != nil {
			return nil, err
		}
		return grantAdminRights(ctx, machine, netip.AddrPortFrom(n.Address, uint16(i.cluster.APIPort()))), vip.Apply(ctx, machine)
	}}
}

// Restore leaves DNS and kube-proxy as the snapshot has them. With those skipped, kubeadm would store that they are turned off.
func (i *installer) Restore(n model.Node, held distro.Membership, vip node.Files, keys host.Texts, snapshot etcd.Snapshot) node.Task {
	folders := i.wanted.etcdFolders()
	// kubeadm names the check after the folder as it is written.
	notEmpty := "DirAvailable-" + strings.ReplaceAll(cmp.Or(i.wanted.control.fields.Etcd.Local.DataDir, folders.mount), "/", "-")
	args := []string{"init", "--skip-token-print", "--skip-phases=addon,upload-config", "--ignore-preflight-errors=" + notEmpty}
	tool := etcd.Restorer(i.picker, n)
	return joining{i, n, held, false, args, i.initConfig, func(ctx context.Context, machine *host.Host) (func(), error) {
		// A host that looks blank may still have data in a folder that a patch names.
		if err := machine.RunAll(ctx, settingAside(folders.contents())); err != nil {
			return nil, err
		}
		if err := distro.WriteKeys(ctx, machine, keys, i.wanted.sharedKeys()); err != nil {
			return nil, err
		}
		if err := tool.With(vip).Apply(ctx, machine); err != nil {
			return nil, err
		}
		if err := snapshot.Restore(ctx, machine, folders.data, n.Name, n.Address); err != nil || folders.wal == "" {
			return nil, err
		}
		const moveLog = `mkdir -p "${2%/*}"; mv -T "$1/wal" "$2"; sync -f "$2"`
		return nil, machine.RunAll(ctx, host.Script("move etcd's log to "+folders.wal, moveLog, folders.member(), folders.wal))
	}}
}

func (i *installer) Join(n model.Node, held distro.Membership) distro.ClusterTask {
	return func(source distro.JoinSource) node.Task { return i.join(n, held, source) }
}

func (i *installer) join(n model.Node, held distro.Membership, source distro.JoinSource) node.Task {
	return joining{i, n, held, false, []string{"join"}, i.joinConfig, func(ctx context.Context, machine *host.Host) (func(), error) {
		from, api := source()
		if n.IsControlPlane() {
			keys, err := distro.ReadKeys(ctx, from, i.wanted.sharedKeys()...)
			if err == nil {
				err = distro.WriteKeys(ctx, machine, keys, i.wanted.sharedKeys())
			}
			if err != nil {
				return nil, err
			}
		}
		token := newToken()
		i.secrets.Add(token.secret)
		// One that cannot be deleted then expires, and the next run removes it.
		revoke := func() { token.revoke(context.WithoutCancel(ctx), api) }
		discovery, err := token.kubeconfig(i.cluster.ControlPlane.Endpoint, api.CA())
		if err == nil {
			err = token.grant(ctx, api)
		}
		if err != nil {
			return revoke, err
		}
		return revoke, machine.WriteText(ctx, discoveryPath, 0o600, discovery)
	}}
}
