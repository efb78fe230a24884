//go:build e2e && linux

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/capi/api"
	"github.com/slipway-k8s/slipway/internal/capi/enroll"
)

// TestHostPool has the manager and the hosts' credentials against a real API server.
func TestHostPool(t *testing.T) {
	h := newHub(newSite(t, ""))
	h.startManager()
	for _, step := range []struct {
		name string
		work func(hub)
	}{
		{"a host's credential reaches only its own status and data", credentialsAreNarrow},
		{"200 machines race for 150 hosts, under two managers", machinesRace},
		{"a machine goes from its claim to its release", machineLives},
		{"a host that holds a forgotten claim is neither offered nor released", orphansAreKept},
		{"moved machines stay provisioned, and their source releases nothing", machinesMove},
		{"a shortage is explained", shortagesAreExplained},
		{"ranges that hold a host or the endpoint are refused", rangesAreJudged},
	} {
		t.Run(step.name, func(t *testing.T) { step.work(hub{site{t, h.folder, h.transcript}, h.api, h.config}) })
	}
}

func merging(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }

func credentialsAreNarrow(h hub) {
	const space = "rights"
	ctx, rights := h.Context(), enroll.Rights{API: h.api, Namespace: space}
	host := func(name string) *api.ByoHost { return &api.ByoHost{ObjectMeta: named(space, name)} }
	data := func(name string) *corev1.Secret { return &corev1.Secret{ObjectMeta: named(space, api.Account(name))} }
	get := func(c client.Client, object client.Object) error {
		return c.Get(ctx, client.ObjectKeyFromObject(object), object)
	}
	h.create(&corev1.Namespace{ObjectMeta: named("", space)}, host("other"), data("other"), data("own"))
	_, err := rights.Invite(ctx, "other")
	h.check(err)
	invitation, err := rights.Invite(ctx, "own")
	h.check(err)
	invited, claiming := h.as(invitation), host("own")
	claiming.Spec.Claim = &api.Claim{Machine: "any"}
	// A new policy takes a moment to count.
	h.eventually(time.Minute, func() error {
		if err := invited.Create(ctx, host("third"), client.DryRunAll); err == nil || !strings.Contains(err.Error(), "only its own host") {
			return errors.Join(err, errors.New("the policy does not refuse another name"))
		}
		return nil
	})
	withClaim := invited.Create(ctx, claiming)
	claiming.Spec = api.HostSpec{Released: "any"}
	withRelease := invited.Create(ctx, claiming)
	h.check(invited.Create(ctx, host("own")))
	token, err := tokenOf(ctx, invited, space, api.Account("own"))
	h.check(err)
	token, err = tokenOf(ctx, h.as(token), space, api.Account("own"))
	h.check(err)
	own := h.as(token)
	const relabel, beat = `{"metadata": {"labels": {"type": "controlplane"}}}`, `{"status": {"state": "Free"}}`
	h.check(errors.Join(get(own, host("own")), get(own, data("own")), own.Status().Patch(ctx, host("own"), merging(beat))))
	_, othersToken := tokenOf(ctx, own, space, api.Account("other"))
	for what, err := range map[string]error{
		"register with a claim":         withClaim,
		"register with a release":       withRelease,
		"relabel with the invitation":   invited.Patch(ctx, host("own"), merging(relabel)),
		"read data with the invitation": get(invited, data("own")),
		"relabel itself":                own.Patch(ctx, host("own"), merging(relabel)),
		"delete itself":                 own.Delete(ctx, host("own")),
		"register again":                own.Create(ctx, host("third")),
		"read another":                  get(own, host("other")),
		"list the hosts":                own.List(ctx, new(api.ByoHostList), client.InNamespace(space)),
		"report for another":            own.Status().Patch(ctx, host("other"), merging(beat)),
		"read another's data":           get(own, data("other")),
		"list the Secrets":              own.List(ctx, new(corev1.SecretList), client.InNamespace(space)),
		"get another's token":           othersToken,
	} {
		if !apierrors.IsForbidden(err) {
			h.Errorf("to %s gives %v", what, err)
		}
	}
	h.check(own.Status().Patch(ctx, host("own"), merging(`{"metadata": {"labels": {"type": "controlplane"}}, "spec": {"claim": {"machine": "any"}}}`)))
	if after := h.host(space, "own"); len(after.Labels) > 0 || after.Spec.Claim != nil {
		h.Errorf("its status has changed the host to %+v", after)
	}
	h.check(rights.Withdraw(ctx, "own"))
	h.eventually(time.Minute, func() error {
		if _, err := tokenOf(ctx, invited, space, api.Account("own")); !apierrors.IsUnauthorized(err) {
			return errors.Join(err, errors.New("the invitation still works"))
		}
		return nil
	})
}

func machinesRace(h hub) {
	_, kill := h.startManager()
	h.addCluster("race", "10.244.0.0/16")
	h.addHosts("race", "h", 150, nil)
	h.addMachines("race", "early", 100, "", nil)
	kill()
	h.startManager()
	h.addMachines("race", "late", 100, "", nil)
	h.awaitClaims("race", 150)
}

