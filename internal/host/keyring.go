package host

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// Keyring holds the user's keys for one run. The zero value is ready.
type Keyring struct {
	once sync.Once
	// agentKeys is empty when no agent answers, as with ssh itself.
	agentKeys []ssh.Signer
}

func (k *Keyring) clientConfig(login Login) (*ssh.ClientConfig, error) {
	signers, err := k.signers(login)
	if err != nil {
		return nil, err
	}
	known, err := knownhosts.NewDB(slices.DeleteFunc(slices.Clone(login.KnownHostsFiles), func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})...)
	if err != nil {
		return nil, &ConnectError{fmt.Sprintf("The known host keys cannot be read: %v.", err), "Correct or remove that line."}
	}
	return &ssh.ClientConfig{
		User: login.User, Auth: []ssh.AuthMethod{ssh.PublicKeys(signers...)},
		// Else a host that also has a key of another type would look changed.
		HostKeyAlgorithms: known.HostKeyAlgorithms(login.Address),
		HostKeyCallback: func(name string, remote net.Addr, key ssh.PublicKey) error {
			return explainHostKey(login, key, known.HostKeyCallback()(name, remote, key))
		},
	}, nil
}

func explainHostKey(login Login, key ssh.PublicKey, err error) error {
	name, port, _ := net.SplitHostPort(login.Address)
	offered := key.Type() + " " + ssh.FingerprintSHA256(key)
	switch {
	case err == nil:
		return nil
	case knownhosts.IsHostUnknown(err):
		return &ConnectError{fmt.Sprintf("The host key of %s is not known. It offers %s.", login.Address, offered),
			fmt.Sprintf("Check that fingerprint, and accept it once with: ssh -p %s %s@%s true", port, login.User, name)}
	case knownhosts.IsHostKeyChanged(err):
		return &ConnectError{fmt.Sprintf("The host key of %s has changed, to %s. Another machine may have its address.", login.Address, offered),
			fmt.Sprintf("If you reinstalled the host, run ssh-keygen -R '%s' and log in once with ssh.", knownhosts.Normalize(login.Address))}
	}
	return &ConnectError{fmt.Sprintf("The host key of %s is refused: %v.", login.Address, err), "Check its entry in known_hosts."}
}

// signers puts named keys first, because sshd hangs up after a few wrong ones.
func (k *Keyring) signers(login Login) ([]ssh.Signer, error) {
	var signers []ssh.Signer
	for _, path := range login.IdentityFiles {
		signer, err := k.fromFile(path)
		if err != nil && path == login.RequiredIdentity {
			return nil, &ConnectError{fmt.Sprintf("The key %s cannot be used: %v.", path, err), "Correct ssh.identityFile, or load the key with ssh-add."}
		}
		if err == nil {
			signers = append(signers, signer)
		}
	}
	if !login.IdentitiesOnly {
		signers = append(signers, k.fromAgent()...)
	}
	if len(signers) == 0 {
		return nil, &ConnectError{"There is no key to log in with: none in ssh-agent, and none without a passphrase at " + strings.Join(login.IdentityFiles, ", ") + ".",
			"Load one with ssh-add, or name one in ssh.identityFile."}
	}
	return signers, nil
}

// fromFile reads a private key. For one with a passphrase, it finds the same key in the agent.
func (k *Keyring) fromFile(path string) (ssh.Signer, error) {
	text, err := os.ReadFile(path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, cause.Err
	}
	signer, err := ssh.ParsePrivateKey(text)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok && locked.PublicKey != nil {
		for _, held := range k.fromAgent() {
			if slices.Equal(held.PublicKey().Marshal(), locked.PublicKey.Marshal()) {
				return held, nil
			}
		}
	}
	return signer, err
}

func (k *Keyring) fromAgent() []ssh.Signer {
	k.once.Do(func() {
		if socket, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK")); err == nil {
			k.agentKeys, _ = agent.NewClient(socket).Signers()
		}
	})
	return k.agentKeys
}
