//go:build e2e && linux

package e2e

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const registryPassword = mark + "-registry"

// mirror stands for upstream on the lab's LAN: the kit's files under upstream's paths, and Docker's own registry behind a token.
type mirror struct {
	site
	address string
	// versions is the part of the file that asks for the kit's releases.
	versions string
	server   *http.Server
	key      *rsa.PrivateKey
	identity []byte

	mu sync.Mutex
	// faults answer once each, in the place of the file whose path ends with their key.
	faults   map[string]http.HandlerFunc
	requests []string
}

func (s site) startMirror(gateway string) *mirror {
	m := &mirror{site: s, address: gateway + ":5000"}
	m.makeCertificate(gateway)
	m.layOut()
	socket := filepath.Join(s.folder, "registry.sock")
	s.write("registry.yaml",
		fmt.Sprintf(`{version: 0.1, log: {level: error}, storage: {filesystem: {rootdirectory: store}}, http: {net: unix, addr: %q, host: "https://%s"},
		auth: {token: {realm: "https://%[2]s/token", service: mirror, issuer: mirror, rootcertbundle: ca.pem}}}`, socket, m.address))
	unpacked, err := exec.Command("../../kit/deb.sh", "docker-registry").Output()
	s.check(err)
	registry := s.command("lab", "exec", "--", strings.TrimSpace(string(unpacked))+"/usr/bin/docker-registry", "serve", "registry.yaml")
	s.check(registry.Start())
	s.Cleanup(func() { _, _ = registry.Process.Kill(), registry.Wait() })
	s.eventually(time.Minute, func() error {
		_, err := os.Stat(socket)
		return err
	})
	routes := http.NewServeMux()
	routes.Handle("/v2/", &httputil.ReverseProxy{
		ErrorLog:  log.New(io.Discard, "", 0),
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", m.address },
		Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) }},
	})
	routes.HandleFunc("/token", m.serveToken)
	routes.HandleFunc("/files/", m.serveFile)
	m.server = &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	listener := tls.NewListener(s.listenBeside(registry.Process.Pid, m.address),
		&tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{m.identity}, PrivateKey: m.key}}})
	go func() { _ = m.server.Serve(listener) }()
	s.Cleanup(func() { _ = m.server.Close() })
	return m
}

// listenBeside listens in the network of a process.
func (s site) listenBeside(process int, address string) (listener net.Listener) {
	network, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", process))
	s.check(err)
	defer network.Close()
	var done sync.WaitGroup
	done.Go(func() {
		runtime.LockOSThread() // it stays locked, so the thread ends with this goroutine
		if err = unix.Setns(int(network.Fd()), unix.CLONE_NEWNET); err == nil {
			listener, err = net.Listen("tcp", address)
		}
	})
	done.Wait()
	s.check(err)
	return listener
}

func (m *mirror) makeCertificate(address string) {
	var err error
	m.key, err = rsa.GenerateKey(rand.Reader, 2048)
	m.check(err)
	own := &x509.Certificate{Subject: pkix.Name{CommonName: "mirror"}, IPAddresses: []net.IP{net.ParseIP(address)}, NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true}
	m.identity, err = x509.CreateCertificate(rand.Reader, own, own, m.key.Public(), m.key)
	m.check(err)
	m.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: m.identity})))
}

