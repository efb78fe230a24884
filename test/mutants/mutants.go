package main

import "slices"

var mutants = slices.Concat(guards, edges, faults)

// guards each remove one of the engine's.
var guards = []mutant{
	{"no drain", "engine/guard.go", "slices.Concat(d.drain(), ", "slices.Concat("},
	{"no uncordon", "engine/guard.go", ", d.uncordon())", ")"},
	{"no hand-over of the VIP", "engine/guard.go", "d.handOverVIP(), ", ""},
	{"no return of the VIP", "engine/guard.go", "d.resumeVIP(), ", ""},
	{"no health gate", "engine/guard.go", "d.healthGate(), ", ""},
	{"no check before the hand-over", "engine/guard.go", "d.checkControlPlane(), ", ""},
	{"no look just before the operation", "engine/guard.go", "return d.awaitSafe(ctx, op.Effects)", "return nil"},
	{"no host readied for the VIP", "engine/vip.go", ", before: d.readyPeers", ""},
	{"no quorum check for a stop", "engine/quorum.go", "return healthy, members.MayStop(h.Address)", "return healthy, nil"},
	{"no quorum check for a removal", "engine/quorum.go", "return others, members.MayRemove(h.Address)", "return others, nil"},
	{"no check for a join", "engine/quorum.go", "return healthy, members.MayAdd()", "return healthy, nil"},
	{"no quorum check without the API", "engine/quorum.go", "return await.Until(ctx, d.Want.Wait, d.mayStopWithoutAPI)", "return nil"},
	{"no other API server", "engine/quorum.go", "UseAPIServer(ctx, d.peers)", "UseAPIServer(ctx, append(state.Hosts{d.host}, d.peers...))"},
	{"no rehearsal", "engine/engine.go", "return p, p.rehearse(ctx)", "return p, nil"},
	{"no consent", "engine/consent.go", "p.Steps.ChangeCount() > 0", "false"},
	{"no host named for consent", "engine/consent.go", "erased[d.host.Name] = true", ""},
}

// edges each remove one order.
var edges = []mutant{
	{"join before the host is prepared", "workflow/join.go",
		`return next(h, join(want, h, "Join the cluster"))`, `return join(want, h, "Join the cluster").Reaches(workOn(h))`},
	{"control-plane hosts join together", "workflow/join.go", "op.OneByOne(joiningControlPlane(now, want)", "op.AllAtOnce(joiningControlPlane(now, want)"},
	{"workers join before the control plane is updated", "workflow/apply.go", ".After(controlPlaneUpdated)", ""},
	{"workers are updated beside the control plane", "workflow/apply.go", "members := op.Seq(", "members := op.Par("},
	{"hosts join before the cluster is ready for them", "workflow/apply.go",
		"op.Seq(controlPlane, op.Par(members, workers))", "op.Par(controlPlane, members, workers)"},
	{"the backup runs beside the upgrade", "workflow/apply.go", "controlPlane := op.Seq(", "controlPlane := op.Par("},
	{"control-plane hosts are updated together", "workflow/update.go", "return op.OneByOne(hosts, func", "return op.AllAtOnce(hosts, func"},
	{"workers are updated together", "workflow/update.go", "want.BatchSize()", "100"},
	{"a host with no VIP pod starts it first", "workflow/endpoint.go", "return !slices.Contains(now.WithoutVIPPod, h.Name)", "return true"},
	{"departing hosts keep the VIP", "workflow/endpoint.go", "		releaseDepartingVIPs(now, want),\n", ""},
	{"add-ons start before the nodes are ready", "workflow/addons.go", "dns.After(workloadNodesReady)", "dns"},
	{"a host is wiped before it is halted", "workflow/reset.go",
		`halt(want, h, "Stop Kubernetes"), wipe(want, h)`, `wipe(want, h), halt(want, h, "Stop Kubernetes")`},
	{"the backup is restored beside the old cluster", "workflow/restore.go", "graph.Phase = op.Seq(", "graph.Phase = op.Par("},
	{"an unmarked host gets the VIP", "workflow/endpoint.go", "op.If(unmarked, markNode(want, h))", "op.If(unmarked, op.Phase{})"},
	{"valid certificates are renewed first", "workflow/renew.go", `.First(func(h *state.Host) bool { return h.HasExpiredCertificate("", want.Now) })`, ""},
}

// faults are of the kinds that a released Slipway had in its workflows.
var faults = []mutant{
	{"a resumed upgrade takes a backup", "workflow/update.go", " && !upgradeHasBegun(now, want)", ""},
	{"a kubelet's update declares no effect on etcd", "workflow/update.go", "controlPlaneOf(h)|op.StopsPodsOnUpgrade", "op.StopsPodsOnUpgrade"},
	{"an etcd member is matched by its address alone", "desired/departures.go", "(index < 0 || listed.HasClusterFiles())", "index < 0"},
	{"a stranger's node is removed", "desired/departures.go", "if c.IsForeign(now, node) {", "if false {"},
	{"a failed probe lifts the guards of a renewal", "workflow/renew.go", "		return ErrNeedsAPI\n", ""},
	{"a failed probe lifts the guards of a reset", "workflow/reset.go", "case len(leaving) > 0 && !apiWorks:", "case false:"},
	{"blank hosts outvote one that is silent", "workflow/review.go", "i >= 0 && !now.Exists()", "false"},
}
