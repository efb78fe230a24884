//go:build e2e && linux

package e2e

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/slipway-k8s/slipway/internal/artifact"
)

const siteFile = `name: e2e-site
kubernetes: {version: 1.34.3}
hosts:
  - {name: cp1, address: 10.9.0.11, role: control-plane}
  - {name: w1, address: 10.9.0.21, role: worker, system: {dataFolder: /srv/disk, packages: [example]}}
` + gateEntry + `controlPlane: {endpoint: 10.9.0.10}
loadBalancer: {pools: [{name: lan, addresses: [10.9.0.100-10.9.0.101]}]}
system:
  sysctls: {net.ipv4.tcp_keepalive_time: 601}
  files: [{path: /etc/motd, content: "it's $(mine)\n"}]
manifests: [apps]
`

const (
	gateEntry    = "  - {name: gate, address: 10.9.0.2, role: worker}\n"
	sudoPassword = mark + `-it's $udo`
)

// awkwardLogin gives a host a user with a sudo password and a talkative shell that is not bash, a banner, few sessions, no SFTP and a noexec /tmp.
const awkwardLogin = `printf '#!/bin/sh\necho Welcome; exec dash "$@"\n' >/bin/chatty; chmod +x /bin/chatty; ` +
	`useradd --create-home --shell /bin/chatty --groups sudo ops
chpasswd <<'END'
ops:` + sudoPassword + `
END
rm /etc/sudoers.d/lab; mount -t tmpfs -o noexec none /tmp; sed -i '/^Subsystem/d; $a Banner /etc/issue.net\nMaxSessions 4' /etc/ssh/sshd_config; ` +
	`systemctl reload ssh`

// ownRepository has one package, and a lock that ends only once apt has met it.
const ownRepository = `mkdir -p /srv/disk /srv/repo/example/DEBIAN; mount --bind /var/lib/etcd /srv/disk; cd /srv/repo
printf 'Package: example\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n' | tee Packages >example/DEBIAN/control
dpkg-deb --build example >/dev/null; ` +
	`printf 'Filename: example.deb\nSize: %s\nSHA256: %s\n' $(stat -c %s example.deb) $(sha256sum <example.deb | cut -c-64) >>Packages
echo 'deb [trusted=yes] file:/srv/repo ./' >/etc/apt/sources.list
echo 'APT::Update::Post-Invoke {"echo >>/srv/repo/tries";};' >/etc/apt/apt.conf.d/count
echo 'DPkg::Pre-Invoke {"until [ $(wc -l </srv/repo/tries) -ge 2 ]; do sleep 1; done";};' >holder.conf; touch tries
cp -r example other; sed -i s/example/other/ other/DEBIAN/control; dpkg-deb --build other >/dev/null
systemd-run --quiet apt-get --config-file /srv/repo/holder.conf --yes install /srv/repo/other.deb`

// asUser runs the program with its own cache, and with SSH as the cluster file has it.
func (s site) asUser(code int, args ...string) result {
	s.Helper()
	got := s.onLAN(append([]string{"env", "--unset=SLIPWAY_SSH_CONFIG", "SLIPWAY_CACHE=" + s.folder + "/cache", program}, args...)...)
	s.transcript.WriteString(got.String())
	return s.expect(code, got, args)
}

