package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/capi/api"
	"github.com/slipway-k8s/slipway/internal/capi/cloudconfig"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/vip"
)

// serve makes the host the node of its claim, from wherever it stands. held is nil until it has begun.
func (a *Agent) serve(ctx context.Context, own *api.ByoHost, machine *cluster.Pooled, held *record) error {
	if held == nil {
		if err := check(ctx, machine); err != nil {
			return err
		}
		held = &record{APIVersion: Format, Claim: *own.Spec.Claim}
	}
	running, err := scriptRuns(ctx, machine.Host)
	if err != nil || !running && hasJoined() {
		return err
	}
	if !running && held.Tries >= maxTries {
		return fmt.Errorf("the bootstrap has failed %d times; fix the cause and delete the Machine. %s", held.Tries, cmp.Or(held.Fault, "See "+logPath))
	}
	state := api.Bootstrapping
	if held.Tries == 0 {
		state = api.Installing
	}
	a.report(own, state, "")
	config, err := a.configOf(ctx, machine, &held.Claim)
	if err != nil {
		return err
	}
	script, err := newScript(ctx, machine, config, held, len(a.Bundles) > 0)
	if err != nil {
		return err
	}
	if held.Tries == 0 {
		if err := a.install(ctx, machine, held); err != nil {
			return err
		}
		a.report(own, api.Bootstrapping, "")
	}
	if !running {
		if err := script.start(ctx, held); err != nil {
			return err
		}
	}
	return script.await(ctx, held)
}

func hasJoined() bool {
	_, err := os.Stat(joinedPath)
	return err == nil
}

func (a *Agent) configOf(ctx context.Context, machine *cluster.Pooled, claim *api.Claim) (cloudconfig.Config, error) {
	var data []byte
	err := await.Until(ctx, 5*time.Minute, func(ctx context.Context) (err error) {
		data, err = a.link.data(ctx, claim)
		return err
	})
	if err != nil {
		return cloudconfig.Config{}, fmt.Errorf("there is no bootstrap data %w; check that the manager runs", err)
	}
	config, err := cloudconfig.Parse(data, cloudconfig.Variables{
		Name: a.Name, Address: a.Address.String(), Interface: machine.Facts().LinkOf(a.Address).Name,
		ProviderID: claim.ProviderID, RouterID: vip.RouterID(machine.Model.ControlPlane.Endpoint.Address()),
	})
	if err != nil {
		return config, fmt.Errorf("the bootstrap data is refused: %w", err)
	}
	return config, nil
}

func (a *Agent) install(ctx context.Context, machine *cluster.Pooled, held *record) error {
	request := newRequest()
	if request.Supplier = a.Downloader; len(a.Bundles) > 0 {
		bundle, err := bundleWith(a.Bundles, machine.Model.Version)
		if err != nil {
			return err
		}
		defer bundle.Close()
		request.Supplier = bundle
	}
	made, err := machine.Prepare(ctx, request)
	if err == nil {
		err = held.save()
	}
	if err != nil {
		return err
	}
	return made.RunUnattended(ctx, a.Observe)
}

// bundleWith opens the first that has a version of Kubernetes.
func bundleWith(paths []string, version spec.Version) (*artifact.Bundle, error) {
	for _, path := range paths {
		bundle, err := artifact.OpenBundle(path)
		if err != nil {
			return nil, err
		}
		if _, err := bundle.Kubernetes(spec.ComponentKubernetes, version); err == nil {
			bundle.Components = slices.Insert(bundle.Components, 0, workloadsOf(bundle.Components))
			return bundle, nil
		}
		_ = bundle.Close() // it was only read
	}
	return nil, errors.New("no bundle of this host has Kubernetes " + version.String() + "; enrol it again with one that has")
}

// workloadsOf has every image but Kubernetes' own, as the agent cannot know which VIP, pod network and add-ons will come.
func workloadsOf(components []artifact.Component) artifact.Component {
	workloads := artifact.Component{Name: artifact.Workloads}
	for _, component := range components {
		if !slices.Contains([]spec.Component{spec.ComponentKubernetes, spec.ComponentEtcd}, component.Name) {
			workloads.Images = append(workloads.Images, component.Images...)
		}
	}
	return workloads
}