// serveToken follows the token specification of the distribution project. containerd posts its login, and others send a header.
func (m *mirror) serveToken(w http.ResponseWriter, r *http.Request) {
	if _, password, _ := r.BasicAuth(); cmp.Or(r.FormValue("password"), password) != registryPassword {
		http.Error(w, "wrong login", http.StatusUnauthorized)
		return
	}
	var access []string
	for scope := range strings.FieldsSeq(strings.Join(r.Form["scope"], " ")) {
		access = append(access, fmt.Sprintf(`{"type": "repository", "name": %q, "actions": ["pull", "push"]}`, strings.Split(scope, ":")[1]))
	}
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode(fmt.Appendf(nil, `{"typ": "JWT", "alg": "RS256", "x5c": [%q]}`, base64.StdEncoding.EncodeToString(m.identity))) + "." +
		encode(fmt.Appendf(nil, `{"iss": "mirror", "aud": "mirror", "exp": %d, "access": [%s]}`, time.Now().Add(time.Hour).Unix(), strings.Join(access, ",")))
	sum := sha256.Sum256([]byte(signed))
	signature, _ := rsa.SignPKCS1v15(nil, m.key, crypto.SHA256, sum[:]) // the registry refuses a bad one
	fmt.Fprintf(w, `{"token": %q, "access_token": %[1]q}`, signed+"."+encode(signature))
}

func (m *mirror) serveFile(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	serve := m.faults[path.Base(r.URL.Path)]
	delete(m.faults, path.Base(r.URL.Path))
	m.requests = append(m.requests, strings.TrimSpace(path.Base(r.URL.Path)+" "+r.Header.Get("Range")))
	m.mu.Unlock()
	if serve == nil {
		serve = http.FileServer(http.Dir(m.folder)).ServeHTTP
	}
	serve(w, r)
}

// during sets the faults of a run, and gives the files that it has asked for.
func (m *mirror) during(faults map[string]http.HandlerFunc, run func()) string {
	swap := func(next map[string]http.HandlerFunc) (requests []string) {
		m.mu.Lock()
		defer m.mu.Unlock()
		requests, m.requests, m.faults = m.requests, nil, next
		return requests
	}
	swap(faults)
	run()
	return "\n" + strings.Join(swap(nil), "\n") + "\n"
}

// layOut spells upstream's paths and names out again, so that a slip in the catalogue shows. It also writes upstream.tar, whose images have upstream's names.
func (m *mirror) layOut() {
	kit, err := artifact.OpenBundle(bundle)
	m.check(err)
	defer kit.Close()
	renamed := kit.Source
	renamed.Components = nil
	for _, component := range kit.Components {
		if slices.Contains([]spec.Component{spec.ComponentGatewayAPI, spec.ComponentMetricsServer, spec.ComponentLocalPath}, component.Name) {
			continue
		}
		if strings.Contains(m.versions, string(component.Name)+":") || component.Name == spec.ComponentKubernetes && component.Version.Minor != 34 {
			continue
		} else if component.Name != spec.ComponentKubernetes {
			m.versions += fmt.Sprintf("%s: %s, ", component.Name, component.Version)
		}
		m.publish(&kit.Source, component)
		for i, image := range component.Images {
			component.Images[i].Reference = cmp.Or(map[string]string{
				"etcd":               "gcr.io/etcd-development/etcd:v" + component.Version.String(),
				"keepalived":         "docker.io/osixia/keepalived:" + component.Version.String(),
				"flannel-cni-plugin": "ghcr.io/flannel-io/flannel-cni-plugin:v1.10.0-flannel1",
			}[image.Name], image.Reference)
		}
		component.Files = nil
		renamed.Components = append(renamed.Components, component)
	}
	m.write("files/"+traefikCRDsPath, traefikCRDs())
	file, err := os.Create(filepath.Join(m.folder, "upstream.tar"))
	m.check(err)
	m.check(errors.Join(artifact.NewWriter(file).Copy(&renamed), file.Close()))
}

