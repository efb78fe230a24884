package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/capi/cloudconfig"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/distro/kubeadm"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/redact"
)

const (
	// The script has a unit of its own, so that it goes on when the agent ends.
	scriptUnit = "slipway-bootstrap.service"
	scriptPath = "/run/slipway/bootstrap.sh"
	logPath    = "/var/log/slipway-bootstrap.log"
	maxTries   = 3
	scriptLife = 30 * time.Minute
)

var stopScript = host.Script("stop the bootstrap", `if systemctl is-active --quiet "$1"; then systemctl stop "$1"; fi`, scriptUnit)

func scriptRuns(ctx context.Context, machine *host.Host) (bool, error) {
	unit, err := machine.Unit(ctx, scriptUnit)
	return unit.Active, err
}

// script is bootstrap data that has been fitted to the host.
type script struct {
	cloudconfig.Config
	machine *host.Host
	kubeadm *kubeadm.Bootstrap
}

func newScript(ctx context.Context, machine *cluster.Pooled, config cloudconfig.Config, held *record, offline bool) (s script, err error) {
	s = script{config, machine.Host, &kubeadm.Bootstrap{Cluster: machine.Model, ProviderID: held.Claim.ProviderID, Offline: offline, Again: held.Tries > 0}}
	// Cluster API puts its own files after the user's.
	for i, file := range slices.Backward(s.Files) {
		if path.Dir(file.Path) == kubeadm.BootstrapFolder {
			if s.Files[i].Content, err = s.kubeadm.Fit(ctx, machine.Host.Reader, file.Content); err != nil {
				err = fmt.Errorf("the bootstrap data is refused: %s: %w", file.Path, err)
			}
			return s, err
		}
	}
	return s, errors.New("the bootstrap data is refused: it has no configuration for kubeadm, which is the only bootstrap provider that the agent knows")
}

// text stops at the first command that fails, and names it by number, as it may hold a secret.
func (s script) text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "exec >>%s 2>&1\n", logPath)
	for i, command := range s.Commands {
		fmt.Fprintf(&text, "%s\n[ $? = 0 ] || { echo 'Command %d of %d has failed.'; exit 1; }\n", command, i+1, len(s.Commands))
	}
	fmt.Fprintf(&text, "rm -r %s %s\nsync --file-system /etc/kubernetes /var/lib/kubelet\ntouch %[3]s\nsync --file-system %[3]s\n",
		kubeadm.BootstrapFolder, scriptPath, joinedPath)
	return text.String()
}

// write puts the files in the ledger, so that a wipe takes them back.
func (s script) write(ctx context.Context) error {
	for _, file := range s.Files {
		if before, _ := os.ReadFile(file.Path); file.Append { // one that cannot be read cannot be kept either, which then fails
			// An earlier try may have appended it.
			if strings.Contains(string(before), file.Content) {
				continue
			}
			file.Content = string(before) + file.Content
		}
		if err := (node.Files{{Path: file.Path, Mode: file.Mode, Text: file.Content, Secret: true, Unmarked: true}}).Apply(ctx, s.machine); err != nil {
			return err
		}
		if file.Owner != "" {
			if err := s.machine.RunAll(ctx, host.Program("chown", "--", file.Owner, file.Path)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s script) start(ctx context.Context, held *record) error {
	if err := s.write(ctx); err != nil {
		return err
	}
	held.Tries++
	if err := errors.Join(s.machine.WriteText(ctx, scriptPath, 0o600, s.text()), s.machine.WriteText(ctx, logPath, 0o600, ""), held.save()); err != nil {
		return err
	}
	return s.machine.RunAll(ctx, host.Program("systemd-run", "--quiet", "--collect", "--unit="+scriptUnit, "--setenv=HOME=/root",
		fmt.Sprint("--property=RuntimeMaxSec=", scriptLife.Seconds()), "/bin/bash", scriptPath))
}

func (s script) await(ctx context.Context, held *record) error {
	defer s.kubeadm.Assist(ctx, s.machine)()
	err := await.Until(ctx, scriptLife+5*time.Minute, func(ctx context.Context) error {
		if running, err := scriptRuns(ctx, s.machine); err != nil || !running {
			return err
		}
		return errors.New(scriptUnit + " still runs")
	})
	if err != nil || hasJoined() {
		return err
	}
	log, err := os.ReadFile(logPath)
	held.Fault = node.Evidence(logPath+" ends with", host.LastLines(s.mask(string(log)), 10), err) +
		s.mask(kubeadm.Distribution{}.Explain(ctx, s.machine.Reader))
	return errors.Join(errors.New("the bootstrap has failed. "+held.Fault), held.save())
}

var joinToken = regexp.MustCompile(`\b[a-z0-9]{6}\.[a-z0-9]{16}\b`)

// mask hides what the files hold, and the token that 'kubeadm init' prints.
func (s script) mask(text string) string {
	var secrets redact.Set
	secrets.Add(joinToken.FindAllString(text, -1)...)
	for _, file := range s.Files {
		secrets.Add(file.Content)
	}
	return secrets.String(text)
}
