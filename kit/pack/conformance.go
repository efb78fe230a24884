package main

import (
	"archive/tar"
	"path"
	"strings"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/slipway-k8s/slipway/internal/artifact"
)

const nginxConfig = `daemon off;
error_log stderr;
events {}
http {
  access_log /dev/stdout;
  server {
    listen 80;
    root /usr/share/nginx/html;
  }
}
`

const httpdConfig = `LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
LoadModule dir_module /usr/lib/apache2/modules/mod_dir.so
ServerName localhost
Listen 80
User daemon
Group daemon
StartServers 1
PidFile /run/httpd.pid
ErrorLog /dev/stderr
DocumentRoot /usr/local/apache2/htdocs
`

// conformance is upstream's test suite with its images. They have the names and tags that the suite asks for, whatever versions they hold.
func (k kit) conformance() artifact.Component {
	debian, busybox := k.compressed(k.read("test-debian", "root.tar")), k.debianBase()
	program := func(part, name, path string) layer { return k.single(path, k.read(part, name)) }
	upstream := func(name, path string) layer { return program("test-images", name, path) }

	// Debian's busybox drops variables with names such as data-1, which the suite expects a shell to pass on.
	// So bash is the sh on the PATH. /bin/sh stays busybox's, as a test expects the words of one of its errors.
	shell := program("test-shell", "bin/bash-static", "/usr/local/bin/sh")

	t := k.newTree()
	t.file("agnhost", k.read("test-programs", "agnhost"))
	t.link("agnhost-2", "agnhost")
	t.add(tar.Header{Name: "uploads", Typeflag: tar.TypeDir, Mode: 0o755}, nil)
	for _, name := range []string{"localhost.crt", "localhost.key"} {
		t.file(name, k.read("test-images", "agnhost/porter/"+name))
	}
	agnhost := k.store(t)

	t = k.newTree()
	t.add(tar.Header{Name: "usr/local/bin/nnp", Mode: 0o6755}, k.read("test-programs", "nonewprivs"))
	setuid := k.store(t)

	type recipe struct {
		config oci.ImageConfig
		layers []layer
	}
	runs := func(command string, layers ...layer) recipe {
		return recipe{oci.ImageConfig{Cmd: strings.Fields(command)}, layers}
	}
	enters := func(entrypoint, args string, layers ...layer) recipe {
		return recipe{oci.ImageConfig{Entrypoint: []string{entrypoint}, Cmd: strings.Fields(args)}, layers}
	}
	picture := func(name string) recipe {
		return enters("/agnhost", "test-webserver", debian, agnhost, upstream(name+"/html/data.json", "/data.json"))
	}
	recipes := map[string]recipe{
		"agnhost":         enters("/agnhost", "pause", debian, agnhost),
		"busybox":         runs("sh", busybox, shell),
		"etcd":            runs("etcd", busybox, program("etcd", "server", "/usr/local/bin/etcd")),
		"jessie-dnsutils": runs("bash", debian),
		"kitten":          picture("kitten"),
		"nautilus":        picture("nautilus"),
		"nginx":           runs("nginx", debian, k.single("/etc/nginx/nginx.conf", []byte(nginxConfig))),
		"nonewprivs":      runs("nnp", busybox, setuid),
		"httpd": runs("apache2 -DFOREGROUND -f /etc/httpd.conf", debian, k.single("/etc/httpd.conf", []byte(httpdConfig)),
			upstream("httpd/index.html", "/usr/local/apache2/htdocs/index.html")),
		"sample-apiserver": enters("/sample-apiserver", "", busybox, program("sample-apiserver", "sample-apiserver", "/sample-apiserver")),
	}

	suite := artifact.Component{Name: "conformance", Version: k.version("test-programs"),
		Files: append(k.programs("e2e", "e2e.test"), k.programs("ginkgo", "ginkgo")...)}
	for reference := range strings.FieldsSeq(string(k.read("e2e", "IMAGES"))) {
		name, _, _ := strings.Cut(path.Base(reference), ":")
		if made, known := recipes[name]; known && strings.HasPrefix(reference, "registry.k8s.io/") {
			suite.Images = append(suite.Images, k.image(name, reference, made.config, made.layers...))
		}
	}
	return suite
}