func machineLives(h hub) {
	const space = "life"
	ctx, cluster := h.Context(), h.addCluster(space, "10.244.0.0/16")
	copied := &corev1.Secret{ObjectMeta: named(space, api.Account("east0"))}
	hasData := func() bool { return h.api.Get(ctx, client.ObjectKeyFromObject(copied), copied) == nil }
	h.addHosts(space, "any", 1, nil)
	h.addHosts(space, "east", 1, map[string]string{corev1.LabelTopologyZone: "east"})
	h.check(h.api.Patch(ctx, cluster, merging(`{"spec": {"paused": true}}`)))
	h.addMachines(space, "m", 1, "east", nil)
	h.awaitMachine(space, "m0", "Paused Paused")
	h.equal(fmt.Sprint(h.host(space, "east0").Spec.Claim), "<nil>")
	h.check(h.api.Patch(ctx, cluster, merging(`{"spec": {"paused": false}}`)))
	h.awaitMachine(space, "m0", "HostClaimed: east0")
	if hasData() {
		h.Error("a host that has not passed its checks has the data")
	}
	h.reports(space, "east0", api.Installing)
	h.awaitMachine(space, "m0", "HostInstalling")
	hasData()
	h.equal(string(copied.Data[api.DataKey]), mark)
	h.reports(space, "east0", api.Joined)
	machine := h.awaitMachine(space, "m0", "Ready Ready")
	h.equal(fmt.Sprint(machine.Spec.ProviderID, machine.Status.Initialization, machine.Status.Addresses, machine.Status.FailureDomain, hasData()),
		"byoh://east0/"+string(machine.UID[:6])+"{true} [{Hostname east0} {InternalIP 172.20.0.1}]eastfalse")

	h.check(errors.Join(h.api.Delete(ctx, h.host(space, "east0")), h.api.Delete(ctx, machine)))
	h.awaitMachine(space, "m0", "Waiting for the wipe of east0")
	h.equal(h.host(space, "east0").Spec.Released, string(machine.UID))
	h.reports(space, "east0", api.Free)
	h.awaitGone(machine, &api.ByoHost{ObjectMeta: named(space, "east0")})
}

func (h hub) awaitGone(objects ...client.Object) {
	h.Helper()
	for _, gone := range objects {
		h.eventually(time.Minute, func() error {
			if err := h.api.Get(h.Context(), client.ObjectKeyFromObject(gone), gone); !apierrors.IsNotFound(err) {
				return errors.Join(err, fmt.Errorf("%s is held by %q", gone.GetName(), gone.GetFinalizers()))
			}
			return nil
		})
	}
}

// holds is what the agent of h0 sends when it has a claim on record.
func (h hub) holds(namespace, claim string, state api.State) {
	host := h.host(namespace, "h0")
	h.check(h.beat(h.Context(), host, fmt.Sprintf(`, "state": %q, "observedGeneration": %d, "claimID": %q`, state, host.Generation, claim)))
}

func orphansAreKept(h hub) {
	const space = "restored"
	h.addCluster(space, "10.244.0.0/16")
	// The backup calls the host free, so it is claimed before its agent can say otherwise.
	h.addHosts(space, "h", 1, nil)
	h.addMachines(space, "m", 1, "", nil)
	h.awaitMachine(space, "m0", "HostClaimed: h0")
	// What the agent said before the restore has the same generation.
	h.holds(space, "forgotten", api.Joined)
	h.equal(string(h.host(space, "h0").Reported()), "")
	h.holds(space, "forgotten", api.Orphaned)
	h.awaitMachine(space, "m0", "NoHostAvailable")
	h.holds(space, "forgotten", api.Orphaned)
	machine := h.awaitMachine(space, "m0", "0 taken, 0 silent, 0 mismatched, 1 orphaned")
	h.equal(fmt.Sprintf("%+v %q", h.host(space, "h0").Spec, machine.Spec.ProviderID), `{Claim:<nil> Released:} ""`)

	// The machine that it was claimed for gets it back.
	h.holds(space, string(machine.UID), api.Orphaned)
	h.awaitMachine(space, "m0", "HostClaimed: h0")
	h.holds(space, string(machine.UID), api.Joined)
	h.awaitMachine(space, "m0", "Ready Ready")

	// A machine of the backup ends only its own claim, and waits for no wipe.
	h.holds(space, "later", api.Orphaned)
	h.awaitMachine(space, "m0", "HostLost")
	h.check(errors.Join(h.api.Delete(h.Context(), h.host(space, "h0")), h.api.Delete(h.Context(), machine)))
	h.awaitMachine(space, "m0", "Waiting for the wipe")
	h.equal(h.host(space, "h0").Spec.Released, string(machine.UID))
	h.holds(space, "later", api.Orphaned)
	h.awaitGone(machine, &api.ByoHost{ObjectMeta: named(space, "h0")})
}

