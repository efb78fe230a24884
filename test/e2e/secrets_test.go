//go:build e2e && linux

package e2e

import (
	"bytes"
	"encoding/base64"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// mark is in every secret that a test plants.
const mark = "PLANTED-s3cret"

// watchCommandLines collects the command line of every process of this machine, the twins' included, until its result is called.
func watchCommandLines() func() string {
	seen, stop, stopped := map[string]bool{}, make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for ticks := time.Tick(500 * time.Millisecond); ; {
			paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
			for _, path := range paths {
				line, _ := os.ReadFile(path) // the process may have ended
				seen[string(bytes.ReplaceAll(line, []byte{0}, []byte{' '}))] = true
			}
			select {
			case <-ticks:
			case <-stop:
				return
			}
		}
	}()
	return sync.OnceValue(func() string {
		close(stop)
		<-stopped
		return strings.Join(slices.Collect(maps.Keys(seen)), "\n")
	})
}

var joinToken = regexp.MustCompile(`\b[a-z0-9]{6}\.[a-z0-9]{16}\b`)

// leaksNothing looks for planted secrets and the cluster's own keys in all output, the log and command lines.
// sudo writes every command line to the journal, so that covers those that were too short-lived to be sampled.
func (s site) leaksNothing(commandLines, controlPlane string, hosts ...string) {
	s.Helper()
	secrets := strings.Fields(s.sh(controlPlane, `cd /etc/kubernetes
		awk '$1 == "secret:" {print $2}' pki/encryption.yaml
		awk '$1 == "client-key-data:" {print substr($2, 100, 60)}' admin.conf
		for key in pki/ca.key pki/sa.key pki/etcd/ca.key; do sed -n 9p $key; done`))
	if len(secrets) != 5 {
		s.Fatalf("found %d of the cluster's 5 secrets", len(secrets))
	}
	secrets = append(secrets, mark, base64.StdEncoding.EncodeToString([]byte(mark))[:16], "PRIVATE KEY")
	places := map[string]string{"the output": s.transcript.String(), "the log": s.read("apply.log"), "a command line": commandLines}
	for _, host := range append(hosts, controlPlane) {
		places["the journal of "+host] = s.sh(host, "journalctl --quiet --identifier=sudo; cat /var/log/slipway-kubeadm.log")
	}
	for place, text := range places {
		// Each place has seen kubeadm, or looking there would prove nothing.
		s.contains(text, "kubeadm")
		for line := range strings.Lines(text) {
			if joinToken.MatchString(line) || slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(line, secret) }) {
				s.Errorf("%s has a secret: %.600s", place, line)
			}
		}
	}
}
