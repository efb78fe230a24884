//go:build e2e && linux

package e2e

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/slipway-k8s/slipway/internal/await"
)

var program, bundle string

func TestMain(m *testing.M) {
	if os.Getenv(failoverVariable) != "" {
		os.Exit(timeFailover())
	}
	for variable, run := range map[string]func() error{loadVariable: runLoad, raceVariable: runStopwatch} {
		if os.Getenv(variable) == "" {
			continue
		}
		if err := run(); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	if bundle = os.Getenv("SLIPWAY_TEST_BUNDLE"); bundle == "" && os.Getenv(ownFile) == "" {
		fmt.Fprintln(os.Stderr, "SLIPWAY_TEST_BUNDLE is not set; run these tests with 'make test'")
		os.Exit(1)
	}
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	folder, err := os.MkdirTemp("", "slipway-e2e")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	program = filepath.Join(folder, "slipway")
	if output, err := exec.Command("go", "build", "-o", program, "../../cmd/slipway").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "%v\n%s", err, output)
		return 1
	}
	return m.Run()
}

// site is a folder with a cluster file, and its lab.
type site struct {
	testing.TB
	folder string
	// transcript is all that the program has printed.
	transcript *strings.Builder
}

// newSite takes the cluster file without its first two lines.
func newSite(t testing.TB, file string) site {
	s := site{t, t.TempDir(), new(strings.Builder)}
	s.write("cluster.yaml", "apiVersion: slipway/v1\nkind: Cluster\n"+file)
	return s
}

// demoSite is the README's demo under a name of its own.
func demoSite(t testing.TB) site {
	s := site{t, t.TempDir(), new(strings.Builder)}
	s.check(os.CopyFS(s.folder, os.DirFS("../../examples/demo")))
	s.edit("cluster.yaml", "name: demo", "name: e2e-demo")
	return s
}

// withDemoApps puts the demo's manifests in the folder apps.
func (s site) withDemoApps() site {
	s.check(os.CopyFS(filepath.Join(s.folder, "apps"), os.DirFS("../../examples/demo/apps")))
	return s
}

// up starts the lab, and ends it with the test. One that a killed test left goes first.
// With SLIPWAY_TEST_KEEP set, the lab is used as it is and left running, for work on one step, and the program's output is shown.
func (s site) up(flags ...string) site {
	if os.Getenv("SLIPWAY_TEST_KEEP") == "" {
		s.lab("down")
		s.Cleanup(func() { s.lab("down") })
	}
	s.lab(append([]string{"up"}, flags...)...)
	return s
}

// step is a subtest that the later ones build on, so a failure ends the test.
func (s site) step(name string, work func(site)) {
	passed := s.TB.(*testing.T).Run(name, func(t *testing.T) { work(site{t, s.folder, s.transcript}) })
	if !passed {
		s.FailNow()
	}
}

// longStep is one that only 'make e2e' runs.
func (s site) longStep(name string, work func(site)) {
	if !testing.Short() {
		s.step(name, work)
	}
}

func (s site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) write(name, content string) {
	path := filepath.Join(s.folder, name)
	s.check(os.MkdirAll(filepath.Dir(path), 0o755))
	s.check(os.WriteFile(path, []byte(content), 0o600))
}

func (s site) read(name string) string {
	content, err := os.ReadFile(filepath.Join(s.folder, name))
	s.check(err)
	return string(content)
}

// edit replaces text in a file, and returns a function that puts it back.
func (s site) edit(name, old, replacement string) (undo func()) {
	s.Helper()
	before := s.read(name)
	s.contains(before, old)
	s.write(name, strings.Replace(before, old, replacement, 1))
	return func() { s.write(name, before) }
}

// commandLimit is when a command is killed. A part of the conformance suite takes longest.
const commandLimit = 45 * time.Minute

func (s site) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), slowed(commandLimit))
	s.Cleanup(cancel)
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.WaitDelay = s.folder, 10*time.Second
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command
}

type result struct {
	code           int
	stdout, stderr string
}

func (r result) String() string { return r.stdout + r.stderr }