// machinesMove has the objects as clusterctl makes them, with new UIDs and no status.
func machinesMove(h hub) {
	const space = "moved"
	h.addCluster(space, "10.244.0.0/16")
	claim := &api.Claim{ID: "earlier-uid", Machine: "m0", Cluster: space, ProviderID: "byoh://h0/earlie"}
	machine := &api.ByoMachine{ObjectMeta: named(space, "m0"), Spec: api.MachineSpec{ProviderID: claim.ProviderID}}
	machine.Annotations, machine.Finalizers = map[string]string{api.HostAnnotation: "h0"}, []string{"byomachine.infrastructure.cluster.x-k8s.io"}
	h.create(&api.ByoHost{ObjectMeta: named(space, "h0"), Spec: api.HostSpec{Claim: claim}}, machine)
	h.equal(fmt.Sprint(h.awaitMachine(space, "m0", "slipway hosts reconnect --namespace moved").Status.Initialization), "{true}")
	h.holds(space, claim.ID, api.Joined)
	h.awaitMachine(space, "m0", "Ready Ready")

	h.check(h.api.Patch(h.Context(), machine, merging(`{"metadata": {"annotations": {"clusterctl.cluster.x-k8s.io/delete-for-move": ""}}}`)))
	h.check(h.api.Delete(h.Context(), machine))
	h.awaitGone(machine)
	if after := h.host(space, "h0").Spec; after.Claim == nil || after.Released != "" {
		h.Errorf("the move has left %+v", after)
	}
}

func shortagesAreExplained(h hub) {
	const space = "short"
	ctx, worker := h.Context(), map[string]string{"type": "worker"}
	h.addCluster(space, "10.244.0.0/16")
	h.addHosts(space, "plane", 3, map[string]string{"type": "controlplane"})
	h.addHosts(space, "worker", 2, worker)
	h.reports(space, "worker1", api.Unfit)
	dead := &api.ByoHost{ObjectMeta: metav1.ObjectMeta{Namespace: space, Name: "dead", Labels: worker}}
	h.create(dead)
	dead.Status = api.HostStatus{State: api.Free, ObservedGeneration: 1, Heartbeat: metav1.NewTime(time.Now().Add(-time.Hour))}
	h.check(h.api.Status().Update(ctx, dead))
	h.addMachines(space, "first", 1, "", worker)
	h.awaitMachine(space, "first0", "HostClaimed: worker0")
	h.addMachines(space, "second", 1, "", worker)
	h.awaitMachine(space, "second0", "NoHostAvailable: No free host has type=worker. Of 6 in the namespace short: 1 taken, 1 silent, 3 mismatched, 1 unfit.")
	h.equal(string(h.host(space, "dead").Status.State), "Silent")
	h.reports(space, "dead", api.Free)
	h.awaitMachine(space, "second0", "HostClaimed: dead")
}

func rangesAreJudged(h hub) {
	const space = "ranges"
	cluster := h.addCluster(space, "172.20.0.0/15")
	own := &api.ByoCluster{ObjectMeta: ownedBy("Cluster", cluster), Spec: api.ClusterSpec{FailureDomains: []clusterv1.FailureDomain{{Name: "east"}}}}
	h.create(own)
	conditions := func(c *api.ByoCluster) []metav1.Condition { return c.Status.Conditions }
	awaitCondition(h, own, conditions, "cidr-overlap: Traffic would go astray: the pod range 172.20.0.0/15 overlaps 172.21.0.1 (the API's endpoint).")
	h.equal(fmt.Sprint(own.Status.Initialization), "{false}")
	h.check(h.api.Patch(h.Context(), cluster, merging(`{"spec": {"clusterNetwork": {"pods": {"cidrBlocks": ["172.20.0.0/16"]}}}}`)))
	awaitCondition(h, own, conditions, "Ready Ready")
	h.equal(fmt.Sprint(own.Status.Initialization, own.Status.FailureDomains[0].Name), "{true}east")
	h.addHosts(space, "h", 1, nil)
	h.addMachines(space, "m", 1, "", nil)
	h.awaitMachine(space, "m0",
		"the pod range 172.20.0.0/16 overlaps 172.20.0.1 (host h0). Set the Cluster's spec.clusterNetwork.pods to a range that nothing else uses")
	h.awaitClaims(space, 0)
}

// BenchmarkHostPool is from the start of the manager until each of 1,000 machines has its host, while all their hearts beat.
func BenchmarkHostPool(b *testing.B) {
	const size = 1000
	var times []time.Duration
	var peak float64
	for b.Loop() {
		run := newRound(b)
		h := newHub(newSite(run, ""))
		h.addCluster("large", "10.244.0.0/16")
		h.addMachines("large", "m", size, "", nil)
		h.addHosts("large", "h", size, nil)
		begun := time.Now()
		pid, _ := h.startManager()
		h.awaitClaims("large", size)
		times = append(times, time.Since(begun))
		peak = max(peak, h.peakOf(pid))
		run.end()
	}
	reportTimes(b, times)
	b.ReportMetric(peak, "peak-MiB")
}