func (m *mirror) publish(kit *artifact.Source, component artifact.Component) {
	fill := strings.NewReplacer("VERSION", component.Version.String(), "ARCH", runtime.GOARCH).Replace
	read := func(file artifact.File) []byte {
		blob, err := kit.Open(file.Blob)
		m.check(err)
		content, err := io.ReadAll(blob)
		m.check(errors.Join(err, blob.Close()))
		return content
	}
	pack := func(inside string) []byte {
		var packed bytes.Buffer
		zipped, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
		archive := tar.NewWriter(zipped)
		for _, file := range component.Files {
			m.check(archive.WriteHeader(&tar.Header{Name: fill(inside) + file.Name, Mode: 0o755, Size: file.Size}))
			_, err := archive.Write(read(file))
			m.check(err)
		}
		m.check(errors.Join(archive.Close(), zipped.Close()))
		return packed.Bytes()
	}
	// In form, SUM and NAME are the file's own.
	put := func(folder, name string, content []byte, sums, form string) {
		folder, name = "files/"+fill(folder)+"/", fill(name)
		if m.write(folder+name, string(content)); sums != "" {
			own := strings.NewReplacer("SUMS", "SUMS", "SUM", digest.FromBytes(content).Encoded(), "NAME", name).Replace
			m.write(folder+own(sums), own(form))
		}
	}
	release := func(project string) string { return "github.com/" + project + "/releases/download/vVERSION" }
	switch component.Name {
	case spec.ComponentKubernetes:
		for _, file := range component.Files {
			put("dl.k8s.io/release/vVERSION/bin/linux/ARCH", file.Name, read(file), "NAME.sha256", "SUM")
		}
	case spec.ComponentContainerd:
		put(release("containerd/containerd"), "containerd-static-VERSION-linux-ARCH.tar.gz", pack("bin/"), "NAME.sha256sum", "SUM  NAME\n")
	case spec.ComponentRunc:
		put(release("opencontainers/runc"), "runc.ARCH", read(component.Files[0]), "runc.sha256sum",
			"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\nSUM  NAME\n-----BEGIN PGP SIGNATURE-----\n")
	case spec.ComponentCNIPlugins:
		put(release("containernetworking/plugins"), "cni-plugins-linux-ARCH-vVERSION.tgz", pack("./"), "NAME.sha256", "SUM  NAME\n")
	case spec.ComponentCrictl:
		put(release("kubernetes-sigs/cri-tools"), "crictl-vVERSION-linux-ARCH.tar.gz", pack(""), "NAME.sha256", "SUM\n")
	case spec.ComponentEtcd:
		put(release("etcd-io/etcd"), "etcd-vVERSION-linux-ARCH.tar.gz", pack("etcd-vVERSION-linux-ARCH/"), "SHA256SUMS",
			strings.Repeat("0", 64)+"  etcd-darwin.zip\nSUM  NAME\n")
	case spec.ComponentFlannel:
		put("raw.githubusercontent.com/flannel-io/flannel/vVERSION/Documentation", "kube-flannel.yml", read(component.Files[0]), "", "")
	case spec.ComponentMetalLB:
		put("raw.githubusercontent.com/metallb/metallb/vVERSION/config/manifests", "metallb-native.yaml", read(component.Files[0]), "", "")
	default:
	}
}

const traefikCRDsPath = "raw.githubusercontent.com/traefik/traefik/v3.7.1/docs/content/reference/dynamic-configuration/kubernetes-crd-definition-v1.yml"

// traefikCRDs stands in for the definitions, which the kit lacks. Traefik waits until it can list every one of these kinds.
func traefikCRDs() (text string) {
	const kinds = "IngressRoute IngressRouteTCP IngressRouteUDP Middleware MiddlewareTCP ServersTransport ServersTransportTCP TLSOption TLSStore TraefikService"
	for kind := range strings.FieldsSeq(kinds) {
		text += fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]ss.traefik.io}
spec:
  group: traefik.io
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]ss}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, kind, strings.ToLower(kind))
	}
	return text
}

// settings is the part of a cluster file that uses it.
func (m *mirror) settings() string {
	return fmt.Sprintf(`versions: {%straefik-crds: 3.7.1}
downloads: {mirror: 'https://%s/files', registry: 'https://%[2]s', checksums: {'https://%s': '%s'}}
registries: [{name: '%[2]s', ca: ca.pem, username: me, passwordEnv: REGISTRY_PASSWORD}]
`, m.versions, m.address, traefikCRDsPath, digest.FromString(traefikCRDs()))
}