// TestRealSite has downloads, a bastion, and then an air gap.
func TestRealSite(t *testing.T) {
	long(t)
	s := newSite(t, siteFile).withDemoApps().up()
	m := s.startMirror("10.9.0.1")
	s.edit("cluster.yaml", gateEntry, m.settings()+"ssh: {user: ops, jump: root@gate}\n")
	t.Setenv("REGISTRY_PASSWORD", "wrong")
	t.Setenv("SLIPWAY_SUDO_PASSWORD", sudoPassword)
	s.step("bundle push needs the registry's login", func(s site) {
		s.contains(s.asUser(1, "bundle", "push", "upstream.tar", m.address).stderr, "401")
		t.Setenv("REGISTRY_PASSWORD", registryPassword)
		s.contains(s.asUser(0, "bundle", "push", "upstream.tar", m.address).stdout, m.address+"/kube-apiserver:v1.34.3")
	})
	commandLines := watchCommandLines()
	defer commandLines()
	for _, host := range []string{"cp1", "w1"} {
		s.sh(host, awkwardLogin)
	}
	s.sh("w1", ownRepository)
	route := func(verb string) {
		s.expect(0,
			s.onLAN("sh", "-ec", "for to in 10 11 21 100 101; do ip route "+verb+" prohibit 10.9.0.$to; done; ! ssh -o ConnectTimeout=1 10.9.0.10 true"), nil)
	}
	route("add")
	s.step("a wrong checksum and a 404 stop apply", func(s site) {
		m.during(map[string]http.HandlerFunc{"kubeadm": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "another") }}, func() {
			s.contains(s.asUser(1, "apply", "--yes", "--log", "apply.log").stderr, "/kubeadm: it has the checksum", "so it is not used")
		})
		m.during(map[string]http.HandlerFunc{"kubeadm": http.NotFound}, func() {
			s.contains(s.asUser(1, "apply", "--yes", "--log", "apply.log").stderr, "/kubeadm: the server answered 404")
		})
	})
	s.step("apply downloads through a cut and a 429, and builds through the bastion", func(s site) { downloadsAndBuilds(s, m) })
	route("delete")
	s.step("the hosts have what the file adds, and pull with its CA and login", func(s site) {
		s.servesApps("10.9.0.100", time.Minute)
		s.equal(s.sh("w1", "cat /etc/motd /proc/sys/net/ipv4/tcp_keepalive_time; dpkg-query --show example; ls /srv/disk/kubelet/config.yaml; "+
			"test $(wc -l </srv/repo/tries) -ge 2"), "it's $(mine)\n601\nexample\t1\n/srv/disk/kubelet/config.yaml")
		s.sh("w1", "crictl pull "+m.address+"/library/busybox:1.35.0")
		s.equal(s.sh("w1",
			`crictl inspecti -o go-template --template '{{.status.pinned}}' $(ctr -n k8s.io images ls -q 2>/dev/null | grep /kube-proxy:) 2>/dev/null`), "true")
	})
	s.step("no secret shows", func(s site) { s.leaksNothing(commandLines(), "cp1", "w1") })
	s.step("bundle create packs it all", func(s site) {
		s.asUser(0, "bundle", "create")
		s.contains(s.asUser(0, "bundle", "list", "bundle.tar").stdout, "1.34.3", "workloads", "docker.io/library/busybox:1.35.0", "docker.io/osixia/keepalived")
		s.check(errors.Join(m.server.Close(), os.RemoveAll(s.folder+"/cache")))
		s.asUser(0, "plan", "--exit-code", "--bundle", "bundle.tar")
	})
	s.longStep("with the mirror off, a bundle of 2 GiB builds a cluster in little memory", buildsFromLargeBundle)
}

func downloadsAndBuilds(s site, m *mirror) {
	var got result
	requests := m.during(map[string]http.HandlerFunc{
		"kubeadm": func(w http.ResponseWriter, r *http.Request) {
			whole, _ := os.ReadFile(s.folder + r.URL.Path)
			w.Header().Set("Content-Length", fmt.Sprint(len(whole)))
			_, _ = w.Write(whole[:1<<20])
		},
		"kubeadm.sha256": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3")
			w.WriteHeader(http.StatusTooManyRequests)
		},
	}, func() { got = s.asUser(0, "apply", "--yes", "--log", "apply.log") })
	s.contains(requests, "\nkubeadm bytes=1048576-\n")
	s.contains(got.stderr, "429 Too Many Requests; trying again in 3s", "the connection was cut")
	s.contains(got.stdout, "passed   pod-to-pod", "passed   ingress")
	s.equal(m.during(nil, func() { s.asUser(0, "plan", "--exit-code") }), "\n\n")
}

