package host

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/opencontainers/go-digest"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/slipway-k8s/slipway/internal/redact"
)

// The end-to-end tests use OpenSSH. The server here is for what is quicker to vary on loopback.

func must[Value any](value Value, err error) Value {
	if err != nil {
		panic(err)
	}
	return value
}

func seededKey(seed byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(slices.Repeat([]byte{seed}, ed25519.SeedSize))
}

var hostKey, userKey, otherKey = seededKey(1), seededKey(2), seededKey(3)

func publicOf(key ed25519.PrivateKey) ssh.PublicKey { return must(ssh.NewPublicKey(key.Public())) }

func listen(t *testing.T, network, address string, serve func(net.Conn)) string {
	listener := must(net.Listen(network, address))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			go serve(socket)
		}
	}()
	return listener.Addr().String()
}

// server takes userKey, a certificate that otherKey signed, and the password.
type server struct {
	// shell is the login's, and noise what its start-up files print.
	shell, noise string
	// path leads to an id, and perhaps a sudo, that let the tests do without root.
	path              string
	logins, passwords atomic.Int32
}

const password = `it's a "$secret" \n`

// strictSudo wants the password as the first line of its input, as sudo -S does.
const strictSudo = `#!/bin/sh
[ "$1" = -S ] || { echo 'sudo: a password is required' >&2; exit 1; }
IFS= read -r given; [ "$given" = "$WANTED" ] || { echo 'sudo: 1 incorrect password attempt' >&2; exit 1; }
while [ "$1" != -- ]; do shift; done; shift; UID_NOW=0 exec "$@"`

// fakeEnv keeps the PATH that has the fake id.
const fakeEnv = "#!/bin/sh\nwhile [ \"${1#*=}\" != \"$1\" ]; do shift; done; exec \"$@\""

func newServer(t *testing.T, uid string) *server {
	s := &server{shell: "sh", path: t.TempDir()}
	for name, script := range map[string]string{"id": "#!/bin/sh\necho ${UID_NOW:-" + uid + "}", "sudo": strictSudo, "env": fakeEnv} {
		if err := os.WriteFile(filepath.Join(s.path, name), []byte(script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func isKey(key ssh.PublicKey, of ed25519.PrivateKey) bool {
	return slices.Equal(key.Marshal(), publicOf(of).Marshal())
}

func allowIf(allowed bool) (*ssh.Permissions, error) {
	if !allowed {
		return nil, errors.New("refused")
	}
	return new(ssh.Permissions), nil
}

func (s *server) serve(socket net.Conn) {
	keys := ssh.CertChecker{
		IsUserAuthority: func(key ssh.PublicKey) bool { return isKey(key, otherKey) },
		UserKeyFallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			return allowIf(isKey(key, userKey))
		},
	}
	config := &ssh.ServerConfig{PublicKeyCallback: keys.Authenticate, BannerCallback: func(ssh.ConnMetadata) string { return "Authorised use only\n" },
		PasswordCallback: func(_ ssh.ConnMetadata, given []byte) (*ssh.Permissions, error) {
			s.passwords.Add(1)
			return allowIf(string(given) == password)
		}}
	config.AddHostKey(must(ssh.NewSignerFromKey(hostKey)))
	_, channels, requests, err := ssh.NewServerConn(socket, config)
	if err != nil {
		return
	}
	s.logins.Add(1)
	go ssh.DiscardRequests(requests)
	for opened := range channels {
		channel, requests, err := opened.Accept()
		if err == nil && opened.ChannelType() == "direct-tcpip" {
			go forward(channel, opened.ExtraData())
		} else if err == nil {
			go s.serveCommand(channel, <-requests)
		}
	}
}

func forward(channel ssh.Channel, request []byte) {
	defer channel.Close()
	var to struct {
		Host string
		Port uint32
		Rest []byte `ssh:"rest"`
	}
	_ = ssh.Unmarshal(request, &to)
	socket := must(net.Dial("tcp", fmt.Sprint("127.0.0.1:", to.Port)))
	go func() {
		_, _ = io.Copy(socket, channel)
		_ = socket.Close()
	}()
	_, _ = io.Copy(channel, socket)
}

// serveCommand hands the line to a real shell.
func (s *server) serveCommand(channel ssh.Channel, request *ssh.Request) {
	defer channel.Close()
	var payload struct{ Line string }
	if request == nil || ssh.Unmarshal(request.Payload, &payload) != nil || request.Reply(true, nil) != nil {
		return
	}
	_, _ = io.WriteString(channel, s.noise)
	command := exec.Command(s.shell, "-c", payload.Line)
	command.Env = []string{"PATH=" + s.path + ":" + os.Getenv("PATH"), "HOME=" + s.path, "WANTED=" + password}
	command.Stdin, command.Stdout, command.Stderr = channel, channel, channel.Stderr()
	_ = command.Run()
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(command.ProcessState.ExitCode())}))
}

