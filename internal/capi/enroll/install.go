package enroll

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/opencontainers/go-digest"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/capi/agent"
	"github.com/slipway-k8s/slipway/internal/host"
)

const (
	programPath = "/usr/local/bin/slipway-agent"
	unitName    = "slipway-agent.service"
)

const unit = `# Written by 'slipway hosts enroll'.
[Unit]
Description=Slipway's agent for Cluster API
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
Environment=SLIPWAY_CACHE=` + agent.Folder + `/cache
ExecStart=` + programPath + ` agent
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target
`

// programFor is a file of this machine.
func (e *Enrolment) programFor(platform artifact.Platform) (string, error) {
	if e.Programs != "" {
		return filepath.Join(e.Programs, "slipway-"+strings.ReplaceAll(string(platform), "/", "-")), nil
	}
	if string(platform) != runtime.GOOS+"/"+runtime.GOARCH {
		return "", fmt.Errorf("it needs Slipway for %s; name the folder of a release with --programs", platform)
	}
	return os.Executable()
}

// digestOf reads each file once, however many hosts get it.
func (e *Enrolment) digestOf(path string) (digest.Digest, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if sum, ok := e.digests[path]; ok {
		return sum, nil
	}
	content, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer content.Close()
	sum, err := digest.FromReader(content)
	if err == nil {
		e.digests[path] = sum
	}
	return sum, err
}

// send skips a file that the host has. Files of the agent stay out of the ledger, as a wipe takes back all in that.
func (e *Enrolment) send(ctx context.Context, machine *host.Host, from, to string, mode fs.FileMode) error {
	sum, err := e.digestOf(from)
	if err != nil {
		return err
	}
	if states, err := machine.Stat(ctx, to); err != nil || states[0].Digest == sum {
		return err
	}
	content, err := os.Open(from)
	if err != nil {
		return err
	}
	defer content.Close()
	return machine.Write(ctx, to, mode, sum, content)
}

// copyAll gives a host the agent with its settings and bundles, and does not start it.
func (e *Enrolment) copyAll(ctx context.Context, machine *host.Host, platform artifact.Platform, settings agent.Settings) error {
	program, err := e.programFor(platform)
	if err == nil {
		err = machine.RunAll(ctx, host.Program("install", "--directory", "--mode=700", agent.Folder, agent.BundleFolder))
	}
	if err == nil {
		err = e.send(ctx, machine, program, programPath, 0o755)
	}
	if err != nil {
		return err
	}
	for _, bundle := range e.Bundles {
		sum, err := e.digestOf(bundle)
		if err != nil {
			return err
		}
		path := fmt.Sprintf("%s/%.12s.tar", agent.BundleFolder, sum.Encoded())
		if err := e.send(ctx, machine, bundle, path, 0o600); err != nil {
			return err
		}
		settings.Bundles = append(settings.Bundles, path)
	}
	if err := writeSettings(ctx, machine, settings); err != nil {
		return err
	}
	if err := machine.WriteText(ctx, "/etc/systemd/system/"+unitName, 0o644, unit); err != nil {
		return err
	}
	return machine.RunAll(ctx, host.Script("remove old bundles", `for f in `+agent.BundleFolder+`/*; do case " $* " in *" $f "*) ;; *) rm -f "$f";; esac; done`,
		settings.Bundles...))
}

func writeSettings(ctx context.Context, machine *host.Host, settings agent.Settings) error {
	text, err := yaml.Marshal(settings)
	if err != nil {
		return err
	}
	return machine.WriteText(ctx, agent.SettingsPath, 0o600, string(text))
}

var start = host.Script("start the agent", `systemctl daemon-reload; systemctl --quiet enable --no-reload "$1"; systemctl restart "$1"`, unitName)
