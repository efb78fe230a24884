//go:build e2e && linux

package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// raceVariable makes the test program a stopwatch on the lab's LAN. It names the page, and the arguments are the command.
const raceVariable = "SLIPWAY_TEST_RACE"

const firstPage = "first page"

// runStopwatch prints the command's lines, each after its time, and one more for the first page.
func runStopwatch() error {
	command := exec.Command(os.Args[1], os.Args[2:]...)
	command.Stderr = os.Stderr
	output, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	begun := time.Now()
	if err := command.Start(); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(context.Background())
	group.Go(func() error {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			fmt.Println(time.Since(begun), lines.Text())
		}
		return command.Wait()
	})
	group.Go(func() error {
		err := awaitHello(ctx, os.Getenv(raceVariable))
		fmt.Println(time.Since(begun), firstPage)
		return err
	})
	return group.Wait()
}

// awaitHello asks five times a second, however long each request hangs.
func awaitHello(ctx context.Context, url string) error {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()
	served, stop := context.WithCancel(ctx)
	defer stop()
	browser := http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	for ticks := time.Tick(200 * time.Millisecond); served.Err() == nil; {
		go func() {
			if response, err := browser.Get(url); err == nil {
				defer response.Body.Close()
				if page, _ := io.ReadAll(response.Body); strings.HasPrefix(string(page), "Hello") {
					stop()
				}
			}
		}()
		select {
		case <-ticks:
		case <-served.Done():
		}
	}
	return ctx.Err()
}

// runner is one side of the race.
type runner struct {
	name    string
	command []string
	// phases each end with the last line that matches.
	phases []racePhase
	times  map[string][]time.Duration
}

type racePhase struct{ name, line string }

func (r *runner) run(s site) {
	self, err := os.Executable()
	s.check(err)
	s.lab("down")
	s.lab("up")
	// What earlier runs have written would else be flushed in this one.
	s.tool(".", "sync")
	got := s.expect(0, s.onLAN(slices.Concat([]string{"env", raceVariable + "=http://192.168.64.180/app1", self}, r.command)...), r.command)
	if os.Getenv("SLIPWAY_TEST_KEEP") != "" {
		fmt.Print(got)
	}
	var shown []string
	for _, phase := range r.phases {
		found := regexp.MustCompile(`(?m)^(\S+) .*`+phase.line).FindAllStringSubmatch(got.stdout, -1)
		if found == nil {
			s.Fatalf("%s has no line like %q:\n%s", r.name, phase.line, got)
		}
		at, err := time.ParseDuration(found[len(found)-1][1])
		s.check(err)
		r.times[phase.name], shown = append(r.times[phase.name], at), append(shown, fmt.Sprintf("%s %.1f", phase.name, at.Seconds()))
	}
	fmt.Printf("%-9s %s\n", r.name+":", strings.Join(shown, ", "))
}

// summarize gives the median time to the first page.
func (r *runner) summarize() time.Duration {
	median := func(name string) time.Duration {
		return slices.Sorted(slices.Values(r.times[name]))[len(r.times[name])/2]
	}
	fmt.Printf("\n%-18s %7s %7s %7s\n", r.name, "median", "least", "most")
	for _, phase := range r.phases {
		times := r.times[phase.name]
		fmt.Printf("  %-16s %6.1fs %6.1fs %6.1fs\n", phase.name, median(phase.name).Seconds(), slices.Min(times).Seconds(), slices.Max(times).Seconds())
	}
	return median(firstPage)
}

// BenchmarkRace is from blank hosts to the first page through the ingress, for a script and for Slipway in turn. Each time is from the start.
func BenchmarkRace(b *testing.B) {
	s := demoSite(b).up()
	s.writeBaseline()
	baseline := &runner{"baseline", []string{"./baseline.sh"}, []racePhase{
		{"staged", "phase: stage"}, {"init", "phase: init"}, {"control planes", "phase: control planes"}, {"workers", "phase: workers"},
		{"add-ons", "phase: add-ons"}, {firstPage, firstPage},
	}, map[string][]time.Duration{}}
	own := &runner{"slipway", inLab([]string{"apply", "--trace", "trace.json"})[3:], []racePhase{
		{"check and plan", "make the new cluster"}, {"init", "Create the control plane done"}, {"workers", "Join the cluster done"},
		{"add-ons", "Start Traefik done"},
		{firstPage, firstPage}, {"control planes", "the control plane done"}, {"verify", " is up "},
	}, map[string][]time.Duration{}}
	for b.Loop() {
		baseline.run(s)
		own.run(s)
	}
	slow := baseline.summarize()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(own.summarize().Seconds()/slow.Seconds(), "ratio")
}
