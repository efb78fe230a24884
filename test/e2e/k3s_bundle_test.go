//go:build e2e && linux

package e2e

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const platform = artifact.Platform("linux/" + runtime.GOARCH)

func (s site) blob(source *artifact.Source, blob artifact.Blob) []byte {
	content, err := source.Open(blob)
	s.check(err)
	whole, err := io.ReadAll(content)
	s.check(errors.Join(err, content.Close()))
	return whole
}

// programIn takes a program out of one of the kit's images, each of which has one in a layer of its own.
func (s site) programIn(source *artifact.Source, image artifact.Image, name string) []byte {
	layers := decode[oci.Manifest](s, string(s.blob(source, image.Manifest))).Layers
	plain, err := zstd.NewReader(bytes.NewReader(s.blob(source, artifact.Blob{Digest: layers[len(layers)-1].Digest, Size: layers[len(layers)-1].Size})))
	s.check(err)
	defer plain.Close()
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if s.check(err); header.FileInfo().Name() == name && header.Typeflag == tar.TypeReg {
			program, err := io.ReadAll(archive)
			s.check(err)
			return program
		}
	}
}

// standInArchive has what the stand-in runs in k3s's place.
func (s site) standInArchive(source *artifact.Source, kubernetes spec.Version) []byte {
	picker := &artifact.Picker{Source: source, Versions: map[spec.Component]spec.Version{spec.ComponentKubernetes: kubernetes}}
	var packed, images bytes.Buffer
	compressor, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest))
	s.check(err)
	archive := tar.NewWriter(compressor)
	add := func(name string, content []byte) {
		s.check(archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		_, err := archive.Write(content)
		s.check(err)
	}
	for _, component := range []spec.Component{
		spec.ComponentKubernetes, spec.ComponentContainerd, spec.ComponentRunc, spec.ComponentCNIPlugins, spec.ComponentCrictl, spec.ComponentEtcd,
	} {
		for _, file := range slices.DeleteFunc(picker.Files(component, platform), func(f artifact.File) bool { return f.Name == "kubeadm" }) {
			add(file.Name, s.blob(source, file.Blob))
		}
	}
	programs := map[string]artifact.ImageName{"etcd": artifact.Only(spec.ComponentEtcd), "flanneld": artifact.Only(spec.ComponentFlannel),
		"flannel": {Component: spec.ComponentFlannel, Name: "flannel-cni-plugin"}}
	for _, image := range picker.Component(spec.ComponentKubernetes).Images {
		programs[image.Name] = artifact.ImageName{Component: spec.ComponentKubernetes, Name: image.Name}
	}
	for name, image := range programs {
		add(name, s.programIn(source, picker.Images(platform, image)[0], name))
	}
	own := picker.Images(platform, artifact.Only(spec.ComponentPause), artifact.Only(spec.ComponentCoreDNS))
	s.check(artifact.WriteImages(&images, source, own))
	add("images.tar", images.Bytes())
	add("PAUSE", []byte(own[0].Reference))
	add("COREDNS", []byte(own[1].Reference))
	add("VERSION", []byte("v"+kubernetes.String()+"+k3s1"))
	s.check(errors.Join(picker.Err(), archive.Close(), compressor.Close()))
	return packed.Bytes()
}

// withStandIn has the test use a bundle in which the stand-in is k3s, at the given versions of Kubernetes or else at all of the kit's.
// Its files go to the site's folder too.
func (s site) withStandIn(versions ...string) site {
	return s.withBundle(func(kit *artifact.Source, add func([]byte) artifact.Blob) (components []artifact.Component) {
		for _, component := range kit.Components {
			if component.Name == spec.ComponentKubernetes {
				if len(versions) > 0 && !slices.Contains(versions, component.Version.String()) {
					continue
				}
				version := component.Version
				version.Suffix = "+k3s1"
				s.tool(".", "go", "build", "-tags=e2e", "-ldflags=-s -X main.version=v"+version.String(), "-o", s.folder+"/built", "../k3s")
				standIn := artifact.Component{Name: spec.ComponentK3s, Version: version}
				for name, content := range map[string][]byte{
					"k3s": []byte(s.read("built")), "k3s-airgap-images.tar.zst": s.standInArchive(kit, component.Version),
				} {
					standIn.Files = append(standIn.Files, artifact.File{Name: name, Platform: platform, Blob: add(content)})
					s.write(component.Version.String()+"/"+name, string(content))
				}
				component = standIn
			}
			components = append(components, component)
		}
		return components
	})
}

// withBundle has the test use a bundle of other components than the kit's. add stores a blob for them.
func (s site) withBundle(change func(kit *artifact.Source, add func([]byte) artifact.Blob) []artifact.Component) site {
	kit, err := artifact.OpenBundle(bundle)
	s.check(err)
	defer kit.Close()
	source, added := artifact.Source{Name: kit.Name, Damaged: kit.Damaged}, map[digest.Digest][]byte{}
	source.Components = change(&kit.Source, func(content []byte) artifact.Blob {
		added[digest.FromBytes(content)] = content
		return artifact.Blob{Digest: digest.FromBytes(content), Size: int64(len(content))}
	})
	source.Store = func(blob artifact.Blob) (io.ReadCloser, error) {
		if content := added[blob.Digest]; content != nil {
			return io.NopCloser(bytes.NewReader(content)), nil
		}
		return kit.Store(blob)
	}
	file, err := os.CreateTemp(s.folder, "changed-*.tar")
	s.check(err)
	s.check(errors.Join(artifact.NewWriter(file).Copy(&source), file.Close()))
	usual := bundle
	s.Cleanup(func() { bundle = usual })
	bundle = file.Name()
	return s
}
