package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/slipway-k8s/slipway/internal/redact"
)

// Keyring holds the user's keys, passwords and bastions for one run.
type Keyring struct {
	// Asker is nil when there is nobody to ask.
	Asker   Asker
	Secrets *redact.Set

	mu       sync.Mutex
	agents   map[string]*agentKeys
	opened   map[string]*openedKey
	secrets  map[secretKey]*secret
	bastions map[string]*bastion
	known    map[string]*knownFiles
	// trusting is held while the user judges a host key.
	trusting sync.Mutex
}

type agentKeys struct {
	once    sync.Once
	signers []ssh.Signer
}

// openedKey is one with a passphrase. signer is nil until that is known.
type openedKey struct {
	sync.Mutex
	signer ssh.Signer
}

// signers puts named keys first, because sshd hangs up after a few wrong ones. locked are the files that need a passphrase.
func (k *Keyring) signers(login Login) (signers []ssh.Signer, locked []string, _ error) {
	held, certificates := k.fromAgent(login.Agent), slices.Clone(login.CertificateFiles)
	for _, path := range login.IdentityFiles {
		signer, err := k.fromFile(path, held)
		switch certificates = append(certificates, path+"-cert.pub"); {
		case err == nil:
			signers = append(signers, signer)
		case errors.As(err, new(*ssh.PassphraseMissingError)):
			locked = append(locked, path)
		case path == login.RequiredIdentity:
			return nil, nil, &ConnectError{fmt.Sprintf("The key %s cannot be used: %v.", path, err), "Correct ssh.identityFile, or load the key with ssh-add."}
		}
	}
	if !login.IdentitiesOnly {
		signers = append(signers, held...)
	}
	var certified []ssh.Signer
	for _, path := range certificates {
		if certificate, ok := publicKeyIn(path).(*ssh.Certificate); ok {
			if signer := holderOf(certificate.Key, slices.Concat(signers, held)); signer != nil {
				signer, _ = ssh.NewCertSigner(certificate, signer) // it fails only for another key
				certified = append(certified, signer)
			}
		}
	}
	return append(certified, signers...), locked, nil
}

// publicKeyIn is nil for a file that holds none.
func publicKeyIn(path string) ssh.PublicKey {
	text, _ := os.ReadFile(path)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	return key
}

func holderOf(key ssh.PublicKey, signers []ssh.Signer) ssh.Signer {
	for _, signer := range signers {
		if key != nil && slices.Equal(signer.PublicKey().Marshal(), key.Marshal()) {
			return signer
		}
	}
	return nil
}

// fromFile reads a private key. For a public one, or one that needs a passphrase or a token, it finds the same key in the agent.
func (k *Keyring) fromFile(path string, held []ssh.Signer) (ssh.Signer, error) {
	text, err := os.ReadFile(path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, cause.Err
	}
	signer, err := ssh.ParsePrivateKey(text)
	if err == nil {
		return signer, nil
	}
	halves := []ssh.PublicKey{publicKeyIn(path), publicKeyIn(path + ".pub")}
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		halves = append(halves, locked.PublicKey)
	}
	for _, public := range halves {
		if signer := holderOf(public, held); signer != nil {
			return signer, nil
		}
	}
	opened := lazily(k, &k.opened, path)
	opened.Lock()
	defer opened.Unlock()
	if opened.signer != nil {
		return opened.signer, nil
	}
	return nil, err
}

// open reports whether a key's passphrase is now known.
func (k *Keyring) open(ctx context.Context, path string) bool {
	opened := lazily(k, &k.opened, path)
	opened.Lock()
	defer opened.Unlock()
	text, _ := os.ReadFile(path) // it has just been read
	return opened.signer != nil || k.unlock(ctx, secretKey{PassphraseVariable, path}, "The passphrase of "+path+": ", func(phrase string) (err error) {
		if opened.signer, err = ssh.ParsePrivateKeyWithPassphrase(text, []byte(phrase)); err != nil {
			return errRejected
		}
		return nil
	}) == nil
}

// fromAgent is empty when no agent answers, as with ssh itself.
func (k *Keyring) fromAgent(socket string) []ssh.Signer {
	keys := lazily(k, &k.agents, socket)
	keys.once.Do(func() {
		if connection, err := net.Dial("unix", socket); err == nil {
			keys.signers, _ = agent.NewClient(connection).Signers()
		}
	})
	return keys.signers
}