// enlarge adds to bundle.tar an image with a layer of 2 GiB, and a pod that runs it.
func (s site) enlarge() {
	small, err := artifact.OpenBundle(s.folder + "/bundle.tar")
	s.check(err)
	defer small.Close()
	parts := map[digest.Digest]func() io.Reader{}
	add := func(open func() io.Reader) artifact.Blob {
		digester := digest.SHA256.Digester()
		size, err := io.Copy(digester.Hash(), open())
		s.check(err)
		parts[digester.Digest()] = open
		return artifact.Blob{Digest: digester.Digest(), Size: size}
	}
	text := func(format string, args ...any) artifact.Blob {
		return add(func() io.Reader { return strings.NewReader(fmt.Sprintf(format, args...)) })
	}
	var header bytes.Buffer
	s.check(tar.NewWriter(&header).WriteHeader(&tar.Header{Name: "large", Size: 2 << 30, Mode: 0o644}))
	layer := add(func() io.Reader {
		return io.MultiReader(bytes.NewReader(header.Bytes()), io.LimitReader(rand.NewChaCha8([32]byte{}), 2<<30), bytes.NewReader(make([]byte, 1024)))
	})
	config := text(`{"os": "linux", "architecture": %q, "rootfs": {"type": "layers", "diff_ids": [%q]}}`, runtime.GOARCH, layer.Digest)
	manifest := text(`{"schemaVersion": 2, "mediaType": %q, "config": {"mediaType": %q, "digest": %q, "size": %d}, `+
		`"layers": [{"mediaType": %q, "digest": %q, "size": %d}]}`,
		oci.MediaTypeImageManifest, oci.MediaTypeImageConfig, config.Digest, config.Size, oci.MediaTypeImageLayer, layer.Digest, layer.Size)
	large := small.Source
	workloads := &large.Components[len(large.Components)-1]
	workloads.Images = append(workloads.Images,
		artifact.Image{Name: largeImage, Reference: largeImage, Platform: artifact.Platform("linux/" + runtime.GOARCH), Manifest: manifest})
	large.Store = func(blob artifact.Blob) (io.ReadCloser, error) {
		if open := parts[blob.Digest]; open != nil {
			return io.NopCloser(open()), nil
		}
		return small.Store(blob)
	}
	file, err := os.Create(s.folder + "/large.tar")
	s.check(err)
	s.check(errors.Join(artifact.NewWriter(file).Copy(&large), file.Close()))
	s.write("apps/large.yaml", "{apiVersion: batch/v1, kind: CronJob, metadata: {name: large}, spec: {schedule: '@yearly', suspend: true, "+
		"jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: '"+largeImage+"'}]}}}}}}\n")
}

const largeImage = "example.test/large:1"

func buildsFromLargeBundle(s site) {
	s.enlarge()
	s.lab("wipe", "cp1", "w1")
	s.edit("cluster.yaml", ", system: {dataFolder: /srv/disk, packages: [example]}", "")
	s.edit("cluster.yaml", "ssh: {user: ops, jump: root@gate}\n", "")
	// time reports the largest that the program has been. The kernel's own figure for a child starts from this test's.
	for _, args := range [][]string{{"bundle", "list", "large.tar"}, {"apply", "--yes", "--log", "apply.log", "--bundle", "large.tar"}} {
		s.expect(0, s.onLAN(append([]string{"time", "--format=%M", "--output=peak", program}, args...)...), args)
		peak := decode[int](s, s.read("peak")) >> 10
		if s.Logf("%s took %d MiB at most", args[0], peak); peak >= 200 {
			s.Error("the limit is 200 MiB")
		}
	}
	s.contains(s.sh("w1", "crictl images"), "example.test/large")
	s.servesApps("10.9.0.100", time.Minute)
}
