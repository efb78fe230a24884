package host

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"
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

func serveSSH(socket net.Conn) {
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !slices.Equal(key.Marshal(), publicOf(userKey).Marshal()) {
			return nil, errors.New("unknown key")
		}
		return nil, nil
	}}
	config.AddHostKey(must(ssh.NewSignerFromKey(hostKey)))
	_, channels, requests, err := ssh.NewServerConn(socket, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for opened := range channels {
		if channel, requests, err := opened.Accept(); err == nil {
			go serveCommand(channel, <-requests)
		}
	}
}

// serveCommand hands the line to a real shell. It claims to be root, so that the tests need not be.
func serveCommand(channel ssh.Channel, request *ssh.Request) {
	defer channel.Close()
	var payload struct{ Line string }
	if request == nil || ssh.Unmarshal(request.Payload, &payload) != nil || request.Reply(true, nil) != nil {
		return
	}
	if strings.HasSuffix(payload.Line, "'id' '-u'") {
		payload.Line = "echo 0"
	}
	command := exec.Command("sh", "-c", strings.TrimPrefix(payload.Line, "'sudo' '-n' '--' "))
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

func workingLogin(t *testing.T) Login {
	t.Setenv("SSH_AUTH_SOCK", "")
	address := listen(t, "tcp", "127.0.0.1:0", serveSSH)
	return Login{Address: address, User: "me", IdentityFiles: keyFile(t, must(ssh.MarshalPrivateKey(userKey, ""))), KnownHostsFiles: knowing(t, address, hostKey)}
}

func connect(t *testing.T, login Login) *Host {
	t.Helper()
	transport, err := new(Keyring).Connect(t.Context(), login)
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
		if _, err := new(Keyring).Connect(t.Context(), login); !errors.As(err, new(*ConnectError)) || !strings.Contains(err.Error(), says) {
			t.Errorf("want %q, got %v", says, err)
		}
	}
}

func TestKeysComeFromTheAgent(t *testing.T) {
	login, held := workingLogin(t), agent.NewKeyring()
	if err := held.Add(agent.AddedKey{PrivateKey: userKey}); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSH_AUTH_SOCK", listen(t, "unix", filepath.Join(t.TempDir(), "agent"), func(c net.Conn) { _ = agent.ServeAgent(held, c) }))
	login.IdentityFiles = nil
	connect(t, login)
	// A key with a passphrase is found there by its public half.
	login.IdentityFiles, login.IdentitiesOnly = keyFile(t, must(ssh.MarshalPrivateKeyWithPassphrase(userKey, "", []byte("phrase")))), true
	connect(t, login)
}

var hostileWords = []string{"", " a  b ", "it's", `"$HOME"`, "$(echo run)", "`echo run`", "a\nb", `\'; echo run #`, "*", "-n", "이더넷"}

func TestArgumentsStayText(t *testing.T) {
	machine := connect(t, workingLogin(t))
	output, err := machine.Run(t.Context(), Script("print", `printf '%s\0' "$@"`, hostileWords...))
	if want := strings.Join(hostileWords, "\x00") + "\x00"; err != nil || output != want {
		t.Errorf("got %q, want %q: %v", output, want, err)
	}
	_, err = machine.Run(t.Context(), Script("fail", `echo why >&2; exit 7`))
	if !Exited(err) || err.Error() != "fail: exit status 7\nwhy" {
		t.Errorf("got %v", err)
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
	if got := must(machine.Stat(ctx, missing, path)); !slices.Equal(got, []FileState{{}, {0o640, digest.FromString(content)}}) {
		t.Errorf("stat gave %v", got)
	}
	if entries := must(os.ReadDir(folder)); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}
