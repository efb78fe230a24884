//go:build e2e && linux

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

type finding struct {
	Rule, Severity, Subject, Message, Fix, Command string
	Hosts, Symptoms                                []string
	MendedByApply                                  bool
}

type diagnosis struct {
	Findings []finding
	Skipped  []struct {
		Rules  []string
		Reason string
	}
}

// diagnose runs check or doctor, whose exit code must follow from its findings.
func (s site) diagnose(args ...string) diagnosis {
	s.Helper()
	got := s.run(inLab(append(args, "-o", "json"))...)
	s.transcript.WriteString(got.String())
	report, code := decode[diagnosis](s, got.String()), 0
	if slices.ContainsFunc(report.Findings, func(f finding) bool { return f.Severity == "error" }) {
		code = 3
	}
	s.expect(code, got, args)
	return report
}

// unusual leaves out what is true of every lab: the kit's Kubernetes is past its end of life, and all twins share one disk.
func (d diagnosis) unusual() []finding {
	return slices.DeleteFunc(slices.Clone(d.Findings), func(f finding) bool { return f.Rule == "version-unsupported" || f.Rule == "slow-etcd-disk" })
}

// awaitClear returns once there is no error or warning.
func (s site) awaitClear(args ...string) {
	s.Helper()
	s.eventually(5*time.Minute, func() error {
		if found := s.diagnose(args...).unusual(); len(found) > 0 && found[0].Severity != "info" {
			return fmt.Errorf("%q finds %+v", args, found)
		}
		return nil
	})
}

// fault is one that is really planted.
type fault struct {
	name string
	// The first finding must have the rule, and say this.
	rule, says string
	plant      func(site)
	// fix does what the finding's text says. Without it, the finding's own command is run.
	fix func(site, finding)
	// settles is true when the cluster takes a while to show it. core is true for those on a cluster that 'make test' plants too.
	settles, core bool
	// also is another command that must name it.
	also []string
}

func on(host, script string) func(site) { return func(s site) { s.sh(host, script) } }

// onSwitch changes the lab's own end of the LAN, which plays every other machine.
func onSwitch(args ...string) func(site) {
	return func(s site) { s.expect(0, s.onLAN(args...), args) }
}

func by(action func(site)) func(site, finding) { return func(s site, _ finding) { action(s) } }

func inFile(old, replacement string) func(site) {
	return func(s site) { s.edit("cluster.yaml", old, replacement) }
}

var suggested = regexp.MustCompile(`such as ([\d./-]+\d)`)

func (s site) suggestion(f finding) string {
	s.Helper()
	s.contains(f.Fix, "such as")
	return suggested.FindStringSubmatch(f.Fix)[1]
}

// withSuggestion puts the fix's suggestion in the file, in place of old.
func withSuggestion(old string) func(site, finding) {
	return func(s site, f finding) { s.edit("cluster.yaml", old, s.suggestion(f)) }
}

// drop is a firewall of the user's own.
func drop(host, hook, match string) func(site) {
	return on(host, fmt.Sprintf(`nft 'add table ip fault; add chain ip fault in {type filter hook %s priority -10;}; add rule ip fault in %s drop'`,
		hook, match))
}

func undrop(host string) func(site, finding) { return by(on(host, "nft delete table ip fault")) }

// runCommand has admin run a kubectl command.
func (s site) runCommand(f finding, admin string) {
	s.Helper()
	if f.Command == "" {
		s.Fatalf("%+v has no command", f)
	}
	hosts := f.Hosts
	if strings.HasPrefix(f.Command, "kubectl") {
		hosts = []string{admin}
	}
	for _, host := range hosts {
		s.sh(host, f.Command)
	}
}

// firstIs returns the first finding, once it is the fault's.
func (s site) firstIs(f fault, args ...string) (first finding) {
	s.Helper()
	look := func() error {
		found := s.diagnose(args...).unusual()
		if len(found) == 0 || found[0].Rule != f.rule || !strings.Contains(fmt.Sprint(found[0].Message, found[0].Symptoms), f.says) {
			return fmt.Errorf("%q should first find %s saying %q, and finds %+v", args, f.rule, f.says, found)
		}
		first = found[0]
		return nil
	}
	if f.settles {
		s.eventually(3*time.Minute, look)
	} else {
		s.check(look())
	}
	return first
}

// plantAll plants each fault, expects it as the first finding, follows the fix, and expects it to be gone.
func (s site) plantAll(faults []fault, args ...string) {
	for _, f := range faults {
		s.step(f.name, func(s site) {
			f.plant(s)
			found := s.firstIs(f, args...)
			if f.also != nil && !testing.Short() {
				s.firstIs(f, f.also...)
			}
			if f.fix != nil {
				f.fix(s, found)
			} else {
				s.runCommand(found, "cp1")
			}
			s.eventually(5*time.Minute, func() error {
				for _, left := range s.diagnose(args...).unusual() {
					if left.Rule == f.rule && left.Message == found.Message || left.Severity != "info" {
						return fmt.Errorf("after the fix, %q finds %+v", args, left)
					}
				}
				return nil
			})
		})
	}
}
