//go:build e2e && linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// certManagerVariable names a folder with cert-manager's four programs and a VERSION file. Their modules are in no registry.
const certManagerVariable = "SLIPWAY_TEST_CERT_MANAGER"

const certManagerAddon = "addons: [cert-manager]\n"

func (s site) hasCertManager() bool {
	return strings.Contains(s.read("management.yaml"), certManagerAddon)
}

func (s site) certManagerSource(version string) string {
	return decode[struct{ Dir string }](s, s.tool(s.folder, "go", "mod", "download", "-json", "github.com/cert-manager/cert-manager@"+version)).Dir
}

func (s site) withCertManager(folder string) {
	text, err := os.ReadFile(filepath.Join(folder, "VERSION"))
	s.check(err)
	tag := strings.TrimSpace(string(text))
	version, err := spec.ParseVersion(tag)
	s.check(err)
	chart, err := loader.Load(s.certManagerSource(tag) + "/deploy/charts/cert-manager")
	s.check(err)
	// Upstream's release fills these in.
	chart.Metadata.Version, chart.Metadata.AppVersion = tag, tag
	archive, err := chartutil.Save(chart, s.folder)
	s.check(err)
	s.withBundle(func(kit *artifact.Source, add func([]byte) artifact.Blob) []artifact.Component {
		component := artifact.Component{Name: spec.ComponentCertManager, Version: version,
			Files: []artifact.File{{Name: artifact.ChartFile, Blob: add([]byte(s.read(filepath.Base(archive))))}}}
		for _, name := range []string{"controller", "webhook", "cainjector", "acmesolver"} {
			component.Images = append(component.Images,
				s.programImage(add, name, "quay.io/jetstack/cert-manager-"+name+":"+tag, "1000", filepath.Join(folder, name)))
		}
		return append(kit.Components, component)
	})
}

// TestCertManager has the add-on issue the certificates of Cluster API's webhooks.
func TestCertManager(t *testing.T) {
	folder := os.Getenv(certManagerVariable)
	if folder == "" {
		t.Skip(certManagerVariable + " names no programs")
	}
	s := newPoolSite(t, "e2e-cert-manager", "  - {name: a, address: 10.9.1.11, role: worker}\n", folder)
	s.step("the add-on starts, and clusterctl finds it", func(s site) {
		s.startManagement()
		s.equal(s.managing("get certificates --all-namespaces --no-headers | awk '{print $3}' | xargs"), "True True True")
		s.slipway(0, "plan", "--exit-code", "-f", "management.yaml")
	})
	s.step("the webhooks refuse a bad object", func(s site) {
		output, err := s.try("mgmt", "kubectl create -f - <<END\n{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: bad}, "+
			"spec: {infrastructureRef: {apiGroup: a.test, kind: A, name: a}, clusterNetwork: {pods: {cidrBlocks: [wrong]}}}}\nEND")
		if err == nil {
			s.Fatal("the Cluster was accepted")
		}
		// The schema takes any text there, so these are the webhook's words.
		s.contains(output, "invalid CIDR address: wrong")
	})
	s.step("they admit a cluster, which comes up", func(s site) {
		s.enrol("type=controlplane", "a")
		s.submit(s.clusterctl("CONTROL_PLANE_ENDPOINT_IP=10.9.1.100 VIP_IMAGE="+kubeVIPImage,
			strings.Fields("generate cluster one --flavor bundle --kubernetes-version v1.34.3 --control-plane-machine-count 1 --worker-machine-count 0")...))
		s.managing("wait cluster/one --for=condition=ControlPlaneInitialized --timeout=10m")
		s.connect("one")
		s.awaitMachines(10*time.Minute, "1 Running v1.34.3")
	})
}
