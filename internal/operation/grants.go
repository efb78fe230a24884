package operation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/state"
)

// These keep a restore from bringing back access that was revoked. Revoking leaves no trace, so only what is seen to stand is kept.

// GrantExpiry is the label of a grant's binding, with its expiry in Unix time.
const GrantExpiry = "slipway/grant-ends"

// grantsPath lists the grants that a restore under way may keep. On a second try the API may be the backup's, or down.
const grantsPath = "/etc/slipway/restore-grants"

// ListGrants gives the binding of each grant.
func ListGrants(ctx context.Context, api *kube.Reader) (grants []metav1.PartialObjectMetadata, _ error) {
	for _, kind := range []string{"ClusterRoleBinding", "RoleBinding"} {
		bindings, err := api.Names(ctx, rbacv1.SchemeGroupVersion.WithKind(kind), "")
		if err != nil {
			return nil, err
		}
		grants = append(grants, slicesx.Filter(bindings, func(binding metav1.PartialObjectMetadata) bool { return binding.Labels[GrantExpiry] != "" })...)
	}
	return grants, nil
}

// revisionOf changes with any edit of a binding, and is the same in a snapshot.
func revisionOf(binding metav1.PartialObjectMetadata) string {
	return string(binding.UID) + "@" + binding.ResourceVersion
}

// NoteGrants comes before the old cluster stops.
type NoteGrants struct {
	// Old are the control-plane hosts of the cluster that gives way, and New those of the restored one.
	Old, New state.Hosts
	// Stopped is true when the old cluster had lost its control plane before this run, as after an earlier try.
	Stopped bool
}

// Pending implements Task.
func (NoteGrants) Pending(context.Context, View) ([]plan.Change, error) {
	return always(plan.Create, grantsPath+" on the control-plane hosts, until the restore has used it")
}

// Apply implements Task.
func (n NoteGrants) Apply(ctx context.Context, env Env) error {
	saved, err := savedGrants(ctx, env, n.New)
	if err != nil {
		return err
	}
	live, answered := n.live(ctx, env)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	text := strings.Join(n.agreed(live, answered, saved), "\n") + "\n"
	for _, h := range n.New {
		if err := env.Connection(h).WriteText(ctx, grantsPath, 0o600, text); err != nil {
			return fmt.Errorf("%s: %w", h.Name, err)
		}
	}
	return nil
}

func savedGrants(ctx context.Context, env Env, hosts state.Hosts) (lists [][]string, _ error) {
	for _, h := range hosts {
		files, err := env.Reader(h).Read(ctx, grantsPath)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", h.Name, err)
		}
		if files.Has(grantsPath) {
			lists = append(lists, strings.Fields(files[grantsPath]))
		}
	}
	return lists, nil
}

// agreed gives the grants that every list has. An earlier try's lists are enough only where nothing can have been revoked since.
func (n NoteGrants) agreed(live []string, answered bool, saved [][]string) []string {
	if !answered && n.Stopped && len(saved) > 0 {
		live = saved[0]
	}
	return slicesx.Filter(live, func(revision string) bool {
		return !slices.ContainsFunc(saved, func(list []string) bool { return !slices.Contains(list, revision) })
	})
}

// live asks the first of the old API servers that works.
func (n NoteGrants) live(ctx context.Context, env Env) (revisions []string, answered bool) {
	var bindings []metav1.PartialObjectMetadata
	ask := func(ctx context.Context) error {
		for _, h := range n.Old {
			ctx, cancel := await.Within(ctx, 15*time.Second)
			api, err := env.APIOf(ctx, h)
			if err == nil {
				bindings, err = ListGrants(ctx, api.Reader)
			}
			if cancel(); err == nil {
				return nil
			}
		}
		return errors.New("no API server answers")
	}
	if ask(ctx) != nil && (n.Stopped || await.Until(ctx, observe.APIPatience, ask) != nil) {
		return nil, false
	}
	return slicesx.Map(bindings, revisionOf), true
}

// RevokeGrants deletes all that NoteGrants has not listed on some hosts. It comes as soon as the restored API works.
type RevokeGrants struct{ Hosts state.Hosts }

// Pending implements Task.
func (RevokeGrants) Pending(context.Context, View) ([]plan.Change, error) {
	return always(plan.Delete, "each grant of 'slipway kubeconfig --user' that the old cluster no longer shows")
}

// Apply implements Task.
func (r RevokeGrants) Apply(ctx context.Context, env Env) error {
	saved, err := savedGrants(ctx, env, r.Hosts[:1])
	if err != nil {
		return err
	}
	var bindings []metav1.PartialObjectMetadata
	if err := kube.Retry(ctx, func(ctx context.Context) (err error) {
		bindings, err = ListGrants(ctx, env.API())
		return err
	}); err != nil {
		return err
	}
	for _, binding := range bindings {
		if !slices.Contains(slices.Concat(saved...), revisionOf(binding)) {
			if err := env.client().Remove(ctx, &binding); err != nil {
				return err
			}
		}
	}
	for _, h := range r.Hosts {
		if err := env.Connection(h).RunAll(ctx, host.Program("rm", "-f", grantsPath)); err != nil {
			return fmt.Errorf("%s: %w", h.Name, err)
		}
	}
	return nil
}
