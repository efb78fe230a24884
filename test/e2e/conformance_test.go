//go:build e2e && linux

package e2e

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// The suite needs two nodes that take any pod.
const conformanceFile = `name: e2e-conformance
hosts:
  - {name: cp1, address: 10.35.0.11, role: control-plane}
  - {name: w1, address: 10.35.0.21, role: worker}
  - {name: w2, address: 10.35.0.22, role: worker}
loadBalancer: {pools: [{name: lan, addresses: [10.35.0.100-10.35.0.103]}]}
`

// A part is what a run that is stopped has to do again. Each waits for its longest test, which may take five minutes.
const partSize = 200

// specReport is Ginkgo's account of one test.
type specReport struct {
	ContainerHierarchyTexts           []string
	LeafNodeType, LeafNodeText, State string
	Failure                           struct{ Message string }
}

func (r specReport) name() string {
	return strings.Join(slices.DeleteFunc(append(slices.Clone(r.ContainerHierarchyTexts), r.LeafNodeText), func(text string) bool { return text == "" }), " ")
}

// specsIn leaves out the tests that the run did not choose. One that skips itself gives a reason.
func (s site) specsIn(report string) []specReport {
	content, err := os.ReadFile(report)
	s.check(err)
	return slices.DeleteFunc(decode[[]struct{ SpecReports []specReport }](s, string(content))[0].SpecReports, func(r specReport) bool {
		return r.LeafNodeType != "It" || r.State == "skipped" && r.Failure.Message == ""
	})
}

// TestConformance runs upstream's own suite against a default cluster.
func TestConformance(t *testing.T) {
	s := newSite(t, conformanceFile)
	kit, err := artifact.OpenBundle(bundle)
	s.check(err)
	defer kit.Close()
	suite, err := kit.Component("conformance", spec.Version{})
	if err != nil {
		t.Skip("'make conformance' runs this")
	}
	kubernetes, err := kit.Component(spec.ComponentKubernetes, suite.Version)
	s.check(err)
	for _, file := range append(suite.Files, kubernetes.Files...) {
		content, err := kit.Open(file.Blob)
		s.check(err)
		s.save(file.Name, content)
	}
	s.tool(s.folder, "./e2e.test", "--ginkgo.dry-run", "--ginkgo.label-filter=Conformance", "--ginkgo.json-report=all.json")
	all, reports := s.specsIn(filepath.Join(s.folder, "all.json")), s.reportFolder()

	tries := s.triesIn(reports)
	left := slices.DeleteFunc(slices.Clone(all), func(r specReport) bool { return tries[r.name()].last().State == "passed" })
	fmt.Fprintf(t.Output(), "%d of %d tests are left; the reports are in %s\n", len(left), len(all), reports)
	if len(left) > 0 {
		s.up().slipway(0, "apply")
		s.write("kubeconfig", s.slipway(0, "kubeconfig").stdout)
		s.save("images.tar", artifact.OpenImages(&kit.Source, suite.Images))
		// Pinned, or the kubelets would collect them on a machine whose disk is nearly full.
		const load = `ssh "$0" sudo -i ctr --namespace k8s.io images import --local --label io.cri-containerd.pinned=pinned - <images.tar`
		for _, host := range []string{"cp1", "w1", "w2"} {
			s.expect(0, s.onLAN("sh", "-c", load, host), nil)
		}
	}
	for part := range slices.Chunk(left, partSize) {
		s.runPart(part, filepath.Join(reports, time.Now().UTC().Format("20060102T150405")))
	}
	s.count(all, s.triesIn(reports))
}

func (s site) save(name string, content io.ReadCloser) {
	file, err := os.OpenFile(filepath.Join(s.folder, name), os.O_CREATE|os.O_WRONLY, 0o700)
	s.check(err)
	_, err = io.Copy(file, content)
	s.check(errors.Join(err, content.Close(), file.Close()))
}

// reportFolder is named after all that is tested, so a result never stands for another build.
func (s site) reportFolder() string {
	built, err := os.ReadFile(program)
	s.check(err)
	folder := filepath.Join(os.Getenv("SLIPWAY_CACHE"), "conformance", digest.FromBytes(append(built, bundle+conformanceFile...)).Encoded()[:12])
	s.check(os.MkdirAll(folder, 0o755))
	return folder
}

func (s site) runPart(part []specReport, path string) {
	// Ginkgo writes no report if it is killed, so it must give up first.
	args := []string{"./ginkgo", "--procs=12", fmt.Sprint("--timeout=", commandLimit-2*time.Minute), "--no-color", "--silence-skips", "--json-report=part.json"}
	for _, test := range part {
		args = append(args, "--focus="+regexp.QuoteMeta(test.name())+"$")
	}
	began := time.Now()
	ran := s.run(slices.Concat([]string{"lab", "exec", "--"}, args, []string{
		"./e2e.test", "--", "--provider=skeleton", "--disable-log-dump", "--kubeconfig=" + s.folder + "/kubeconfig", "--kubectl-path=" + s.folder + "/kubectl",
	})...)
	s.check(os.WriteFile(path+".log", []byte(ran.String()), 0o600))
	// Ginkgo writes it whether the tests pass or not.
	s.tool(s.folder, "mv", "part.json", path+".json")
	fmt.Fprintf(s.Output(), "a part of %d tests ended with code %d after %s\n", len(part), ran.code, time.Since(began).Round(time.Second))
}

// attempts are the runs of one test, oldest first.
type attempts []specReport

func (a attempts) last() specReport {
	if len(a) == 0 {
		return specReport{}
	}
	return a[len(a)-1]
}

func (s site) triesIn(folder string) map[string]attempts {
	reports, err := filepath.Glob(filepath.Join(folder, "*.json"))
	s.check(err)
	tries := map[string]attempts{}
	for _, report := range reports {
		for _, test := range s.specsIn(report) {
			tries[test.name()] = append(tries[test.name()], test)
		}
	}
	return tries
}

func (s site) count(all []specReport, tries map[string]attempts) {
	var passed, failed, notRun int
	for _, test := range all {
		switch tried := tries[test.name()]; tried.last().State {
		case "passed":
			if passed++; len(tried) > 1 {
				fmt.Fprintf(s.Output(), "passed only in run %d: %s\n", len(tried), test.name())
			}
		case "skipped":
			notRun++
			fmt.Fprintf(s.Output(), "not run: %s: %s\n", test.name(), tried.last().Failure.Message)
		default:
			failed++
			s.Errorf("%s: %s %.600s", test.name(), tried.last().State, tried.last().Failure.Message)
		}
	}
	fmt.Fprintf(s.Output(), "passed=%d failed=%d not_run=%d\n", passed, failed, notRun)
}