func (s site) run(args ...string) result {
	s.Helper()
	var stdout, stderr bytes.Buffer
	command := s.command(args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		s.Fatal(err)
	}
	return result{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (s site) expect(code int, got result, what []string) result {
	s.Helper()
	if got.code != code {
		s.Fatalf("%q ended with %d, not %d:\n%s", what, got.code, code, got)
	}
	return got
}

func (s site) lab(args ...string) {
	s.Helper()
	s.expect(0, s.run(append([]string{"lab"}, args...)...), args)
}

// onLAN runs any command on the lab's LAN.
func (s site) onLAN(args ...string) result {
	s.Helper()
	return s.run(append([]string{"lab", "exec", "--"}, args...)...)
}

func inLab(args []string) []string {
	switch args[0] {
	case "apply":
		args = append(args, "--yes", "--log", "apply.log", "--bundle", bundle)
	case "plan", "check":
		args = append(args, "--bundle", bundle)
	case "restore":
		args = append(args, "--yes", "--log", "apply.log", "--bundle", bundle)
	case "reset", "reboot":
		args = append(args, "--yes", "--log", "apply.log")
	case "certs":
		if slices.Contains(args, "renew") {
			args = append(args, "--yes", "--log", "apply.log")
		}
	}
	return append([]string{"lab", "exec", "--", program}, args...)
}

// slipway runs the program in the lab, and expects an exit code.
func (s site) slipway(code int, args ...string) result {
	s.Helper()
	got := s.run(inLab(args)...)
	s.transcript.WriteString(got.String())
	if os.Getenv("SLIPWAY_TEST_KEEP") != "" {
		fmt.Fprintf(s.Output(), "$ slipway %s\n%s", strings.Join(args, " "), got)
	}
	return s.expect(code, got, args)
}

// applyUntil runs apply until a line matches, then calls act and waits for the end.
func (s site) applyUntil(pattern string, act func(*os.Process), flags ...string) result {
	s.Helper()
	return s.runUntil(append([]string{"apply"}, flags...), pattern, act)
}

func (s site) runUntil(args []string, pattern string, act func(*os.Process)) result {
	s.Helper()
	command := s.command(inLab(args)...)
	var stdout, stderr bytes.Buffer
	pipe, err := command.StdoutPipe()
	s.check(err)
	command.Stderr = &stderr
	s.check(command.Start())
	matched, line := false, regexp.MustCompile(pattern)
	for lines := bufio.NewScanner(io.TeeReader(pipe, &stdout)); lines.Scan(); {
		if !matched && line.MatchString(lines.Text()) {
			matched = true
			act(command.Process)
		}
	}
	_ = command.Wait() // the caller judges the code
	got := result{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	s.transcript.WriteString(got.String())
	if !matched {
		s.Fatalf("%s ended with no line like %q:\n%s", args[0], pattern, got)
	}
	return got
}

// try runs a script on a host as root. It goes in on standard input, so it reaches no command line or journal.
func (s site) try(host, script string) (string, error) {
	// Waits log in again and again, and the default key exchange would take the cores from what they wait for.
	command := s.command("lab", "exec", "--", "ssh", "-o", "KexAlgorithms=curve25519-sha256", "-o", "LogLevel=error",
		"-o", fmt.Sprint("ConnectTimeout=", slowed(5*time.Second).Seconds()), host, "sudo", "-i", "bash", "-eo", "pipefail")
	command.Stdin = strings.NewReader("{\n" + script + "\n} </dev/null\n")
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("on %s: %s: %w\n%s", host, script, err, output)
	}
	return strings.TrimSpace(string(output)), err
}

func (s site) sh(host, script string) string {
	s.Helper()
	output, err := s.try(host, script)
	s.check(err)
	return output
}

func (s site) eventually(timeout time.Duration, condition func() error) {
	s.Helper()
	s.check(await.Until(s.Context(), timeout, func(context.Context) error { return condition() }))
}

// awaitOn returns once a script succeeds.
func (s site) awaitOn(host, script string) {
	s.Helper()
	s.eventually(slowed(3*time.Minute), func() error {
		_, err := s.try(host, script)
		return err
	})
}

func (s site) contains(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

// inOrder expects each part after the one before it.
func (s site) inOrder(text string, parts ...string) {
	s.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			s.Fatalf("%q is missing, or too early, in:\n%s", part, text)
		}
	}
}

func (s site) equal(got, want string) {
	s.Helper()
	if got != want {
		s.Fatal(udiff.Unified("want", "got", want+"\n", got+"\n"))
	}
}

func decode[Report any](s site, text string) (report Report) {
	s.Helper()
	if err := json.Unmarshal([]byte(text), &report); err != nil {
		s.Fatalf("%v in:\n%s", err, text)
	}
	return report
}
