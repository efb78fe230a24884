package spec

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Text is a value whose spaces and line ends count.
type Text string

// Mode is a file's permissions.
type Mode fs.FileMode

// UnmarshalText reads octal digits, whatever number YAML would take them for.
func (m *Mode) UnmarshalText(text []byte) error {
	bits, err := strconv.ParseUint(strings.TrimPrefix(string(text), "0o"), 8, 9)
	if *m = Mode(bits); err != nil || bits == 0 {
		return errors.New("write three octal digits, such as 644")
	}
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (m Mode) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%o", uint32(m)), nil }

// systems are the file's own and each host's, by subject.
func (f *File) systems() iter.Seq2[string, *System] {
	return func(yield func(string, *System) bool) {
		more := yield("system", &f.System)
		for i := 0; more && i < len(f.Hosts); i++ {
			more = yield(fmt.Sprintf("hosts[%d].system", i), &f.Hosts[i].System)
		}
	}
}

// SystemOf is the file's settings with a host's own on top. They are all for Linux.
func (c *Cluster) SystemOf(host Host) System {
	if host.IsWindows() {
		return System{}
	}
	own := host.System
	merged := System{Sysctls: map[string]string{}, DataFolder: cmp.Or(own.DataFolder, c.System.DataFolder)}
	merged.Packages = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.System.Packages, own.Packages))))
	maps.Copy(merged.Sysctls, c.System.Sysctls)
	maps.Copy(merged.Sysctls, own.Sysctls)
	merged.Files = append(slices.DeleteFunc(slices.Clone(c.System.Files), func(shared HostFile) bool {
		return slices.ContainsFunc(own.Files, func(file HostFile) bool { return file.Path == shared.Path })
	}), own.Files...)
	return merged
}

var (
	packageForm = regexp.MustCompile(`^[a-zA-Z0-9](?:[\w.+-]{0,100}[\w+])?$`)
	sysctlForm  = regexp.MustCompile(`^[a-z]\w*(\.[\w-]+)+$`)
	valueForm   = regexp.MustCompile(`^[[:graph:]][[:print:]\t]{0,999}$`)
	// pathForm leaves out what a unit file or the list of Slipway's files would read as more than a name.
	pathForm   = regexp.MustCompile(`^(/[\w.+@:=,-]+)+$`)
	privateKey = regexp.MustCompile(`PRIVATE KEY-----`)
	// ownPaths are Slipway's, or the kernel's.
	ownPaths = regexp.MustCompile(`^/(proc|sys|dev|run|etc/slipway|etc/kubernetes/pki|etc/rancher/k3s/(config|registries|k3s)\.yaml|` +
		`var/lib/(containerd|kubelet|etcd|slipway))(/|$)|^/etc/containerd/config\.toml$|` +
		`^/etc/systemd/system/(containerd|kubelet)\.service$|` +
		`^/etc/kubernetes/([\w-]+\.conf|manifests/(etcd|kube-(apiserver|controller-manager|scheduler))\.yaml)$|slipway\.conf$`)
)

func isFreePath(name string) bool {
	return pathForm.MatchString(name) && name == path.Clean(name) && !ownPaths.MatchString(name)
}

func (f *File) checkSystem(subject string, system *System) {
	for i, name := range system.Packages {
		f.expect(packageForm.MatchString(name), fmt.Sprintf("%s.packages[%d]", subject, i), name, "Write one package's name in each item, with no version.")
	}
	for _, name := range slices.Sorted(maps.Keys(system.Sysctls)) {
		if at := subject + ".sysctls." + clip(name); !sysctlForm.MatchString(name) {
			f.invalid(at, quote(name)+" cannot be a sysctl.", "Write its name with dots, such as vm.max_map_count.")
		} else {
			f.expect(valueForm.MatchString(system.Sysctls[name]), at, system.Sysctls[name], "Write its value on one line.")
		}
	}
	const pathFix = "Write a full path with no spaces, outside the files and folders that Slipway and kubeadm write."
	for i, file := range system.Files {
		at := fmt.Sprintf("%s.files[%d]", subject, i)
		f.expect(isFreePath(file.Path), at+".path", file.Path, pathFix)
		if f.Has(at+".content") == f.Has(at+".from") {
			f.invalid(at, at+" needs either content or from.", "Give one of the two.")
		}
		if file.Path != "" && slices.ContainsFunc(system.Files[:i], func(other HostFile) bool { return other.Path == file.Path }) {
			f.invalid(at+".path", quote(file.Path)+" is listed twice.", "Keep one of them.")
		}
	}
	system.DataFolder = strings.TrimSuffix(system.DataFolder, "/")
	f.expect(isFreePath(system.DataFolder) && system.DataFolder != "/var/lib", subject+".dataFolder", system.DataFolder, pathFix)
}

// IsZero is true when it asks for nothing.
func (s System) IsZero() bool {
	return len(s.Packages)+len(s.Sysctls)+len(s.Files) == 0 && s.DataFolder == ""
}
