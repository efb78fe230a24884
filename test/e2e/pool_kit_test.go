//go:build e2e && linux

package e2e

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const (
	capiModule      = "../../kit/capi"
	providerVersion = "v0.0.0-dev.1"
	providerFolder  = "infrastructure-slipway/" + providerVersion
	kubeVIPImage    = "slipway.invalid/test/kube-vip:stand-in"
)

func (s site) capiSource() (folder, version string) {
	module := decode[struct{ Dir, Version string }](s, s.tool(capiModule, "go", "mod", "download", "-json", "sigs.k8s.io/cluster-api"))
	return module.Dir, module.Version
}

// writeProvider fills providerFolder as 'make dist' does.
func (s site) writeProvider(withImage bool) {
	if withImage {
		s.check(os.Link(program, s.folder+"/slipway-linux-"+runtime.GOARCH))
	}
	s.tool("../..", "go", "run", "./provider", providerVersion, s.folder)
}

func (s site) writeProgram(name string, content []byte) {
	s.check(os.WriteFile(filepath.Join(s.folder, name), content, 0o755))
}

func (s site) imageOf(reference, name, path string) []byte {
	built, err := os.ReadFile(path)
	s.check(err)
	var image bytes.Buffer
	s.check(artifact.WriteProgramImage(&image, reference, name, map[artifact.Platform][]byte{platform: built}))
	return image.Bytes()
}

// programImage adds to a bundle an image that holds one program, and runs it as user.
func (s site) programImage(add func([]byte) artifact.Blob, name, reference, user, path string) artifact.Image {
	built, err := os.ReadFile(path)
	s.check(err)
	manifest, err := artifact.Program{Name: name, User: user, Platform: platform, Content: built}.AddImage(add)
	s.check(err)
	return artifact.Image{Name: name, Reference: reference, Platform: platform, Manifest: artifact.Blob{Digest: manifest.Digest, Size: manifest.Size}}
}

// withPoolBundle has only what the pool's clusters need, and a stand-in for kube-vip. SLIPWAY_TEST_KUBE_VIP names a real one.
// It writes kubectl, and gives clusterctl's variables for those images.
func (s site) withPoolBundle() (variables string) {
	s.tool(".", "go", "build", "-tags=e2e", "-ldflags=-s", "-o", s.folder+"/kube-vip", "../kubevip")
	s.withBundle(func(kit *artifact.Source, add func([]byte) artifact.Blob) []artifact.Component {
		picker := &artifact.Picker{Source: kit}
		s.writeProgram("kubectl", s.blob(kit, picker.File(spec.ComponentKubernetes, "kubectl", platform).Blob))
		variables = fmt.Sprintf("ETCD_IMAGE_TAG: %s\nCOREDNS_IMAGE_TAG: v%s\nVIP_IMAGE: %s\n",
			picker.Component(spec.ComponentEtcd).Version, picker.Component(spec.ComponentCoreDNS).Version,
			picker.Reference(artifact.Only(spec.ComponentKeepalived)))
		standIn := s.programImage(add, "kube-vip", kubeVIPImage, "", cmp.Or(os.Getenv("SLIPWAY_TEST_KUBE_VIP"), s.folder+"/kube-vip"))
		unused := []spec.Component{spec.ComponentMetalLB, spec.ComponentTraefik, spec.ComponentGatewayAPI, spec.ComponentMetricsServer, spec.ComponentLocalPath}
		kept := slices.DeleteFunc(slices.Clone(kit.Components), func(c artifact.Component) bool { return slices.Contains(unused, c.Name) })
		return append(kept, artifact.Component{Name: artifact.Workloads, Images: []artifact.Image{standIn}})
	})
	return variables
}

var (
	managerImage = regexp.MustCompile(`image: gcr\.io/\S+`)
	webhookPlace = regexp.MustCompile(`clientConfig:\n( +)service:`)
)

// writeClusterAPI builds upstream's providers and clusterctl, as a repository for that. It gives the list of providers for its configuration.
func (s site) writeClusterAPI() (providers string) {
	source, version := s.capiSource()
	// go build does not link a program again that is up to date.
	build := func(pkg string) string {
		output, minor := filepath.Join(cmp.Or(os.Getenv("SLIPWAY_CACHE"), s.folder), "capi", pkg), strings.Split(version, ".")[1]
		stamp := fmt.Sprintf("-s -w -X %[1]s.gitVersion=%s -X %[1]s.gitMajor=1 -X %[1]s.gitMinor=%[3]s", "sigs.k8s.io/cluster-api/version", version, minor)
		s.tool(capiModule, "go", "build", "-trimpath", "-gcflags=all=-dwarf=false", "-tags=grpcnotrace", "-ldflags", stamp, "-o", output,
			"sigs.k8s.io/cluster-api/"+pkg)
		return output
	}
	s.check(os.Symlink(build("cmd/clusterctl"), s.folder+"/clusterctl"))
	metadata, err := os.ReadFile(source + "/metadata.yaml")
	s.check(err)
	for _, provider := range []struct{ name, kind, label, source, prefix string }{
		{"cluster-api", "CoreProvider", "cluster-api", "core", "capi"},
		{"kubeadm", "BootstrapProvider", "bootstrap-kubeadm", "bootstrap/kubeadm", "capi-kubeadm-bootstrap"},
		{"kubeadm", "ControlPlaneProvider", "control-plane-kubeadm", "controlplane/kubeadm", "capi-kubeadm-control-plane"},
	} {
		folder, reference := provider.label+"/"+version, "slipway.invalid/test/"+provider.label+":"+version
		s.write(folder+"/manager-image.tar", string(s.imageOf(reference, "manager", build(provider.source))))
		objects, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), source+"/"+provider.source+"/config/default")
		s.check(err)
		text, err := objects.AsYaml()
		s.check(err)
		components := strings.ReplaceAll(managerImage.ReplaceAllString(string(text), "image: "+reference), "imagePullPolicy: Always", "imagePullPolicy: Never")
		if !s.hasCertManager() {
			components = s.withOwnCertificate(components, provider.prefix)
		}
		s.write(folder+"/components.yaml", components)
		s.write(folder+"/metadata.yaml", string(metadata))
		providers += fmt.Sprintf("  - {name: %s, type: %s, url: %s/%s/components.yaml}\n", provider.name, provider.kind, s.folder, folder)
	}
	return providers
}

// withOwnCertificate does cert-manager's work for a provider's webhooks.
func (s site) withOwnCertificate(components, prefix string) string {
	chain, key, err := cert.GenerateSelfSignedCertKey(fmt.Sprintf("%[1]s-webhook-service.%[1]s-system.svc", prefix), nil, nil)
	s.check(err)
	encode := base64.StdEncoding.EncodeToString
	return webhookPlace.ReplaceAllString(components, "clientConfig:\n${1}caBundle: "+encode(chain)+"\n${1}service:") +
		fmt.Sprintf("---\napiVersion: v1\nkind: Secret\nmetadata: {name: %[1]s-webhook-service-cert, namespace: %[1]s-system}\n"+
			"data: {tls.crt: %s, tls.key: %s}\n", prefix, encode(chain), encode(key))
}
