package artifact

import (
	"fmt"
	"slices"
	"sync"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// Picker chooses a run's artifacts, at the versions that the file asks for. It keeps its first error for Err,
// so that those who describe a node or an add-on need not check each pick.
type Picker struct {
	// Source may be nil, to describe a cluster with no bundle. There are then no files, and images have placeholders for names.
	Source   *Source
	Versions map[spec.Component]spec.Version

	mu  sync.Mutex
	err error
	// asked is kept only with no Source.
	asked []spec.Component
}

// Asked names the components that were picked with no Source, which is how a run learns what to download.
func (p *Picker) Asked() []spec.Component {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(p.asked)))
}

// Err is the first artifact that could not be found.
func (p *Picker) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

func (p *Picker) keep(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil && p.Source != nil {
		p.err = err
	}
}

// Component picks a component.
func (p *Picker) Component(name spec.Component) Component {
	if p.Source == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.asked = append(p.asked, name)
		return Component{Name: name}
	}
	component, err := p.Source.Component(name, p.Versions[name])
	p.keep(err)
	return component
}

// Has is false for a component that the Source lacks, and of which the file names no version.
func (p *Picker) Has(name spec.Component) bool {
	return p.Source == nil || !p.Versions[name].IsZero() || slices.ContainsFunc(p.Source.Components, func(c Component) bool { return c.Name == name })
}

// File picks one of a component's files.
func (p *Picker) File(component spec.Component, name string, platform Platform) File {
	file, err := p.Component(component).File(name, platform)
	p.keep(err)
	return file
}

// Files picks all the files that a component has for a platform.
func (p *Picker) Files(component spec.Component, platform Platform) []File {
	return slices.DeleteFunc(slices.Clone(p.Component(component).Files), func(f File) bool { return f.Platform != platform })
}

// Text reads one of a component's manifests.
func (p *Picker) Text(component spec.Component, name string) []byte {
	file := p.File(component, name, "")
	if file.Name == "" {
		return nil
	}
	text, err := ReadAll(p.Source, file.Blob)
	p.keep(err)
	return text
}

// Chart reads one of the user's remote charts.
func (p *Picker) Chart(chart spec.Chart) []byte {
	if p.Source == nil {
		return nil
	}
	charts, _ := p.Source.Component(Charts, spec.Version{}) // the next line names what is missing
	if _, err := charts.File(FileOf(chart), ""); err != nil {
		p.keep(fmt.Errorf("%s has no chart %s; make one for this file with 'slipway bundle create'", p.Source.Name, chart.Origin()))
	}
	return p.Text(Charts, FileOf(chart))
}

// ImageName names one of a component's images, for any platform.
type ImageName struct {
	Component spec.Component
	Name      string
}

// Only names the image of a component that has just one.
func Only(component spec.Component) ImageName { return ImageName{component, string(component)} }

// Images picks images for a platform.
func (p *Picker) Images(platform Platform, names ...ImageName) []Image {
	var images []Image
	for _, name := range names {
		image, err := p.Component(name.Component).Image(name.Name, platform)
		p.keep(err)
		images = append(images, image)
	}
	return images
}

// Workloads picks the images of the user's manifests, which only a bundle has.
func (p *Picker) Workloads(platform Platform) []Image {
	if p.Source == nil {
		return nil
	}
	workloads, _ := p.Source.Component(Workloads, spec.Version{}) // without them, nodes pull their own
	return slices.DeleteFunc(slices.Clone(workloads.Images), func(i Image) bool { return i.Platform != platform })
}

// Reference is the name by which pods ask for an image.
func (p *Picker) Reference(name ImageName) string {
	component := p.Component(name.Component)
	if p.Source == nil {
		return "REPOSITORY/" + name.Name + ":VERSION"
	}
	return component.Reference(name.Name)
}
