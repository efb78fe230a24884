package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"log"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/opencontainers/go-digest"
)

// tree is a layer in the making.
type tree struct {
	content bytes.Buffer
	archive *tar.Writer
	has     map[string]bool
	// debian is the folder of unpacked packages.
	debian string
}

func (k kit) newTree() *tree {
	t := &tree{has: map[string]bool{".": true}, debian: filepath.Join(k.stage, "debian")}
	t.archive = tar.NewWriter(&t.content)
	return t
}

func (t *tree) add(header tar.Header, content []byte) {
	if t.has[header.Name] {
		return
	}
	t.has[header.Name] = true
	t.add(tar.Header{Name: path.Dir(header.Name), Typeflag: tar.TypeDir, Mode: 0o755}, nil)
	header.Size = int64(len(content))
	check(t.archive.WriteHeader(&header))
	must(t.archive.Write(content))
}

func (t *tree) file(name string, content []byte) { t.add(tar.Header{Name: name, Mode: 0o755}, content) }

func (t *tree) link(name, target string) {
	t.add(tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target, Mode: 0o777}, nil)
}

// take copies a file of Debian's, with every library that it needs.
func (t *tree) take(name string) {
	if t.has[name] {
		return
	}
	if target, err := os.Readlink(filepath.Join(t.debian, name)); err == nil {
		t.link(name, target)
		if !path.IsAbs(target) {
			target = path.Join(path.Dir(name), target)
		}
		t.take(strings.TrimPrefix(target, "/"))
		return
	}
	content := must(os.ReadFile(filepath.Join(t.debian, name)))
	t.file(name, content)
	if program, err := elf.NewFile(bytes.NewReader(content)); err == nil {
		for _, library := range must(program.ImportedLibraries()) {
			t.takeMatches("lib/*/"+library, "usr/lib/*/"+library)
		}
	}
}

// takeMatches takes what matches any of the patterns, and fails if nothing does.
func (t *tree) takeMatches(patterns ...string) {
	found := false
	for _, pattern := range patterns {
		for _, match := range must(filepath.Glob(filepath.Join(t.debian, pattern))) {
			t.take(must(filepath.Rel(t.debian, match)))
			found = true
		}
	}
	if !found {
		log.Fatal("pack: Debian's packages have nothing like ", patterns)
	}
}

func (k kit) store(t *tree) layer {
	check(t.archive.Close())
	return k.compressed(t.content.Bytes())
}

func (k kit) compressed(archive []byte) layer {
	return layer{must(k.bundle.Add(must(zstd.NewWriter(nil)).EncodeAll(archive, nil))), digest.FromBytes(archive)}
}

func (k kit) single(name string, content []byte) layer {
	t := k.newTree()
	t.file(strings.TrimPrefix(name, "/"), content)
	return k.store(t)
}

func (k kit) debianLayer(patterns ...string) layer {
	t := k.newTree()
	for _, pattern := range patterns {
		t.takeMatches(pattern)
	}
	return k.store(t)
}

// debianBase is glibc and busybox.
func (k kit) debianBase() layer {
	t := k.newTree()
	t.take("bin/busybox")
	t.takeMatches("lib64/ld-*", "lib/ld-*")
	for _, library := range []string{"libdl", "libm", "libpthread", "librt"} {
		t.takeMatches("lib/*/" + library + ".so.*")
	}
	for _, applet := range k.applets {
		t.link("bin/"+applet, "busybox")
	}
	t.file("etc/passwd", []byte("root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"))
	t.file("etc/group", []byte("root:x:0:\nnogroup:x:65534:\n"))
	t.add(tar.Header{Name: "tmp", Typeflag: tar.TypeDir, Mode: 0o1777}, nil)
	t.add(tar.Header{Name: "run", Typeflag: tar.TypeDir, Mode: 0o755}, nil)
	t.link("var/run", "/run")
	return k.store(t)
}

// debianNetworkTools is what kube-proxy, flannel and kube-router run.
func (k kit) debianNetworkTools() layer {
	t := k.newTree()
	for _, pattern := range []string{
		"usr/sbin/xtables-nft-multi", "usr/lib/*/xtables/*", "usr/sbin/nft", "usr/sbin/conntrack", "usr/sbin/ipset", "etc/protocols",
	} {
		t.takeMatches(pattern)
	}
	for _, name := range []string{"iptables", "ip6tables"} {
		for _, suffix := range []string{"", "-save", "-restore"} {
			t.link("usr/sbin/"+name+suffix, "xtables-nft-multi")
		}
	}
	return k.store(t)
}
