package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	openssh "golang.org/x/crypto/ssh/knownhosts"
)

// unknownKey is the key of a host that known_hosts does not have.
type unknownKey struct{ ssh.PublicKey }

func (u unknownKey) Error() string { return u.Type() + " " + ssh.FingerprintSHA256(u) }

// knownFiles is one reading of some known_hosts files. Each connection keeps it, so a reading for each would grow with the hosts squared.
type knownFiles struct {
	sync.Mutex
	// stamp is the files' sizes and times when they were read.
	stamp string
	keys  *knownhosts.HostKeyDB
}

func (k *Keyring) knownKeys(login Login) (*knownhosts.HostKeyDB, error) {
	known := lazily(k, &k.known, strings.Join(login.KnownHostsFiles, "\x00"))
	known.Lock()
	defer known.Unlock()
	var present []string
	var stamp string
	for _, path := range login.KnownHostsFiles {
		if info, err := os.Stat(path); err == nil {
			present, stamp = append(present, path), stamp+fmt.Sprintln(info.Size(), info.ModTime())
		}
	}
	if known.keys == nil || known.stamp != stamp {
		keys, err := knownhosts.NewDB(present...)
		if err != nil {
			return nil, &ConnectError{fmt.Sprintf("The known host keys cannot be read: %v.", err), "Correct or remove that line."}
		}
		known.keys, known.stamp = keys, stamp
	}
	return known.keys, nil
}

// judgeKey refuses a changed key whatever StrictHostKeyChecking says, as Slipway is about to send the cluster's keys.
func judgeKey(login Login, known *knownhosts.HostKeyDB, key ssh.PublicKey) error {
	err := known.HostKeyCallback()(login.KnownAs, new(net.TCPAddr), key)
	// A certificate from an unknown authority counts as the plain key in it.
	if certificate, ok := key.(*ssh.Certificate); ok && err != nil && strings.Contains(err.Error(), "no authorities") {
		return judgeKey(login, known, certificate.Key)
	}
	switch {
	case err == nil:
		return nil
	case knownhosts.IsHostUnknown(err):
		return unknownKey{key}
	case knownhosts.IsHostKeyChanged(err):
		return &ConnectError{fmt.Sprintf("The host key of %s has changed, to %v. Another machine may have its address.", login.Address, unknownKey{key}),
			fmt.Sprintf("If you reinstalled the host, run ssh-keygen -R '%s'.", knownhosts.Normalize(login.KnownAs))}
	}
	return &ConnectError{fmt.Sprintf("The host key of %s is refused: %v.", login.Address, err), "Check its entry in known_hosts."}
}

// trust is the first contact. It adds the key to known_hosts, once the user or their SSH configuration has agreed.
func (k *Keyring) trust(ctx context.Context, login Login, key unknownKey) error {
	k.trusting.Lock()
	defer k.trusting.Unlock()
	news := fmt.Sprintf("The host key of %s is not known. It offers %v.", login.Address, key)
	agreed := slices.Contains([]string{"accept-new", "no", "off", "false"}, login.Strictness)
	if !agreed && k.Asker != nil && cmp.Or(login.Strictness, "ask") == "ask" {
		answer, _ := k.Asker.Line(ctx, news+"\nTrust it? Type yes, or the fingerprint that you expect: ") // no answer is no
		agreed = strings.EqualFold(answer, "yes") || answer == ssh.FingerprintSHA256(key)
	}
	if !agreed {
		return &ConnectError{news, "Check that fingerprint. To accept it, run this at a terminal, or log in once with ssh."}
	}
	name, path := knownhosts.Normalize(login.KnownAs), login.KnownHostsFiles[0]
	if login.HashNames {
		name = openssh.HashHostname(name)
	}
	before, _ := os.ReadFile(path) // there may be none yet
	line := name + " " + string(ssh.MarshalAuthorizedKey(key))
	if len(before) > 0 && before[len(before)-1] != '\n' {
		line = "\n" + line
	}
	_ = os.MkdirAll(filepath.Dir(path), 0o700) // the next step names what is wrong
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		_, err = file.WriteString(line)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return &ConnectError{fmt.Sprintf("The host key of %s cannot be saved: %v.", login.Address, err),
			"Name a file that you can write in UserKnownHostsFile."}
	}
	return nil
}
