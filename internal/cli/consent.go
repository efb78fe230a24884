package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/engine"
)

// declined is a run that had no consent. It says how to give it.
type declined string

func (d declined) Error() string { return "nothing was changed; " + string(d) }

// consent is an answer, or flags that say as much.
func (c *change) consent(ctx context.Context, name string, loss engine.Loss, byName bool) error {
	var volumes []string
	for _, volume := range loss.Volumes {
		volumes = append(volumes, volume.Name)
	}
	if c.yes {
		if len(loss.Hosts) > 0 && !byName && !c.request.Prune {
			return declined("removing " + strings.Join(loss.Hosts, ", ") + " needs --prune as well as --yes")
		}
		if loss.WithoutAPI && !c.withoutAPI {
			return declined("the API does not answer, and 'slipway doctor' says why; " +
				"to wipe the hosts with no drain and no look at their volumes, give --without-api")
		}
		if slices.ContainsFunc(volumes, func(volume string) bool { return !slices.Contains(c.abandon, volume) }) {
			return declined("to leave those volumes out of reach, name them with --abandon " + strings.Join(volumes, ","))
		}
		return nil
	}
	question := "Go ahead"
	if len(loss.Hosts) > 0 {
		question = "Remove " + strings.Join(loss.Hosts, ", ")
	}
	if len(volumes) > 0 {
		question += ", and abandon the volumes " + strings.Join(volumes, ", ")
	}
	if loss.WithoutAPI {
		question += ", with no drain and no look at the volumes"
	}
	// The time that the run reports starts with the answer.
	defer func() { c.request.Now = time.Now() }()
	if byName {
		if c.ask(ctx, question+"? Type the cluster's name to do so: ") != name {
			return declined("type " + name + ", or give --yes")
		}
	} else if answer := c.ask(ctx, question+"? [y/N] "); answer != "y" && answer != "yes" {
		return declined("answer yes, or give --yes")
	}
	return nil
}

func (c *change) ask(ctx context.Context, question string) string {
	answer, _ := (&terminal{prompts: c.stderr}).Line(ctx, question) // no answer is no consent
	return strings.ToLower(answer)
}
