// Package verify proves that a cluster works, by sending real traffic along every path.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Result is how a check ended. One that could not run is skipped, and never passed.
type Result string

// The results.
const (
	Passed  Result = "passed"
	Failed  Result = "failed"
	Skipped Result = "skipped"
)

// Check is one path that traffic takes.
type Check struct {
	Name   string `json:"name"`
	Result Result `json:"result"`
	// Detail says what was sent, or what went wrong and where.
	Detail string `json:"detail"`
}

// Report is all the checks of one run.
type Report struct {
	Checks []Check `json:"checks"`
	// Matrix has each pair of nodes that was tried.
	Matrix []Path `json:"matrix"`
}

// Path is how a download by a pod on one node, from a pod on another, ended.
type Path struct {
	From   string `json:"from"`
	To     string `json:"to"`
	Result Result `json:"result"`
	// SmallOnly is true when it failed, and a small one passed.
	SmallOnly bool `json:"smallOnly,omitempty"`
}

// Failed reports whether any check failed.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Result == Failed })
}

// Route is a way onto the cluster's LAN.
type Route struct {
	// From says where the traffic starts, for people.
	From string
	Dial func(ctx context.Context, address string) (net.Conn, error)
}

// Direct starts on the machine that runs Slipway.
var Direct = Route{From: "this machine", Dial: func(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}}

// Target is a cluster to verify.
type Target struct {
	// File is nil for a cluster of which only the API is at hand.
	File *spec.Cluster
	API  *kube.Client
	// Image has busybox. When it is empty, one is chosen.
	Image string
	// PodTraffic is what the pod network sends between nodes, for a hint about firewalls.
	PodTraffic string
	// Policies is true when the pod network must enforce NetworkPolicy, and NoPolicies says why it will not. With neither, that is tried.
	Policies   bool
	NoPolicies string
	// Sessions says which BGP sessions are up. It is nil when the file has no router.
	Sessions func(context.Context) (string, error)
	// RouteTo chooses the route to a host:port. It is nil without a file.
	RouteTo func(address string) Route

	caughtUp time.Time
}

// skip is why a check could not run.
type skip string

func (s skip) Error() string { return string(s) }

func outcome(name, sent string, err error) Check {
	if reason, ok := errors.AsType[skip](err); ok {
		return Check{name, Skipped, string(reason)}
	}
	if err != nil {
		return Check{name, Failed, err.Error()}
	}
	return Check{name, Passed, sent}
}

// check tries a path until it works.
func (t Target) check(ctx context.Context, name string, try func(context.Context) (string, error)) Check {
	return checkFor(ctx, t.patience(), name, try)
}

func checkFor(ctx context.Context, patience time.Duration, name string, try func(context.Context) (string, error)) Check {
	var sent string
	err := await.Until(ctx, patience, func(ctx context.Context) (err error) {
		if sent, err = try(ctx); errors.As(err, new(skip)) {
			return await.Final(err)
		}
		return err
	})
	return outcome(name, sent, err)
}

// Run makes every check. It fails only when it is interrupted, or cannot remove its probes.
func Run(ctx context.Context, target Target) (report Report, err error) {
	report = Report{Checks: []Check{target.check(ctx, "api", target.apiThroughEndpoint)}, Matrix: []Path{}}
	if report.Failed() && target.File == nil {
		return report, ctx.Err()
	}
	target.caughtUp = caughtUpAt(ctx, target.API.StartTime)
	probes := &probes{Target: target, namespace: "slipway-verify"}
	if may, err := target.API.MayProbe(ctx, probes.namespace); !may {
		return Report{}, cmp.Or(err,
			errors.New("verify needs the rights to make a namespace, and to start pods and run commands in it; doctor works with fewer"))
	}
	defer func() { err = errors.Join(ctx.Err(), probes.remove(context.WithoutCancel(ctx))) }()

	paths := []struct {
		name string
		try  func(context.Context) (string, error)
	}{{"service", probes.service}, {"dns", probes.dns}, {"node-port", probes.nodePort}, {"load-balancer", probes.loadBalancer}, {"ingress", probes.ingress}}
	sent, startErr := probes.start(ctx)
	report.Checks = append(report.Checks, outcome("pods", sent, startErr))
	network := Check{"pod-to-pod", Skipped, "it needs a probe pod on every node"}
	if startErr == nil {
		network = target.check(ctx, network.Name, probes.podToPod)
	}
	// Every other path ends in a pod, so over a broken pod network they could only repeat that failure.
	rest := make([]Check, len(paths))
	var running sync.WaitGroup
	for i, path := range paths {
		rest[i] = Check{path.name, Skipped, "it needs a working pod network"}
		if startErr == nil && network.Result != Failed {
			running.Go(func() { rest[i] = target.check(ctx, path.name, path.try) })
		}
	}
	running.Wait()
	if len(probes.windowsNodes) > 0 {
		if rest = append(rest, Check{"windows", Skipped, "it needs a working pod network"}); startErr == nil && network.Result != Failed {
			rest[len(paths)] = probes.windows(ctx)
		}
	}
	if target.File != nil && len(target.File.DNS.Forward) > 0 {
		forwarding := Check{"dns-forward", Skipped, "it needs a working pod network"}
		if startErr == nil && network.Result != Failed {
			forwarding = checkFor(ctx, max(reloadTime, target.patience()), forwarding.Name, probes.forwarding)
		}
		rest = append(rest, forwarding)
	}
	policy := Check{"network-policy", Skipped, "it needs a working pod network"}
	if startErr == nil && network.Result != Failed {
		sent, err := probes.networkPolicy(ctx)
		policy = outcome(policy.Name, sent, err)
	}
	report.Checks = slices.Concat(report.Checks, []Check{network}, rest, []Check{policy})
	if target.Sessions != nil {
		report.Checks = append(report.Checks, target.check(ctx, "bgp", target.Sessions))
	}
	report.Matrix = append(report.Matrix, probes.matrix...)
	return report, nil
}

// apiThroughEndpoint also proves that the certificate has the endpoint's name.
func (t Target) apiThroughEndpoint(ctx context.Context) (string, error) {
	if t.File == nil {
		return t.API.Server() + " answers from " + Direct.From, t.API.Ready(ctx)
	}
	endpoint := t.File.ControlPlane.Endpoint.String()
	route := t.RouteTo(endpoint)
	api, err := t.API.Via(endpoint, route.Dial)
	if err == nil {
		err = api.Ready(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("%s does not answer from %s: %w; 'slipway status' shows who holds the address", endpoint, route.From, err)
	}
	return fmt.Sprintf("%s answers from %s", endpoint, route.From), nil
}
