package manager

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/capi/api"
	"github.com/slipway-k8s/slipway/internal/rules"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// need is what a machine asks of a host.
type need struct {
	claimID  string
	selector labels.Selector
	// zone is empty when any will do.
	zone   string
	ranges rules.Ranges
}

// standing is why a host is not for a machine. It is empty for one that is.
type standing string

const (
	taken      standing = "taken"
	silent     standing = "silent"
	mismatched standing = "mismatched"
	unfit      standing = "unfit"
	paused     standing = "paused"
	wiping     standing = "being wiped"
	orphaned   standing = "orphaned"
	inRange    standing = "in the cluster's ranges"
)

func (n need) standingOf(host *api.ByoHost, now time.Time) standing {
	address, _ := netip.ParseAddr(host.Status.Address) // the API has checked it
	switch {
	case !n.selector.Matches(labels.Set(host.Labels)) || n.zone != "" && n.zone != host.Labels[corev1.LabelTopologyZone]:
		return mismatched
	case host.Spec.Claim != nil:
		return taken
	case host.IsSilent(now) || host.Status.State == api.Silent:
		return silent
	case api.Paused(host) || host.Status.State == api.Halted || !host.DeletionTimestamp.IsZero():
		return paused
	case host.Reported() == api.Unfit:
		return unfit
	// A restore can leave a machine waiting for the very host that it had got.
	case host.Reported() == api.Orphaned && host.Status.ClaimID == n.claimID:
		return ""
	case host.Reported() == api.Orphaned:
		return orphaned
	case host.Reported() != api.Free:
		return wiping
	case n.ranges.Pods.Contains(address) || n.ranges.Services.Contains(address):
		return inRange
	}
	return ""
}

// pool chooses hosts. Its promises only spare machines from colliding while the cache lags; the API's conflicts keep a host from two.
type pool struct {
	client.Reader
	mu       sync.Mutex
	promises map[client.ObjectKey]promise
}

// promise holds until the host's spec changes.
type promise struct {
	machine, host types.UID
	generation    int64
}

// choose gives the host that holds the machine's claim already, or the first by name that fits, or says why none does.
func (p *pool) choose(ctx context.Context, machine *api.ByoMachine, wanted need) (*api.ByoHost, verdict, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var list api.ByoHostList
	if err := p.List(ctx, &list, client.InNamespace(machine.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, verdict{}, err
	}
	var chosen *api.ByoHost
	now, others := time.Now(), map[standing][]*api.ByoHost{}
	for i := range list.Items {
		host := &list.Items[i]
		found := wanted.standingOf(host, now)
		if made := p.promises[client.ObjectKeyFromObject(host)]; found == "" && made.host == host.UID && made.generation == host.Generation &&
			made.machine != machine.UID {
			found = taken
		}
		if found != "" {
			others[found] = append(others[found], host)
		} else if chosen == nil || host.Reported() == api.Orphaned || chosen.Reported() != api.Orphaned && host.Name < chosen.Name {
			chosen = host
		}
	}
	if chosen == nil {
		return nil, wanted.shortage(machine.Namespace, len(list.Items), others), nil
	}
	p.promises[client.ObjectKeyFromObject(chosen)] = promise{machine.UID, chosen.UID, chosen.Generation}
	return chosen.DeepCopy(), verdict{}, nil
}

// forget ends a promise to a machine, if there is one.
func (p *pool) forget(machine *api.ByoMachine, host string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if key := (client.ObjectKey{Namespace: machine.Namespace, Name: host}); p.promises[key].machine == machine.UID {
		delete(p.promises, key)
	}
}

func (n need) shortage(namespace string, count int, hosts map[standing][]*api.ByoHost) verdict {
	for _, host := range hosts[inRange] {
		n.ranges.Hosts = append(n.ranges.Hosts, spec.Host{Name: host.Name, Address: netip.MustParseAddr(host.Status.Address)})
	}
	if len(n.ranges.Hosts) > 0 {
		return overlapIn(n.ranges)
	}
	if count == 0 {
		return verdict{noHost, "The namespace " + namespace + " has no hosts. Add some with 'slipway hosts enroll'."}
	}
	var counts []string
	for i, kind := range []standing{taken, silent, mismatched, unfit, paused, wiping, orphaned} {
		if i < 3 || len(hosts[kind]) > 0 {
			counts = append(counts, fmt.Sprint(len(hosts[kind]), " ", kind))
		}
	}
	wanted := cmp.Or(n.selector.String(), "any labels")
	if n.zone != "" {
		wanted += " in the zone " + n.zone
	}
	return verdict{noHost, fmt.Sprintf("No free host has %s. Of %d in the namespace %s: %s. "+
		"Enrol another, or see 'kubectl get byohosts -o wide --show-labels'.", wanted, count, namespace, strings.Join(counts, ", "))}
}

const noHost = "NoHostAvailable"
