// Package cluster has one function for each command that works on a cluster. Those that change it observe, ask a workflow for its graph,
// and hand that to the engine.
package cluster

import (
	"context"
	"sync"

	"github.com/slipway-k8s/slipway/internal/desired"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/parts"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Site is the file's hosts during one command.
type Site struct {
	hosts *observe.Site
	// file and now are as the command last made them out.
	file *spec.File
	now  state.Cluster
	// restored is true once a backup is being brought back.
	restored bool
}

// Open connects to every host and surveys it.
func Open(ctx context.Context, file *spec.File, options observe.Options) (*Site, error) {
	if err := rules.Refuse(parts.Unsupported(file)...); err != nil {
		return nil, err
	}
	hosts, now, err := observe.Open(ctx, file, options)
	if err != nil {
		return nil, err
	}
	return &Site{hosts: hosts, file: desired.File(now, file), now: now}, nil
}

// Close ends the connections, and so frees the lock.
func (s *Site) Close() { s.hosts.Close() }

// useCluster is for commands that need a working API, and go on without hosts that do not answer.
func (s *Site) useCluster(ctx context.Context) (err error) {
	if err := s.now.RequireCluster(s.file); err != nil {
		return err
	}
	s.now, err = s.hosts.RequireAPI(ctx, s.now, s.now.ControlPlane(), observe.APIPatience)
	return err
}

// observeOwnership takes out of the file what an adopted cluster has from another tool, and gives a note for each. It needs the Nodes.
func (s *Site) observeOwnership(ctx context.Context) (notes []string, err error) {
	if s.now, err = s.hosts.Ownership(ctx, s.now); err != nil {
		return nil, err
	}
	file, notes, err := desired.WithoutUnclaimed(s.now, desired.File(s.now, s.file))
	if err == nil {
		s.file = file
	}
	return notes, err
}

func together(jobs ...func()) {
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(job)
	}
	running.Wait()
}
