package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// grantsPath lists the grants that a restore under way may keep. On a second try the API may be the backup's, or down.
const grantsPath = "/etc/slipway/restore-grants"

const grantsNote = "Access from 'slipway kubeconfig --user' stays only where the running cluster still grants it. If no API server answers, all of it ends."

// standingGrants keeps a restore from bringing back access that was revoked. Revoking leaves no trace, so only what is seen to stand is kept.
type standingGrants struct {
	site *Site
	// old are the hosts of the cluster that gives way, and planes those of the restored one.
	old, planes []*machine
	// stopped is true when the old cluster had lost its control plane before this run, as after an earlier try.
	stopped  bool
	standing []string
}

// revisionOf changes with any edit of a binding, and is the same in a snapshot.
func revisionOf(binding metav1.PartialObjectMetadata) string {
	return string(binding.UID) + "@" + binding.ResourceVersion
}

// note comes before the old cluster stops.
func (s *standingGrants) note(ctx context.Context) error {
	var saved [][]string
	for _, m := range s.planes {
		files, err := m.connection.Read(ctx, grantsPath)
		if err != nil {
			return fmt.Errorf("%s: %w", m.Name, err)
		}
		if files.Has(grantsPath) {
			saved = append(saved, strings.Fields(files[grantsPath]))
		}
	}
	live, answered := s.live(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	s.standing = s.agreed(live, answered, saved)
	for _, m := range s.planes {
		if err := m.connection.WriteText(ctx, grantsPath, 0o600, strings.Join(s.standing, "\n")+"\n"); err != nil {
			return fmt.Errorf("%s: %w", m.Name, err)
		}
	}
	return nil
}

// agreed gives the grants that every list has. An earlier try's lists are enough only where nothing can have been revoked since.
func (s *standingGrants) agreed(live []string, answered bool, saved [][]string) []string {
	if !answered && s.stopped && len(saved) > 0 {
		live = saved[0]
	}
	return filter(live, func(revision string) bool {
		return !slices.ContainsFunc(saved, func(list []string) bool { return !slices.Contains(list, revision) })
	})
}

// live asks the first of the old API servers that works.
func (s *standingGrants) live(ctx context.Context) (revisions []string, answered bool) {
	var bindings []metav1.PartialObjectMetadata
	ask := func(ctx context.Context) error {
		for _, m := range s.old {
			ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
			api, err := s.site.apiOf(ctx, m)
			if err == nil {
				bindings, err = listGrants(ctx, api.Reader)
			}
			if cancel(); err == nil {
				return nil
			}
		}
		return errors.New("no API server answers")
	}
	if ask(ctx) != nil && (s.stopped || await.Until(ctx, apiProbePatience, ask) != nil) {
		return nil, false
	}
	for _, binding := range bindings {
		revisions = append(revisions, revisionOf(binding))
	}
	return revisions, true
}

// enforce comes as soon as the restored API works.
func (s *standingGrants) enforce(ctx context.Context, api *kube.Client) error {
	var bindings []metav1.PartialObjectMetadata
	if err := kube.Retry(ctx, func(ctx context.Context) (err error) {
		bindings, err = listGrants(ctx, api.Reader)
		return err
	}); err != nil {
		return err
	}
	for _, binding := range bindings {
		if !slices.Contains(s.standing, revisionOf(binding)) {
			if err := api.Remove(ctx, &binding); err != nil {
				return err
			}
		}
	}
	for _, m := range s.planes {
		if err := m.connection.RunAll(ctx, host.Program("rm", "-f", grantsPath)); err != nil {
			return fmt.Errorf("%s: %w", m.Name, err)
		}
	}
	return nil
}
