//go:build e2e && linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// failoverVariable makes the test program a client on the lab's LAN. Its arguments are the command that cuts the link.
const failoverVariable = "SLIPWAY_TEST_FAILOVER"

// failover cuts a host off, and measures until a Namespace can be read through the endpoint again, which needs etcd.
func (s site) failover(host string) time.Duration {
	s.Helper()
	self, err := os.Executable()
	s.check(err)
	s.saveKubeconfig()
	gap, err := time.ParseDuration(s.expect(0, s.onLAN("env", failoverVariable+"=kubeconfig", self, program, "lab", "cut", host), nil).stdout)
	s.check(err)
	return gap
}

func timeFailover() int {
	gap, err := gapAfter(exec.Command(os.Args[1], os.Args[2:]...))
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	fmt.Print(gap)
	return 0
}

func gapAfter(cut *exec.Cmd) (time.Duration, error) {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv(failoverVariable))
	if err != nil {
		return 0, err
	}
	secure, err := rest.TLSConfigFor(config)
	if err != nil {
		return 0, err
	}
	client := http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{TLSClientConfig: secure, DisableKeepAlives: true}}
	answers := func() bool {
		response, err := client.Get(config.Host + "/api/v1/namespaces/default")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}
	if !answers() {
		return 0, fmt.Errorf("%s does not answer before the cut", config.Host)
	}
	// The clock starts before the cut and the requests after it, so the figure errs on the long side.
	begun := time.Now()
	if err := cut.Run(); err != nil {
		return 0, err
	}
	answered, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	for ticks := time.Tick(100 * time.Millisecond); answered.Err() == nil; {
		go func() {
			if answers() {
				stop()
			}
		}()
		select {
		case <-ticks:
		case <-answered.Done():
		}
	}
	if errors.Is(answered.Err(), context.DeadlineExceeded) {
		return 0, fmt.Errorf("%s did not answer within a minute of the cut", config.Host)
	}
	return time.Since(begun).Round(time.Millisecond), nil
}

// benchmarkFailover is how long the demo's API is away when the VIP holder's link is cut.
func benchmarkFailover(b *testing.B, s site) {
	s.TB = b
	var gaps []time.Duration
	for b.Loop() {
		holder := s.vipHolder()
		gaps = append(gaps, s.failover(holder))
		s.lab("mend", holder)
		s.awaitHealthy()
	}
	reportTimes(b, gaps)
}
