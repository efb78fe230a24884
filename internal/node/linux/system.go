package linux

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/facts"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/node"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const (
	// ownList names the user's files on a host, so that one which leaves the cluster file can be taken back.
	ownList = "/etc/slipway/system-files"
	// ownSysctls comes just before Slipway's own.
	ownSysctls = "/etc/sysctl.d/zy-slipway.conf"
)

// System is the Task of having the cluster file's own files and sysctls.
type System spec.System

// Render implements node.Renderer.
func (s System) Render() (files node.Files, _ error) {
	for _, file := range s.Files {
		mode := cmp.Or(fs.FileMode(file.Mode), 0o644)
		files = append(files, node.File{Path: file.Path, Mode: mode, Text: string(file.Content) + file.From.Content, Secret: mode&0o004 == 0, Unmarked: true})
	}
	var settings strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s.Sysctls)) {
		fmt.Fprintf(&settings, "%s = %s\n", name, s.Sysctls[name])
	}
	if len(s.Sysctls) > 0 {
		files = append(files, node.Config(ownSysctls, settings.String()))
	}
	return files, nil
}

// look gives the files to have, those to take back, and the sysctls that are not in force.
func (s System) look(ctx context.Context, machine host.Reader) (files node.Files, stale, unset []string, err error) {
	names, paths := slices.Sorted(maps.Keys(s.Sysctls)), []string{ownList}
	for _, name := range names {
		paths = append(paths, facts.SwitchPath(name))
	}
	texts, err := machine.Read(ctx, paths...)
	files, _ = s.Render()
	var wanted []string
	for _, file := range files {
		wanted = append(wanted, file.Path)
	}
	if len(files) > 0 {
		// It goes first, so that no file is ever there without it.
		files = slices.Insert(files, 0, node.Config(ownList, strings.Join(wanted, "\n")+"\n"))
	}
	stale = slices.DeleteFunc(strings.Split(texts[ownList], "\n"), func(path string) bool {
		return !strings.HasPrefix(path, "/") || slices.Contains(wanted, path)
	})
	if len(stale) > 0 && err == nil {
		// One that was taken back already may be the user's again.
		var written []string
		written, err = node.Written(ctx, machine)
		stale = slices.DeleteFunc(stale, func(path string) bool { return !slices.Contains(written, path) })
	}
	if len(files) == 0 && texts.Has(ownList) {
		stale = append(stale, ownList)
	}
	return files, stale, slices.DeleteFunc(names, func(name string) bool {
		return slices.Equal(strings.Fields(texts[facts.SwitchPath(name)]), strings.Fields(s.Sysctls[name]))
	}), err
}

// Pending implements node.Task.
func (s System) Pending(ctx context.Context, machine host.Reader) (changes []plan.Change, err error) {
	files, stale, unset, err := s.look(ctx, machine)
	if err == nil && len(files) > 0 {
		changes, err = files.Pending(ctx, machine)
	}
	for _, path := range stale {
		changes = append(changes, plan.Change{Action: plan.Delete, Subject: path})
	}
	for _, name := range unset {
		changes = append(changes, plan.Change{Action: plan.Run, Subject: "set " + name + " to " + s.Sysctls[name]})
	}
	return changes, err
}

// Apply implements node.Task.
func (s System) Apply(ctx context.Context, machine *host.Host) error {
	files, stale, unset, err := s.look(ctx, machine.Reader)
	if err == nil && len(stale) > 0 {
		err = node.TakeBack(ctx, machine, stale)
	}
	if err != nil {
		return err
	}
	for _, name := range unset {
		if _, err := machine.Run(ctx, host.Script("set "+name, `echo "$2" | tee "$1"`, facts.SwitchPath(name), s.Sysctls[name])); err != nil {
			return fmt.Errorf("%w\nCheck the name and the value under system.sysctls. In a container, only those under net can be set", err)
		}
	}
	return files.Apply(ctx, machine)
}
