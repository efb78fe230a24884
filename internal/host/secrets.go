package host

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
)

// The variables that answer in place of a person.
const (
	PasswordVariable     = "SLIPWAY_SSH_PASSWORD"   //nolint:gosec // a name
	PassphraseVariable   = "SLIPWAY_SSH_PASSPHRASE" //nolint:gosec // a name
	SudoPasswordVariable = "SLIPWAY_SUDO_PASSWORD"  //nolint:gosec // a name
)

// Asker puts one question at a time to the user.
type Asker interface {
	// Secret does not show what is typed.
	Secret(ctx context.Context, prompt string) (string, error)
	Line(ctx context.Context, prompt string) (string, error)
}

var errRejected = errors.New("rejected")

// secretKey says which logins are likely to share a secret.
type secretKey struct{ variable, owner string }

type secret struct {
	sync.Mutex
	// proven is the last that worked. spent is true once the variable has been tried, and hopeless once the user has failed too.
	proven          string
	spent, hopeless bool
}

// unlock finds a secret that try does not reject. One that has not worked yet is tried on one host at a time, as a
// mistake tried on all at once would lock the account.
func (k *Keyring) unlock(ctx context.Context, key secretKey, prompt string, try func(string) error) error {
	held := lazily(k, &k.secrets, key)
	held.Lock()
	proven := held.proven
	held.Unlock()
	if proven != "" {
		if err := try(proven); !errors.Is(err, errRejected) {
			return err
		}
	}
	held.Lock()
	defer held.Unlock()
	for asked := 0; ; {
		var next string
		switch {
		case held.proven != proven:
			next, proven = held.proven, held.proven
		case !held.spent:
			if next, held.spent = strings.TrimRight(os.Getenv(key.variable), "\r\n"), true; next == "" {
				continue
			}
		case k.Asker == nil || held.hopeless:
			return errRejected
		default:
			next, _ = k.Asker.Secret(ctx, prompt) // no answer is none
			if asked++; next == "" || asked == 3 {
				held.hopeless = true
			}
		}
		if next == "" || strings.ContainsAny(next, "\r\n") {
			continue
		}
		k.Secrets.Add(next)
		if err := try(next); !errors.Is(err, errRejected) {
			if held.spent = held.proven != "" || err == nil; err == nil {
				held.proven, held.hopeless = next, false
			}
			return err
		}
	}
}

// lazily gives a map's entry, and makes it at first use.
func lazily[Key comparable, Value any](k *Keyring, entries *map[Key]*Value, key Key) *Value {
	k.mu.Lock()
	defer k.mu.Unlock()
	if *entries == nil {
		*entries = map[Key]*Value{}
	}
	if (*entries)[key] == nil {
		(*entries)[key] = new(Value)
	}
	return (*entries)[key]
}

// childEnvironment is for programs that Slipway starts on this machine.
func childEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "SLIPWAY_") })
}
