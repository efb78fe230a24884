package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"runtime"
	"time"

	"github.com/google/renameio/v2/maybe"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/capi/api"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/distro/kubeadm"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const restAfterSuccess, restAfterFault = 10 * time.Minute, 30 * time.Second

// record is written once the host has passed its checks and before it is changed. So only a host that was blank is ever wiped.
type record struct {
	APIVersion string    `json:"apiVersion"`
	Claim      api.Claim `json:"claim"`
	// Tries counts the starts of the bootstrap script, and Fault is how the last has failed.
	Tries int    `json:"tries,omitempty"`
	Fault string `json:"fault,omitempty"`
}

// loadRecord gives nil for a host that holds nothing.
func loadRecord() (*record, error) {
	var held record
	if err := readFile(recordPath, &held, &held.APIVersion); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &held, nil
}

func (r *record) save() error {
	text, err := yaml.Marshal(r)
	if err != nil {
		return err
	}
	return maybe.WriteFile(recordPath, text, 0o600)
}

// mustWipe is true only for a release that names the claim. A claim that is merely missing may have been lost with a restore, and is an error.
func (r *record) mustWipe(own *api.ByoHost) (bool, error) {
	switch {
	case r == nil || own.Spec.Claim != nil && own.Spec.Claim.ID == r.Claim.ID:
		return false, nil
	case own.Spec.Released != "" && own.Spec.Released == r.Claim.ID:
		return true, nil
	}
	return false, fmt.Errorf("it is a node of the cluster %s, for the machine %s, "+
		"and its ByoHost neither has that claim nor has released it. It is left running. "+
		"If the management cluster was restored, a later backup may have the claim. To erase the host and free it, drain and delete its Node, then run: "+
		`kubectl --namespace %s patch byohost %s --type merge --patch '{"spec": {"released": %q}}'`, r.Claim.Cluster, r.Claim.Machine,
		own.Namespace, own.Name, r.Claim.ID)
}

// settle brings the host to its spec, reports how that went, and says when to look again.
func (a *Agent) settle(ctx context.Context, own *api.ByoHost) time.Duration {
	state, err := a.converge(ctx, own)
	switch {
	case ctx.Err() != nil:
		return 0
	case err != nil:
		a.report(own, state, err.Error())
		return restAfterFault
	}
	a.report(own, state, "")
	return restAfterSuccess
}

func (a *Agent) converge(ctx context.Context, own *api.ByoHost) (api.State, error) {
	if api.Paused(own) {
		return api.Halted, nil
	}
	held, err := loadRecord()
	if err != nil {
		return api.Unfit, err
	}
	released, err := held.mustWipe(own)
	if err != nil {
		return api.Orphaned, err
	}
	if released {
		a.report(own, api.Wiping, "")
		if err := a.on(ctx, &held.Claim, a.wipe); err != nil {
			return api.Wiping, err
		}
		held = nil
	}
	claim := own.Spec.Claim
	if claim == nil {
		if err := a.on(ctx, nil, check); err != nil {
			return api.Unfit, err
		}
		return api.Free, nil
	}
	if err := a.on(ctx, claim, func(ctx context.Context, machine *cluster.Pooled) error { return a.serve(ctx, own, machine, held) }); err != nil {
		return api.Failed, err
	}
	return api.Joined, nil
}

// on gives work the host, locked and surveyed, as a claim would have it.
func (a *Agent) on(ctx context.Context, claim *api.Claim, work func(context.Context, *cluster.Pooled) error) error {
	file, err := a.File(claim)
	var version spec.Version
	if err == nil && claim != nil {
		version, err = spec.ParseVersion(claim.Version)
	}
	if err != nil {
		return err
	}
	options := observe.Options{Dialer: host.LocalDialer(slog.New(slog.DiscardHandler)), Secrets: new(redact.Set), Parallel: 1,
		Holder: "the agent of the host pool"}
	machine, err := cluster.OpenPooled(ctx, file, version, options)
	if err != nil {
		return err
	}
	defer machine.Host.Close()
	found := machine.Facts()
	a.mu.Lock()
	a.status.HostInfo = api.HostInfo{OSName: runtime.GOOS, OSImage: found.System, Architecture: runtime.GOARCH, Cores: found.Cores,
		MemoryBytes: found.MemoryBytes}
	a.mu.Unlock()
	return work(ctx, machine)
}

func newRequest() cluster.Request {
	return cluster.Request{Parallel: 4, Options: desired.Options{Now: time.Now()}}
}

func check(ctx context.Context, machine *cluster.Pooled) error {
	if findings := machine.Check(ctx, newRequest()); findings.HasError() {
		return errors.New(findings.Errors())
	}
	return nil
}

func (a *Agent) wipe(ctx context.Context, machine *cluster.Pooled) error {
	if err := machine.Host.RunAll(ctx, stopScript); err != nil {
		return err
	}
	etcdData, err := kubeadm.BootstrappedEtcdData(ctx, machine.Host.Reader)
	if err != nil {
		return err
	}
	made, err := machine.Wipe(ctx, newRequest(), append(etcdData, joinedPath, scriptPath, logPath, kubeadm.BootstrapFolder, "/run/cluster-api")...)
	if err == nil {
		err = made.RunUnattended(ctx, a.Observe)
	}
	if err == nil {
		err = machine.Host.RunAll(ctx, host.Program("sync", "--file-system", "/etc", "/var/lib"))
	}
	if err != nil {
		return err
	}
	return os.Remove(recordPath)
}
