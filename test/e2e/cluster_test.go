//go:build e2e && linux

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// These are questions that several tests ask of a cluster. The types repeat the JSON on purpose: it is a contract.

type status struct {
	Healthy bool
	Ingress string
	Nodes   []struct {
		Name, Address        string
		Ready, API, HoldsVIP bool
	}
}

type checks struct {
	Checks []struct{ Name, Result, Detail string }
	Matrix []struct{ From, To, Result string }
}

// results is a line such as "api=passed dns=failed".
func (c checks) results() string {
	var words []string
	for _, check := range c.Checks {
		words = append(words, check.Name+"="+check.Result)
	}
	return strings.Join(words, " ")
}

const allPassed = "api=passed pods=passed pod-to-pod=passed service=passed dns=passed node-port=passed load-balancer=passed " +
	"ingress=passed network-policy=passed"

// refused expects a command to stop on one error, and returns its message and fix.
func (s site) refused(rule string, args ...string) string {
	s.Helper()
	first := decode[diagnosis](s, s.slipway(3, append(args, "-o", "json")...).stdout).Findings[0]
	s.equal(first.Severity+" "+first.Rule, "error "+rule)
	return first.Message + " " + first.Fix
}

func (s site) status() status { return decode[status](s, s.slipway(0, "status", "-o", "json").stdout) }

func (s site) awaitHealthy() {
	s.Helper()
	s.eventually(6*time.Minute, func() error {
		if got := s.onLAN(program, "status"); got.code != 0 {
			return errors.New(got.String())
		}
		return nil
	})
}

func (s site) vipHolder() string {
	s.Helper()
	for _, node := range s.status().Nodes {
		if node.HoldsVIP {
			return node.Name
		}
	}
	s.Fatal("no host holds the VIP")
	return ""
}

func (s site) awaitPage(timeout time.Duration, want string, curlArgs ...string) {
	s.Helper()
	s.eventually(timeout, func() error {
		if got := s.onLAN(slices.Concat([]string{"curl", "--silent", "--show-error", "--max-time", "3"}, curlArgs)...); strings.TrimSpace(got.stdout) != want {
			return fmt.Errorf("%s answered %q", curlArgs, got)
		}
		return nil
	})
}

func (s site) servesApps(ingress string, timeout time.Duration) {
	s.Helper()
	for _, app := range []string{"app1", "app2"} {
		s.awaitPage(timeout, "Hello from "+app, "http://"+ingress+"/"+app)
	}
}

// identity is the same for as long as it is the same cluster.
func (s site) identity(host string) string {
	s.Helper()
	return s.sh(host, `sha256sum </etc/kubernetes/pki/ca.crt; kubectl get namespace kube-system -o jsonpath='{.metadata.uid}'`)
}

// isWhole checks what every finished apply must leave, however it got there.
func (s site) isWhole(controlPlane ...string) {
	s.Helper()
	first := controlPlane[0]
	s.slipway(0, "plan", "--exit-code")
	s.equal(s.sh(first, `etcdctl member list | awk -F', ' '$2 == "started" && $6 == "false" {print $3; next} {print "bad"}' | sort | xargs`),
		strings.Join(slices.Sorted(slices.Values(controlPlane)), " "))
	s.equal(s.sh(first, `kubeadm token list; ls /run/slipway/*.yaml 2>/dev/null || true`), "")
	s.equal(s.sh(first, `kubectl get namespace slipway-verify --ignore-not-found`), "")
}
