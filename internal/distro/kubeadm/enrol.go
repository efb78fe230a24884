package kubeadm

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/distro"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/model"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/node/linux"
	"github.com/slipway-k8s/slipway/internal/plan"
)

const (
	configPath    = runFolder + "/kubeadm.yaml"
	discoveryPath = runFolder + "/discovery.yaml"
	logPath       = "/var/log/slipway-kubeadm.log"
	asideFolder   = "/var/lib/slipway/unfinished"
)

// enrolment is what founding and joining have in common. Only a host that is no member gets one.
type enrolment struct {
	*installer
	node model.Node
	held distro.Membership
}

func (e enrolment) pending(command, config string) (changes []plan.Change) {
	if e.held.State == distro.Unfinished {
		changes = append(changes, plan.Change{Action: plan.Delete, Subject: "what an unfinished run left (its etcd data and keys move to " + asideFolder + ")"})
	}
	return append(changes, plan.Change{Action: plan.Run, Subject: command, Diff: node.Diff("", config)})
}

// Explain implements node.Explainer.
func (e enrolment) Explain(ctx context.Context, machine host.Reader) string {
	return Distribution{}.Explain(ctx, machine)
}

// Both scripts hold the lock, by which the next run knows to wait.
const takeLock = `mkdir -p ` + runFolder + `; exec 9>` + lockPath + `; flock --nonblock 9 || { echo "another run is at work on this host" >&2; exit 1; }; `

// Nothing is deleted that cannot be made again, in case someone finished the work by hand.
const undoScript = takeLock + `[ -e ` + unfinishedPath + ` ]; aside=` + asideFolder + `/$(date +%Y%m%dT%H%M%S); umask 077; mkdir -p "$aside"; ` +
	`if [ -e ` + pki + ` ]; then cp -a ` + pki + ` "$aside"; fi; ` +
	`kubeadm reset phase cleanup-node --cri-socket "$1" 9>&-; if [ -e ` + etcdData + ` ]; then mv ` + etcdData + ` "$aside"; fi`

// kubeadm writes to a file, so that it ends its work even if the connection is lost. The link lets root use kubectl.
const runScript = takeLock + `trap 'rm -f ` + configPath + ` ` + discoveryPath + `' EXIT; install -m 600 /dev/null ` + logPath + `; ` +
	`kubeadm "$@" --config ` + configPath + ` >` + logPath + ` 2>&1 9>&- || { cat ` + logPath + ` >&2; exit 1; }; ` +
	`if [ -e ` + adminConf + ` ] && [ ! -e /root/.kube/config ]; then mkdir -p /root/.kube; ln -sf ` + adminConf + ` /root/.kube/config; fi; ` +
	`sync -f /etc/kubernetes /var/lib/kubelet; mv ` + unfinishedPath + ` ` + recordPath + `; sync /etc/slipway; cat ` + logPath

// begin takes the host back to blank if need be, and marks it as unfinished before anything else is written.
func (e enrolment) begin(ctx context.Context, machine *host.Host, founder bool) error {
	// The plan may have waited long for its confirmation.
	if now, err := (Distribution{}).Survey(ctx, machine.Reader); err != nil || now.State != e.held.State {
		return cmp.Or(err, errors.New("the host has changed since the plan was made; run apply again"))
	}
	if e.held.State == distro.Unfinished {
		if _, err := machine.Run(ctx, host.Script("undo the unfinished run", undoScript, linux.RuntimeSocket)); err != nil {
			return err
		}
	}
	record := distro.Record{APIVersion: distro.RecordFormat, Cluster: e.cluster.Name, Node: e.node.Name, Address: e.node.Address, Role: e.node.Role, Founder: founder}
	if e.node.IsControlPlane() {
		record.Settings = e.settings
	}
	text, err := yaml.Marshal(record)
	if err != nil {
		return err
	}
	return machine.WriteText(ctx, unfinishedPath, 0o600, string(text))
}

func run(ctx context.Context, machine *host.Host, config string, args ...string) error {
	if err := machine.WriteText(ctx, configPath, 0o600, config); err != nil {
		return err
	}
	_, err := machine.Run(ctx, host.Script("kubeadm "+args[0], runScript, args...))
	return err
}

