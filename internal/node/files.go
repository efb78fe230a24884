package node

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// Header starts every text file that Slipway owns. A file without it is someone else's, and is kept as a backup.
const Header = "# Written by Slipway. 'slipway apply' undoes changes.\n"

const backupSuffix = ".before-slipway"

// File is a file that a machine should have: text, or a program from a Source.
type File struct {
	Path string
	Mode fs.FileMode
	Text string
	// Secret keeps Text, and what it replaces, out of diffs.
	Secret bool
	// Unmarked is a text without Header, so that only the ledger says whose the file there now is. No diff shows it.
	Unmarked bool

	source *artifact.Source
	blob   artifact.Blob
	// release is a program's component and version.
	release string
}

// Config is a text file whose comments start with #.
func Config(path, text string) File { return File{Path: path, Mode: 0o644, Text: Header + text} }

// Programs are the named programs of a component in a folder. With no names, they are all its programs.
func Programs(picker *artifact.Picker, component spec.Component, platform artifact.Platform, folder string, names ...string) (files Files) {
	picked := picker.Files(component, platform)
	if len(names) > 0 {
		picked = nil
	}
	for _, name := range names {
		picked = append(picked, picker.File(component, name, platform))
	}
	release := fmt.Sprint(component, " ", picker.Component(component).Version)
	for _, file := range picked {
		files = append(files, File{Path: folder + "/" + file.Name, Mode: 0o755, source: picker.Source, blob: file.Blob, release: release})
	}
	return files
}

func (f File) state() host.FileState {
	if f.source != nil {
		return host.FileState{Mode: f.Mode, Digest: f.blob.Digest}
	}
	return host.FileState{Mode: f.Mode, Digest: digest.FromString(f.Text)}
}

// Files is the Task of having them all.
type Files []File

// With is the files and some more.
func (files Files) With(more Files) Files { return slices.Concat(files, more) }

// Render implements Renderer.
func (files Files) Render() (Files, error) {
	return slices.DeleteFunc(slices.Clone(files), func(f File) bool { return f.release != "" }), nil
}

// difference is a file that is not as it should be.
type difference struct {
	File
	found host.FileState
	// old is the text that is there now.
	old string
}

func (d difference) exists() bool { return d.found.Digest != "" }

func (d difference) replacesProgram() bool {
	return d.source != nil && d.exists() && d.found.Digest != d.blob.Digest
}

// needsLedger is true when the file there now does not itself say whose it is.
func (d difference) needsLedger() bool { return d.exists() && (d.source != nil || d.Unmarked) }

// foreign reports whether the text that is there now came from someone else.
func (d difference) foreign() bool {
	return d.exists() && strings.Contains(d.Text, Header) && !strings.Contains(d.old, Header)
}

func (files Files) differences(ctx context.Context, machine host.Reader) ([]difference, error) {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	states, err := machine.Stat(ctx, paths...)
	if err != nil {
		return nil, err
	}
	var differences []difference
	for i, file := range files {
		if states[i].Is(file.state()) {
			continue
		}
		entry := difference{File: file, found: states[i]}
		if entry.exists() && file.source == nil {
			texts, err := machine.Read(ctx, file.Path)
			if err != nil {
				return nil, err
			}
			entry.old = texts[file.Path]
		}
		differences = append(differences, entry)
	}
	return differences, nil
}

func (d difference) change() plan.Change {
	change := plan.Change{Action: plan.Create, Subject: d.Path}
	if d.exists() {
		change.Action = plan.Update
	}
	switch {
	case d.found.Digest == d.state().Digest:
		change.Subject += fmt.Sprintf(" (mode %o, not %o)", d.Mode, d.found.Mode)
	case d.source != nil:
		change.Subject, change.Upgrade = d.Path+" ("+d.release+")", d.exists()
	case d.Secret:
		change.Subject += " (secret)"
	case d.Unmarked:
		// The user's own files are among these, and any line of them may be a password.
	case d.foreign():
		// Someone else's file may hold passwords that Slipway does not know of, so its lines are not shown.
		change.Subject += " (the file there now is kept as *" + backupSuffix + ")"
		change.Diff = Diff("", d.Text)
	default:
		change.Diff = Diff(d.old, d.Text)
	}
	return change
}

// Diff is a unified diff without the lines that name the files.
func Diff(old, current string) string {
	return strings.TrimPrefix(udiff.Unified("", "", old, current), "--- \n+++ \n")
}

// Pending implements Task.
func (files Files) Pending(ctx context.Context, machine host.Reader) ([]plan.Change, error) {
	differences, err := files.differences(ctx, machine)
	return changesOf(differences), err
}

func changesOf(differences []difference) (changes []plan.Change) {
	for _, entry := range differences {
		changes = append(changes, entry.change())
	}
	return changes
}

// Apply implements Task. It sends only what differs.
func (files Files) Apply(ctx context.Context, machine *host.Host) error {
	differences, err := files.differences(ctx, machine.Reader)
	if err != nil {
		return err
	}
	return writeAll(ctx, machine, differences)
}

// writeAll changes no file before it has sent first.
func writeAll(ctx context.Context, machine *host.Host, differences []difference, first ...host.Upload) error {
	if err := claim(ctx, machine, differences); err != nil {
		return err
	}
	uploads := first
	if slices.ContainsFunc(differences, difference.replacesProgram) {
		if err := machine.WriteAll(ctx, first...); err != nil {
			return err
		}
		uploads = nil
	}
	for _, entry := range differences {
		if promoted, err := entry.promote(ctx, machine); err != nil {
			return err
		} else if !promoted {
			uploads = append(uploads, entry.upload())
		}
	}
	return machine.WriteAll(ctx, uploads...)
}

// claim keeps a copy of each file that is someone else's, and enters them all in the ledger.
func claim(ctx context.Context, machine *host.Host, differences []difference) (err error) {
	var written, paths []string
	if slices.ContainsFunc(differences, difference.needsLedger) {
		if written, err = Written(ctx, machine.Reader); err != nil {
			return err
		}
	}
	for _, entry := range differences {
		if paths = append(paths, entry.Path); entry.foreign() || entry.needsLedger() && !slices.Contains(written, entry.Path) {
			if _, err := machine.Run(ctx, host.Script("keep a copy of "+entry.Path, `cp -a --backup=numbered "$1" "$2"`,
				entry.Path, entry.Path+backupSuffix).Or(filesLibrary, "Copy-Aside")); err != nil {
				return err
			}
		}
	}
	if len(paths) == 0 {
		return nil
	}
	return enter(ctx, machine, paths)
}

func (f File) upload() host.Upload {
	if f.source == nil {
		return host.TextUpload(f.Path, f.Mode, f.Text)
	}
	return host.Upload{Path: f.Path, Mode: f.Mode, Digest: f.blob.Digest, Size: f.blob.Size, Public: true, Open: func() (io.ReadCloser, error) {
		return f.source.Open(f.blob)
	}}
}

// Blobs implements Carrier.
func (files Files) Blobs() (blobs []artifact.Blob, _ error) {
	for _, file := range files {
		if file.source != nil {
			blobs = append(blobs, file.blob)
		}
	}
	return blobs, nil
}
