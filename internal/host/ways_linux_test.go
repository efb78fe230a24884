package host

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
)

// typist answers in turn, and keeps the questions.
type typist struct{ answers, asked []string }

func (p *typist) Line(_ context.Context, prompt string) (answer string, _ error) {
	if p.asked = append(p.asked, prompt); len(p.answers) > 0 {
		answer, p.answers = p.answers[0], p.answers[1:]
	}
	return answer, nil
}

func (p *typist) Secret(ctx context.Context, prompt string) (string, error) {
	return p.Line(ctx, prompt)
}

func refusal(t *testing.T, keyring *Keyring, login Login, says string) {
	t.Helper()
	if _, err := keyring.Connect(t.Context(), login); err == nil || !strings.Contains(err.Error(), says) {
		t.Errorf("want %q, got %v", says, err)
	}
}

func TestFirstContactShowsTheFingerprint(t *testing.T) {
	login := workingLogin(t)
	login.KnownHostsFiles, login.HashNames = []string{filepath.Join(t.TempDir(), "new", "known_hosts")}, true
	refusal(t, newKeyring(&typist{answers: []string{"y"}}), login, "is not known")
	user := &typist{answers: []string{"yes"}}
	connectWith(t, newKeyring(user), login)
	if saved := string(must(os.ReadFile(login.KnownHostsFiles[0]))); !strings.Contains(user.asked[0], ssh.FingerprintSHA256(publicOf(hostKey))) ||
		!strings.HasPrefix(saved, "|1|") {
		t.Errorf("asked %q, saved %q", user.asked, saved)
	}
	connect(t, login)
	login.KnownHostsFiles, login.Strictness = knowing(t, login.Address, otherKey), "no"
	refusal(t, newKeyring(&typist{answers: []string{"yes"}}), login, "has changed")
}

func TestEncryptedKeyIsAskedForOnce(t *testing.T) {
	login := workingLogin(t)
	login.IdentityFiles = keyFile(t, must(ssh.MarshalPrivateKeyWithPassphrase(userKey, "", []byte("phrase"))))
	refusal(t, newKeyring(nil), login, PassphraseVariable)
	user := &typist{answers: []string{"wrong", "phrase"}}
	keyring := newKeyring(user)
	connectWith(t, keyring, login)
	if connectWith(t, keyring, login); len(user.asked) != 2 {
		t.Errorf("asked %q", user.asked)
	}
	t.Setenv(PassphraseVariable, "phrase\r\n")
	connect(t, login)
}

func TestCertificateBesideTheKey(t *testing.T) {
	login, key := workingLogin(t), seededKey(4)
	login.IdentityFiles = keyFile(t, must(ssh.MarshalPrivateKey(key, "")))
	refusal(t, newKeyring(nil), login, "rejected every key")
	certificate := &ssh.Certificate{Key: publicOf(key), CertType: ssh.UserCert, ValidPrincipals: []string{"me"}, ValidBefore: ssh.CertTimeInfinity}
	if err := certificate.SignCert(rand.Reader, must(ssh.NewSignerFromKey(otherKey))); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(login.IdentityFiles[0]+"-cert.pub", ssh.MarshalAuthorizedKey(certificate), 0o600); err != nil {
		t.Fatal(err)
	}
	connect(t, login)
}

func TestWrongPasswordIsTriedOnOneHost(t *testing.T) {
	s := newServer(t, "0")
	login := s.login(t)
	login.IdentityFiles = nil
	t.Setenv(PasswordVariable, "wrong")
	keyring := newKeyring(nil)
	var hosts sync.WaitGroup
	for range 5 {
		hosts.Go(func() { refusal(t, keyring, login, PasswordVariable) })
	}
	if hosts.Wait(); s.passwords.Load() != 1 {
		t.Errorf("it was tried %d times", s.passwords.Load())
	}
	connectWith(t, newKeyring(&typist{answers: []string{password}}), login)
	t.Setenv(PasswordVariable, password)
	connect(t, login)
}

func TestSudoPasswordReachesNoCommand(t *testing.T) {
	login := newServer(t, "1000").login(t)
	refusal(t, newKeyring(nil), login, SudoPasswordVariable)
	keyring := newKeyring(&typist{answers: []string{"wrong", password}})
	machine, path := connectWith(t, keyring, login), filepath.Join(t.TempDir(), "file")
	if output, err := machine.Run(t.Context(), Script("read all input", "cat; id -u")); output != "0\n" || err != nil {
		t.Errorf("got %q: %v", output, err)
	}
	if err := machine.WriteText(t.Context(), path, 0o600, "one\ntwo"); err != nil || string(must(os.ReadFile(path))) != "one\ntwo" {
		t.Errorf("the file is not whole: %v", err)
	}
	var shown strings.Builder
	if fmt.Fprintln(keyring.Secrets.Writer(&shown), password); strings.Contains(shown.String(), password) {
		t.Error("the password is not masked")
	}
}

func TestHostsShareTheirBastion(t *testing.T) {
	gate, keyring := newServer(t, "1000"), newKeyring(nil)
	jump := gate.login(t)
	for range 3 {
		login := workingLogin(t)
		// Only the bastion knows this name.
		login.Jump, login.Address = &jump, strings.Replace(login.Address, "127.0.0.1", "inside.invalid", 1)
		connectWith(t, keyring, login)
	}
	if gate.logins.Load() != 1 {
		t.Errorf("the bastion had %d logins", gate.logins.Load())
	}
	login := workingLogin(t)
	login.Jump, jump.IdentityFiles = &jump, nil
	refusal(t, newKeyring(nil), login, "Its bastion cannot be used")
}

func TestProxyCommand(t *testing.T) {
	login := workingLogin(t)
	login.ProxyCommand = fmt.Sprintf(`bash -c 'exec 3<>/dev/tcp/%s; cat <&3 & exec cat >&3'`, strings.Replace(login.Address, ":", "/", 1))
	login.Address = "inside.invalid:22"
	connect(t, login)
	login.ProxyCommand = "false"
	refusal(t, newKeyring(nil), login, "The ProxyCommand for inside.invalid:22 gave no SSH connection")
}

func TestLocalNeedsNoSSH(t *testing.T) {
	t.Setenv("PATH", newServer(t, "0").path+":"+os.Getenv("PATH"))
	t.Setenv(SudoPasswordVariable, "not for children")
	output, err := connect(t, Login{Local: true, User: "root"}).Run(t.Context(),
		Script("print", `printf '%s|' "$@" "${`+SudoPasswordVariable+`-}"`, hostileWords...))
	if want := strings.Join(hostileWords, "|") + "||"; output != want || err != nil {
		t.Errorf("got %q, want %q: %v", output, want, err)
	}
}
