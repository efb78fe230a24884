package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Options say what new twins are made of.
type Options struct {
	Debian Debian
	// VMs name the twins that boot their own kernel.
	VMs []string
	// Image is a cloud image that they get in place of Debian.
	Image string
	// Arch is their processor.
	Arch Arch
}

// vms gives them by the names of their hosts.
func (o Options) vms(topology Topology) (map[string]VM, error) {
	if len(o.VMs) == 0 {
		return nil, nil
	}
	var names []string
	for _, typed := range o.VMs {
		index := slices.IndexFunc(topology.Hosts, func(h Host) bool { return strings.EqualFold(h.Name, strings.TrimSpace(typed)) })
		if index < 0 {
			return nil, fmt.Errorf("--vm names %q, and the file has no such host", typed)
		}
		names = append(names, topology.Hosts[index].Name)
	}
	image, err := o.imagePath()
	if err != nil {
		return nil, err
	}
	vm, err := newVM(image, o.Arch)
	vms := map[string]VM{}
	for _, name := range names {
		vms[name] = vm
	}
	return vms, err
}

func (o Options) imagePath() (string, error) {
	if o.Image == "" {
		return "", nil
	}
	file, err := os.Stat(o.Image)
	if err == nil && !file.Mode().IsRegular() {
		err = errors.New(o.Image + " is no file")
	}
	if err != nil {
		return "", fmt.Errorf("--image takes a disk image: %w", err)
	}
	return filepath.Abs(o.Image)
}

// systemOf is the folder or the image from which a twin's disk is made.
func (l *Lab) systemOf(ctx context.Context, host Host, debian Debian, report func(string)) (string, error) {
	vm := l.VMs[host.Name]
	if vm.Image != "" {
		return vm.Image, nil
	}
	return rootFS(ctx, debian, vm.Arch, report)
}
