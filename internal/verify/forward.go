package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// reloadTime is how long CoreDNS may go on with old settings: 90 s for its kubelet, and 45 s until it looks at the file.
const reloadTime = 150 * time.Second

const silence = "no answer"

var soaResult = regexp.MustCompile(`(?m)origin = \S+|no servers could be reached|: [A-Z]{6,}$`)

// soaAnswer is what matters of the output of busybox's nslookup.
func soaAnswer(output string) string {
	switch found := soaResult.FindString(output); {
	case strings.HasPrefix(found, "origin"):
		return "the SOA of " + strings.ToLower(strings.TrimPrefix(found, "origin = "))
	case strings.HasPrefix(found, ": "):
		return found[2:]
	case found != "" || !strings.Contains(output, "Server:"):
		return silence
	}
	return "no record"
}

// askSOA asks one name server, or with none the pod's own.
func (p *probes) askSOA(ctx context.Context, zone string, server ...string) (string, error) {
	args := append([]string{strings.TrimSuffix(zone, ".") + "."}, server...)
	output, err := p.runScript(ctx, &p.pods[0], `nslookup -type=soa -timeout=$limit "$@" 2>&1; true`, args...)
	return soaAnswer(output), err
}

// forwarding compares answers, as a resolver that does not know a zone answers too.
func (p *probes) forwarding(ctx context.Context) (string, error) {
	var servers corev1.PodList
	if err := p.API.List(ctx, &servers, kube.DNSServers); err != nil {
		return "", err
	}
	resolvers := []corev1.Pod{{}}
	for _, pod := range servers.Items {
		if kube.PodReady(&pod) && pod.DeletionTimestamp == nil {
			resolvers = append(resolvers, pod)
		}
	}
	var zones []string
	var skipped error
	for _, forward := range p.File.DNS.Forward {
		if err := p.forwards(ctx, forward, resolvers); errors.As(err, new(skip)) {
			skipped = err
		} else if err != nil {
			return "", err
		}
		zones = append(zones, forward.Zone)
	}
	return "pods get the answers of the name servers for " + strings.Join(zones, ", "), skipped
}

// forwards takes a blank pod for the name server that pods are given.
func (p *probes) forwards(ctx context.Context, forward spec.Forward, resolvers []corev1.Pod) error {
	var expected []string
	for _, server := range forward.Servers() {
		answer, err := p.askSOA(ctx, forward.Zone, server)
		if err != nil {
			return err
		}
		if answer != silence {
			expected = append(expected, answer)
		}
	}
	if len(expected) == 0 {
		return fmt.Errorf("no name server of the zone %s answers a pod on %s: %s; check those servers, and the firewalls before them",
			forward.Zone, p.pods[0].Spec.NodeName, strings.Join(forward.Servers(), ", "))
	}
	// CoreDNS gives that too where it reaches no server.
	if expected = slices.DeleteFunc(expected, func(answer string) bool { return answer == "SERVFAIL" }); len(expected) == 0 {
		return skip("the name servers of the zone " + forward.Zone + " give SERVFAIL for its SOA, which proves nothing")
	}
	for _, resolver := range resolvers {
		answer, err := p.askSOA(ctx, forward.Zone, strings.Fields(resolver.Status.PodIP)...)
		if err != nil {
			return err
		}
		if !slices.Contains(expected, answer) {
			return fmt.Errorf("for the zone %s, %s gives %s, and the zone's own server gives %s; run apply, and read the log of CoreDNS in kube-system",
				forward.Zone, cmp.Or(resolver.Name, "the pods' name server"), answer, expected[0])
		}
	}
	return nil
}
