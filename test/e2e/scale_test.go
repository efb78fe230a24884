//go:build e2e && linux

package e2e

import (
	"bufio"
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/host"
)

// withSmallBundle has the kit's programs and images, each cut to little more than the size from which hosts share a file.
func (s site) withSmallBundle() {
	s.withBundle(func(kit *artifact.Source, add func([]byte) artifact.Blob) []artifact.Component {
		filler := func(name string) artifact.Blob { return add(append(make([]byte, 1<<20), name...)) }
		components := slices.Clone(kit.Components)
		for _, component := range components {
			for i, file := range component.Files {
				component.Files[i].Blob = filler(file.Name)
			}
			for i, image := range component.Images {
				blob := filler(image.Name)
				manifest, err := json.Marshal(oci.Manifest{Config: oci.Descriptor{Digest: blob.Digest, Size: blob.Size}})
				s.check(err)
				component.Images[i].Manifest = add(manifest)
			}
		}
		return components
	})
}

// newFleet writes a cluster file for one control-plane host and workers, and an SSH configuration that leads to them.
func newFleet(s site, size int, delay time.Duration) *fleet {
	f := &fleet{hub: newHub(s), delay: delay, hosts: map[string]*simulated{}}
	s.withSmallBundle()
	key, err := fleetKey()
	s.check(err)
	login, err := ssh.MarshalPrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), "")
	s.check(err)
	s.write("key", string(pem.EncodeToMemory(login)))
	file, config, known := "apiVersion: slipway/v1\nkind: Cluster\nname: fleet\nnetwork: {cni: none, podCIDR: 10.128.0.0/12}\nhosts:\n", "", ""
	for i := range size {
		m := &simulated{fleet: f, name: fmt.Sprint("h", i), address: fmt.Sprintf("172.20.%d.%d", i/250, i%250+1), files: map[string]string{},
			images: map[string]string{}, units: map[string]bool{}}
		m.texts = map[string]string{
			"/etc/os-release": "PRETTY_NAME=Debian\nID=debian\nVERSION_ID=12\n", "/etc/machine-id": m.name, "/run/systemd/system": "",
			"/sys/fs/cgroup/cgroup.controllers": "", "/proc/meminfo": "MemTotal: 8000000 kB\n",
		}
		role, port := "worker", m.listen(key)
		if f.hosts[m.address] = m; i == 0 {
			role = "control-plane"
		}
		file += fmt.Sprintf("  - {name: %s, address: %s, role: %s}\n", m.name, m.address, role)
		config += fmt.Sprintf("Host %s\n  HostName 127.0.0.1\n  Port %d\n", m.name, port)
		known += knownhosts.Line([]string{fmt.Sprint("127.0.0.1:", port)}, key.PublicKey()) + "\n"
	}
	s.write("cluster.yaml", file)
	s.write("known_hosts", known)
	s.write("ssh_config", config+fmt.Sprintf("Host *\n  User root\n  IdentityFile %[1]s/key\n  UserKnownHostsFile %[1]s/known_hosts\n", s.folder))
	return f
}

// apply runs until verify starts, as simulated hosts carry no traffic. It gives the time, and the peak of memory in MiB.
func (f *fleet) apply() (time.Duration, float64) {
	command := f.command("apply", "--yes", "--log", "apply.log", "--bundle", bundle)
	command.Env = append(os.Environ(), host.ConfigVariable+"="+f.folder+"/ssh_config")
	var complaints bytes.Buffer
	output, err := command.StdoutPipe()
	command.Stderr = &complaints
	f.check(err)
	begun := time.Now()
	f.check(command.Start())
	var last []string
	for lines := bufio.NewScanner(output); lines.Scan(); last = append(last[max(0, len(last)-20):], lines.Text()) {
		if strings.HasPrefix(lines.Text(), "Verifying") {
			took, peak := time.Since(begun), f.peakOf(command.Process.Pid)
			_, _ = command.Process.Kill(), command.Wait() // it ends by the signal
			return took, peak
		}
	}
	f.Fatalf("%v\n%s\n%.2000s", command.Wait(), strings.Join(last, "\n"), &complaints)
	return 0, 0
}

// peakOf is the most memory that a process has had, in MiB.
func (s site) peakOf(process int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process))
	s.check(err)
	return decode[float64](s, string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])) / 1024
}

// BenchmarkScale is a first apply on simulated hosts, from its start until all have joined.
func BenchmarkScale(b *testing.B) {
	for _, delay := range []time.Duration{0, 50 * time.Millisecond} {
		for _, size := range []int{50, 500} {
			b.Run(fmt.Sprintf("hosts=%d/delay=%s", size, delay), func(b *testing.B) {
				var times []time.Duration
				var peak float64
				for b.Loop() {
					run := newRound(b)
					f := newFleet(newSite(run, ""), size, delay)
					took, memory := f.apply()
					times, peak = append(times, took), max(peak, memory)
					b.ReportMetric(float64(f.commands.Load())/float64(size), "commands/host")
					b.ReportMetric(float64(f.received.Load())/(1<<20), "sent-MiB")
					run.end()
				}
				reportTimes(b, times)
				b.ReportMetric(peak, "peak-MiB")
			})
		}
	}
}
