//go:build e2e && linux

package e2e

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/catalog"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func (s site) powerShell() string {
	return s.tool("../..", "kit/conda.sh", "powershell=7.6.6") + "/powershell"
}

// withWindowsPrograms has the test use a bundle in which the stand-ins of test/windows have the catalogue's names.
// The programs that they become go to the site's folder.
func (s site) withWindowsPrograms() site {
	windows := artifact.WindowsPlatform(20348)
	return s.withBundle(func(kit *artifact.Source, add func([]byte) artifact.Blob) (components []artifact.Component) {
		keep := func(path string, content []byte) {
			s.write("windows/"+path, string(content))
			s.check(os.Chmod(s.folder+"/windows/"+path, 0o755))
		}
		picker := &artifact.Picker{Source: kit}
		for _, component := range append(kit.Components, artifact.Component{Name: spec.ComponentAgnhost}) {
			known, err := catalog.Resolve(component.Name, map[spec.Component]spec.Version{spec.ComponentKubernetes: catalog.Get().Default}, windows)
			s.check(err)
			folder, version := "linux/", ""
			switch component.Name {
			case spec.ComponentKubernetes:
				version = component.Version.String()
				folder += version + "/"
				keep(folder+"kube-proxy", s.programIn(kit, component.Images[3], "kube-proxy"))
			case spec.ComponentFlannel:
				keep("linux/flanneld", s.programIn(kit, component.Images[0], "flanneld"))
			case spec.ComponentCNIPlugins:
				folder = "cni/"
			case spec.ComponentPause:
				component.Images = append(component.Images, component.Images[0])
				component.Images[1].Platform = windows
			case spec.ComponentAgnhost:
				base := picker.Images(platform, artifact.Only(spec.ComponentBusybox))[0]
				component.Version, component.Images = known.Version,
					[]artifact.Image{{Name: "agnhost", Reference: known.Images[0].Reference, Platform: windows, Manifest: s.agnhostOn(kit, base, add)}}
			}
			for _, file := range component.Files {
				if file.Platform != "" && file.Name != "kubectl" && component.Name != spec.ComponentEtcd {
					keep(folder+file.Name, s.blob(kit, file.Blob))
				}
			}
			for _, file := range known.Files {
				if len(file.Members) == 0 {
					file.Members = []string{file.Name}
				}
				for _, member := range file.Members {
					name := filepath.Base(member)
					program := fmt.Appendf(nil, "#!/bin/sh\nexec /opt/windows/programs %s %s \"$@\"\n", name[:len(name)-len(".exe")], version)
					component.Files = append(component.Files, artifact.File{Name: name, Platform: windows, Blob: add(program)})
				}
			}
			components = append(components, component)
		}
		return components
	})
}

func (s site) agnhostOn(kit *artifact.Source, base artifact.Image, add func([]byte) artifact.Blob) artifact.Blob {
	script, err := os.ReadFile("../windows/agnhost")
	s.check(err)
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	s.check(archive.WriteHeader(&tar.Header{Name: "agnhost", Mode: 0o755, Size: int64(len(script))}))
	_, err = archive.Write(script)
	s.check(err)
	s.check(archive.Close())
	layer := add(packed.Bytes())

	manifest := decode[oci.Manifest](s, string(s.blob(kit, base.Manifest)))
	config := decode[oci.Image](s, string(s.blob(kit, artifact.Blob{Digest: manifest.Config.Digest, Size: manifest.Config.Size})))
	config.Config.Entrypoint, config.Config.User, config.RootFS.DiffIDs = []string{"/agnhost"}, "65534",
		append(config.RootFS.DiffIDs, digest.FromBytes(packed.Bytes()))
	text, err := json.Marshal(config)
	s.check(err)
	manifest.Config.Digest, manifest.Config.Size = add(text).Digest, int64(len(text))
	manifest.Layers = append(manifest.Layers, oci.Descriptor{MediaType: oci.MediaTypeImageLayer, Digest: layer.Digest, Size: layer.Size})
	text, err = json.Marshal(manifest)
	s.check(err)
	return add(text)
}

// becomeWindows makes a lab host the stand-in.
func (s site) becomeWindows(host string) {
	source, err := filepath.Abs("../windows")
	s.check(err)
	const send = `tar -c -C "$1" . -C "$2" . -C "$3" powershell | ssh "$0" 'mkdir /opt/windows && tar -x -C /opt/windows && /opt/windows/install'`
	s.expect(0, s.onLAN("bash", "-o", "pipefail", "-c", send, host, source, s.folder+"/windows", filepath.Dir(s.powerShell())), nil)
}