func fileWith(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func keyFile(t *testing.T, block *pem.Block) []string {
	return []string{fileWith(t, string(pem.EncodeToMemory(block)))}
}

func knowing(t *testing.T, address string, key ed25519.PrivateKey) []string {
	return []string{fileWith(t, knownhosts.Line([]string{knownhosts.HashHostname(knownhosts.Normalize(address))}, publicOf(key))+"\n")}
}

func (s *server) login(t *testing.T) Login {
	address := listen(t, "tcp", "127.0.0.1:0", s.serve)
	return Login{Address: address, KnownAs: address, User: "me", IdentityFiles: keyFile(t, must(ssh.MarshalPrivateKey(userKey, ""))),
		KnownHostsFiles: knowing(t, address, hostKey)}
}

func workingLogin(t *testing.T) Login { return newServer(t, "0").login(t) }

func newKeyring(asker Asker) *Keyring { return &Keyring{Asker: asker, Secrets: new(redact.Set)} }

func connect(t *testing.T, login Login) *Host { return connectWith(t, newKeyring(nil), login) }

func connectWith(t *testing.T, keyring *Keyring, login Login) *Host {
	t.Helper()
	transport, err := keyring.Connect(t.Context(), login)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = transport.Close() })
	return New("one", transport, slog.New(slog.DiscardHandler))
}

func TestRefusalsSayWhich(t *testing.T) {
	for says, spoil := range map[string]func(*Login){
		"is not known. It offers ssh-ed25519 SHA256:": func(l *Login) { l.KnownHostsFiles = []string{"/no/such/file"} },
		"has changed":        func(l *Login) { l.KnownHostsFiles = knowing(t, l.Address, otherKey) },
		"rejected every key": func(l *Login) { l.IdentityFiles = keyFile(t, must(ssh.MarshalPrivateKey(otherKey, ""))) },
		"There is no key":    func(l *Login) { l.IdentityFiles = nil },
		"cannot be used":     func(l *Login) { l.IdentityFiles, l.RequiredIdentity = []string{"/no/key"}, "/no/key" },
		"SSH handshake":      func(l *Login) { l.Address = listen(t, "tcp", "127.0.0.1:0", func(c net.Conn) { _ = c.Close() }) },
		"refused the connection": func(l *Login) {
			listener := must(net.Listen("tcp", "127.0.0.1:0"))
			l.Address, _ = listener.Addr().String(), listener.Close()
		},
	} {
		login := workingLogin(t)
		spoil(&login)
		if _, err := newKeyring(nil).Connect(t.Context(), login); !errors.As(err, new(*ConnectError)) || !strings.Contains(err.Error(), says) {
			t.Errorf("want %q, got %v", says, err)
		}
	}
}

func TestKeysComeFromTheAgent(t *testing.T) {
	login, held := workingLogin(t), agent.NewKeyring()
	if err := held.Add(agent.AddedKey{PrivateKey: userKey}); err != nil {
		t.Fatal(err)
	}
	login.Agent = listen(t, "unix", filepath.Join(t.TempDir(), "agent"), func(c net.Conn) { _ = agent.ServeAgent(held, c) })
	login.IdentityFiles = nil
	connect(t, login)
	// A key with a passphrase is found there by its public half.
	login.IdentityFiles, login.IdentitiesOnly = keyFile(t, must(ssh.MarshalPrivateKeyWithPassphrase(userKey, "", []byte("phrase")))), true
	connect(t, login)
}

var hostileWords = []string{"", " a  b ", "it's", `"$HOME"`, "$(echo run)", "`echo run`", "a\nb", `\'; echo run #`, "*", "-n", "!!", `a\\b`, "%s", "이더넷"}

// 'make test' installs tcsh and fish.
func TestArgumentsStayTextInEveryShell(t *testing.T) {
	for _, shell := range []string{"sh", "bash", "tcsh", "fish"} {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil {
				t.Skip(err)
			}
			s := newServer(t, "0")
			s.shell, s.noise = shell, "Welcome!\nno line end"
			machine := connect(t, s.login(t))
			output, err := machine.Run(t.Context(), Script("print", `printf '%s\0' "$@"`, hostileWords...))
			if want := strings.Join(hostileWords, "\x00") + "\x00"; err != nil || output != want {
				t.Errorf("got %q, want %q: %v", output, want, err)
			}
			_, err = machine.Run(t.Context(), Script("fail", `echo why >&2; exit 7`))
			if !Exited(err) || err.Error() != "fail: exit status 7\nwhy" {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestWriteIsWholeOrNothing(t *testing.T) {
	machine, ctx := connect(t, workingLogin(t)), t.Context()
	folder := filepath.Join(t.TempDir(), "it's $(new)")
	path, missing := filepath.Join(folder, "a file"), filepath.Join(folder, "missing")
	const content = "first\x00\n\n"
	if err := machine.WriteText(ctx, path, 0o640, content); err != nil {
		t.Fatal(err)
	}
	err := machine.Write(ctx, path, 0o600, digest.FromString("second"), io.LimitReader(strings.NewReader("second"), 3))
	if err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("a short transfer gave %v", err)
	}
	if texts := must(machine.Read(ctx, path, missing, folder)); texts[path] != content || texts.Has(missing) || !texts.Has(folder) {
		t.Errorf("read %q", texts)
	}
	if got := must(machine.Stat(ctx, missing, path)); !slices.Equal(got, []FileState{{}, {Mode: 0o640, Digest: digest.FromString(content)}}) {
		t.Errorf("stat gave %v", got)
	}
	if entries := must(os.ReadDir(folder)); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}
