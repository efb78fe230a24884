package host

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// sharers are hosts on loopback with one file, which the first of them has.
type sharers struct {
	*testing.T
	swarm   *Swarm
	log     bytes.Buffer
	logger  *slog.Logger
	content string
	// disks has a DigestFolder for each host.
	disks string
	// sends counts how often this machine has sent the file.
	sends int
}

func newSharers(t *testing.T) *sharers {
	if _, err := exec.LookPath("openssl"); err != nil {
		t.Skip(err)
	}
	usual := DigestFolder
	t.Cleanup(func() { DigestFolder = usual })
	s := &sharers{T: t, disks: t.TempDir(), swarm: NewSwarm(3), content: strings.Repeat(rand.Text()+"\x00\r\n\xff", 1<<16)}
	s.logger = slog.New(slog.NewTextHandler(&s.log, nil))
	return s
}

func (s *sharers) join(address string) *Host {
	machine := New(address, must(newLocal()), s.logger)
	DigestFolder = filepath.Join(s.disks, address)
	s.Cleanup(s.swarm.Join(s.Context(), machine, netip.MustParseAddr(address)))
	machine.Shares()
	return machine
}

func (s *sharers) upload() Upload {
	upload := TextUpload(filepath.Join(s.TempDir(), "program"), 0o755, s.content)
	open := upload.Open
	upload.Public, upload.Open = true, func() (io.ReadCloser, error) {
		s.sends++
		return open()
	}
	return upload
}

func (s *sharers) give(machines ...*Host) {
	s.Helper()
	for _, machine := range machines {
		DigestFolder = filepath.Join(s.disks, machine.name)
		upload := s.upload()
		if err := machine.WriteAll(s.Context(), upload); err != nil || string(must(os.ReadFile(upload.Path))) != s.content {
			s.Fatalf("%s has not the file: %v\n%s", machine.name, err, &s.log)
		}
	}
}

func TestHostsShareOnlyWithTheRunsKey(t *testing.T) {
	s := newSharers(t)
	s.give(s.join("127.0.0.21"), s.join("127.0.0.22"), s.join("127.0.0.23"))
	if s.sends != 1 {
		t.Fatalf("this machine sent the file %d times:\n%s", s.sends, &s.log)
	}
	identity, name := must(s.swarm.identity()), s.upload().Digest.Encoded()
	showing := func(identity string) func(net.Conn) net.Conn {
		config := &tls.Config{InsecureSkipVerify: true} //nolint:gosec // the server's check of the client is under test
		if pair, err := tls.X509KeyPair([]byte(identity), []byte(identity)); err == nil {
			config.Certificates = []tls.Certificate{pair}
		}
		return func(plain net.Conn) net.Conn { return tls.Client(plain, config) }
	}
	for who, wrap := range map[string]func(net.Conn) net.Conn{
		"a member": showing(identity), "another run": showing(must(newIdentity())),
		"no certificate": showing(""), "no TLS": func(plain net.Conn) net.Conn { return plain },
	} {
		connection := wrap(must(net.Dial("tcp", "127.0.0.21:32766")))
		_, _ = io.WriteString(connection, "GET /"+name+" HTTP/1.0\r\n\r\n") // the answer tells
		got, _ := io.ReadAll(connection)
		if _ = connection.Close(); (len(got) > 100) != (who == "a member") {
			t.Errorf("%s got %d bytes", who, len(got))
		}
	}
	_, key, _ := strings.Cut(identity, "-----BEGIN PRIVATE KEY-----\n")
	shown := s.log.String()
	for _, path := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
		line, _ := os.ReadFile(path) // it may have ended
		shown += string(line)
	}
	if strings.Contains(shown, key[:64]) {
		t.Error("the key is in the log or on a command line")
	}
}

func TestAPeerWithAnotherKeyIsNotTrusted(t *testing.T) {
	s := newSharers(t)
	first, second := s.join("127.0.0.21"), s.join("127.0.0.22")
	s.give(first)
	other := []byte(must(newIdentity()))
	listener := must(tls.Listen("tcp", "127.0.0.23:32766", &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(other, other))}}))
	defer listener.Close()
	go func() {
		if connection, err := listener.Accept(); err == nil {
			_, _ = io.WriteString(connection, s.content) // the client ends the handshake
			_ = connection.Close()
		}
	}()
	first.member.address = netip.MustParseAddr("127.0.0.23")
	if s.give(second); s.sends != 2 || !strings.Contains(s.log.String(), "certificate verify failed") {
		t.Errorf("this machine sent the file %d times:\n%s", s.sends, &s.log)
	}
}

func TestAHostThatCannotServeGetsItsFilesOverSSH(t *testing.T) {
	s := newSharers(t)
	taken := must(net.Listen("tcp", "127.0.0.23:32766"))
	defer taken.Close()
	if s.give(s.join("127.0.0.23"), s.join("127.0.0.21"), s.join("127.0.0.22")); s.sends != 2 {
		t.Errorf("this machine sent the file %d times:\n%s", s.sends, &s.log)
	}
}
