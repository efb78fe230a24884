// Package agent runs on each host of the pool. It only dials out, and makes the host what its ByoHost says.
package agent

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/capi/api"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// Agent is one host's.
type Agent struct {
	Settings
	// Downloader supplies a host that has no bundle.
	Downloader artifact.Supplier
	Log        *slog.Logger
	Observe    plan.Observer

	link link
	// changed has a signal when status is yet to be sent.
	changed chan struct{}

	mu     sync.Mutex
	status api.HostStatus
	// interrupt ends the work on a spec that is no longer the host's.
	interrupt context.CancelFunc
}

// Run works until ctx ends. While the API is away, or has no ByoHost for it, it leaves the host as it is.
func (a *Agent) Run(ctx context.Context) (err error) {
	if err := a.enrol(ctx); err != nil {
		return err
	}
	if a.link, err = a.Settings.link(tokenPath); err != nil {
		return fmt.Errorf("%w; enrol the host again", err)
	}
	a.changed, a.interrupt = make(chan struct{}, 1), func() {}
	own, err := a.watch(ctx)
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	// Else a panic would leave a heart that beats for a host which does nothing.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	running.Go(func() { _ = own.Start(ctx) }) // it fails only when it is started twice
	running.Go(func() { a.link.keepRenewing(ctx, a.Log) })
	running.Go(func() { a.beat(ctx) })
	for own.WaitForCacheSync(ctx) && ctx.Err() == nil {
		current, cancel := context.WithCancel(ctx)
		a.mu.Lock()
		a.interrupt = cancel
		a.mu.Unlock()
		again, host := restAfterSuccess, new(api.ByoHost)
		if own.Get(current, a.link.key, host) == nil {
			again = a.settle(current, host)
		}
		pause(current, again, nil)
		cancel()
	}
	return nil
}

func (a *Agent) watch(ctx context.Context) (cache.Cache, error) {
	own, err := cache.New(a.link.config, cache.Options{
		Scheme: a.link.Scheme(), Mapper: mapper(),
		DefaultNamespaces: map[string]cache.Config{a.Namespace: {FieldSelector: fields.OneTermEqualSelector("metadata.name", a.Name)}},
	})
	if err != nil {
		return nil, err
	}
	informer, err := own.GetInformer(ctx, new(api.ByoHost))
	if err != nil {
		return nil, err
	}
	interrupt := func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.interrupt()
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(_ any, atStart bool) {
			if !atStart {
				interrupt()
			}
		},
		UpdateFunc: func(before, after any) {
			if old, current := before.(*api.ByoHost), after.(*api.ByoHost); old.UID != current.UID || old.Generation != current.Generation || api.Paused(old) != api.Paused(current) {
				interrupt()
			}
		},
	})
	return own, err
}

// report says where the host stands with one generation of its spec.
func (a *Agent) report(host *api.ByoHost, state api.State, message string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	message = strings.ToValidUTF8(fmt.Sprintf("%.*s", api.MaxMessage, strings.TrimSpace(message)), "?")
	if a.status.State != state || a.status.Message != message {
		a.Log.Info(string(state), "message", message)
	}
	a.status.State, a.status.Message, a.status.ObservedGeneration, a.status.Address = state, message, host.Generation, a.Address.String()
	select {
	case a.changed <- struct{}{}:
	default:
	}
}

// beat sends the status when it changes, and often enough to show that the host lives.
func (a *Agent) beat(ctx context.Context) {
	var next time.Duration
	for ; ctx.Err() == nil; pause(ctx, next, a.changed) {
		a.mu.Lock()
		status := a.status
		a.mu.Unlock()
		if status.Heartbeat, next = metav1.Now(), api.BeatEvery; status.State == "" {
			continue
		}
		if err := a.link.send(ctx, status); err != nil && ctx.Err() == nil {
			a.Log.Error("The heartbeat did not arrive.", "error", err)
			next = 5 * time.Second
		}
	}
}