type founding struct {
	enrolment
	vip node.Files
}

func (i *installer) Found(n model.Node, held distro.Membership, vip node.Files) node.Task {
	return founding{enrolment{i, n, held}, vip}
}

func (f founding) Pending(context.Context, host.Reader) ([]plan.Change, error) {
	config, err := f.initConfig(f.node)
	return f.pending("kubeadm init", config), err
}

// Render implements node.Renderer.
func (f founding) Render() (node.Files, error) {
	config, err := f.initConfig(f.node)
	return node.Files{{Path: configPath, Mode: 0o600, Text: config}, {Path: encryptionPath, Mode: 0o600, Secret: true}}, err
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

func (f founding) Apply(ctx context.Context, machine *host.Host) error {
	config, err := f.initConfig(f.node)
	if err != nil {
		return err
	}
	if err := f.begin(ctx, machine, true); err != nil {
		return err
	}
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	encoded := base64.StdEncoding.EncodeToString(key)
	f.secrets.Add(encoded)
	if err := machine.WriteText(ctx, encryptionPath, 0o600, fmt.Sprintf(encryptionConfig, encoded)); err != nil {
		return err
	}
	if err := f.vip.Apply(ctx, machine); err != nil {
		return err
	}
	return run(ctx, machine, config, "init", "--skip-token-print")
}

type joining struct {
	enrolment
	sponsor distro.Sponsor
}

func (i *installer) Join(n model.Node, held distro.Membership, sponsor distro.Sponsor) node.Task {
	return joining{enrolment{i, n, held}, sponsor}
}

func (j joining) Pending(context.Context, host.Reader) ([]plan.Change, error) {
	config, err := j.joinConfig(j.node)
	return j.pending("kubeadm join", config), err
}

// Render implements node.Renderer.
func (j joining) Render() (node.Files, error) {
	config, err := j.joinConfig(j.node)
	return node.Files{{Path: configPath, Mode: 0o600, Text: config}}, err
}

func (j joining) Apply(ctx context.Context, machine *host.Host) error {
	config, err := j.joinConfig(j.node)
	if err != nil {
		return err
	}
	sponsor, api := j.sponsor()
	if err := j.begin(ctx, machine, false); err != nil {
		return err
	}
	if j.node.IsControlPlane() {
		if err := j.copyKeys(ctx, sponsor, machine); err != nil {
			return err
		}
	}
	token := newToken()
	j.secrets.Add(token.secret)
	// One that cannot be deleted now expires, and the next run removes it.
	defer token.revoke(context.WithoutCancel(ctx), api)
	if err := token.grant(ctx, api); err != nil {
		return err
	}
	discovery, err := token.kubeconfig(j.cluster.ControlPlane.Endpoint, api.CA())
	if err != nil {
		return err
	}
	if err := machine.WriteText(ctx, discoveryPath, 0o600, discovery); err != nil {
		return err
	}
	return run(ctx, machine, config, "join")
}

// sharedKeys are the same on all control-plane hosts. They go over SSH, and never through the API.
var sharedKeys = []string{
	caPath, pki + "/ca.key", pki + "/sa.pub", pki + "/sa.key", pki + "/front-proxy-ca.crt", pki + "/front-proxy-ca.key",
	pki + "/etcd/ca.crt", pki + "/etcd/ca.key", encryptionPath,
}

func (j joining) copyKeys(ctx context.Context, from host.Reader, to *host.Host) error {
	keys, err := from.Read(ctx, sharedKeys...)
	if err != nil {
		return fmt.Errorf("on %s: %w", from.Name(), err)
	}
	for _, path := range sharedKeys {
		if !keys.Has(path) {
			return fmt.Errorf("%s has no %s; put it back from another control-plane host or a backup", from.Name(), path)
		}
		mode := fs.FileMode(0o600)
		if strings.HasSuffix(path, ".crt") {
			mode = 0o644
		}
		if err := to.WriteText(ctx, path, mode, keys[path]); err != nil {
			return err
		}
	}
	return nil
}
