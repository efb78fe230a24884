// Command provider writes the folder that clusterctl needs, from the programs of a release.
package main

import (
	"bytes"
	"embed"
	"errors"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/capi/cloudconfig"
	"github.com/slipway-k8s/slipway/internal/catalog"
	"github.com/slipway-k8s/slipway/internal/distro/kubeadm"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/spec"
	"github.com/slipway-k8s/slipway/internal/vip"
	"github.com/slipway-k8s/slipway/internal/vip/keepalived"
	"github.com/slipway-k8s/slipway/internal/vip/kubevip"
)

//go:embed *.yaml kinds/*.yaml
var sources embed.FS

// release is what the sources are filled in with.
type release struct {
	Version spec.Version
	Image   string
	// VIP is the files of a cluster template's flavour, and Bundle is true for one that takes the tags of a bundle's images.
	VIP    node.Files
	Bundle bool
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: provider VERSION FOLDER, where FOLDER has slipway-linux-ARCH")
	}
	if err := write(os.Args[1], os.Args[2]); err != nil {
		log.Fatal("provider: ", err)
	}
}

func write(tag, dist string) error {
	version, err := spec.ParseVersion(tag)
	if err != nil {
		return err
	}
	// No registry has this name, so a node that lacks the image cannot get a stranger's.
	r := release{Version: version, Image: "slipway.invalid/manager:" + strings.ReplaceAll(tag, "+", "_")}
	folder := filepath.Join(dist, "infrastructure-slipway", tag)
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	kinds, err := fs.Glob(sources, "kinds/*.yaml")
	return errors.Join(err,
		r.render(folder+"/metadata.yaml", "metadata.yaml"),
		r.render(folder+"/infrastructure-components.yaml", append([]string{"manager.yaml"}, kinds...)...),
		r.clusterTemplate(folder+"/cluster-template", kubevip.Provider),
		r.clusterTemplate(folder+"/cluster-template-keepalived", keepalived.Provider),
		r.image(folder+"/manager-image.tar", dist))
}

func (r release) render(path string, names ...string) error {
	indent := func(width int, text string) string {
		return strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n"+strings.Repeat(" ", width))
	}
	var text bytes.Buffer
	for _, name := range names {
		source, err := template.New(filepath.Base(name)).Funcs(template.FuncMap{"indent": indent}).ParseFS(sources, name)
		if err == nil {
			err = source.Execute(&text, r)
		}
		if err != nil {
			return err
		}
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}

// clusterTemplate has the very pod that apply would write. path lacks its extension.
func (r release) clusterTemplate(path string, provider vip.Provider) error {
	component, err := catalog.Resolve(provider.Image.Component, map[spec.Component]spec.Version{spec.ComponentKubernetes: catalog.Get().Default}, "linux/amd64")
	if err != nil {
		return err
	}
	layout := kubeadm.Distribution{}.Layout()
	r.VIP, err = provider.Files(vip.Seat{
		Address: "${CONTROL_PLANE_ENDPOINT_IP}", Port: "6443", RouterID: cloudconfig.RouterID, Node: cloudconfig.Name, Interface: cloudconfig.Interface,
		Image: "${VIP_IMAGE:=" + component.Images[0].Reference + "}", Kubeconfig: layout.AdminKubeconfig, ReadyPath: layout.ReadyPath,
	}, layout.StaticPods)
	if err != nil {
		return err
	}
	for i, file := range r.VIP {
		r.VIP[i].Text = strings.TrimPrefix(file.Text, node.Header)
	}
	offline := r
	offline.Bundle = true
	return errors.Join(r.render(path+".yaml", "cluster-template.yaml"), offline.render(path+"-bundle.yaml", "cluster-template.yaml"))
}

func (r release) image(path, dist string) error {
	programs := map[artifact.Platform][]byte{}
	for _, arch := range []string{"amd64", "arm64"} {
		program, err := os.ReadFile(filepath.Join(dist, "slipway-linux-"+arch))
		if err == nil {
			programs[artifact.Platform("linux/"+arch)] = program
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if len(programs) == 0 {
		return nil
	}
	var image bytes.Buffer
	if err := artifact.WriteProgramImage(&image, r.Image, "slipway", programs); err != nil {
		return err
	}
	return os.WriteFile(path, image.Bytes(), 0o644)
}
