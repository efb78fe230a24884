package host

import (
	"context"
	"log/slog"
	"strings"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// Dialer opens the connections of one run, with the user's SSH configuration and keys.
type Dialer struct {
	config  Config
	keyring *Keyring
	log     *slog.Logger
}

// NewDialer reads the user's SSH configuration.
func NewDialer(log *slog.Logger, keyring *Keyring) (*Dialer, error) {
	config, err := LoadConfig()
	return &Dialer{config, keyring, log}, err
}

// LocalDialer is for hosts that are this machine. It reads no configuration.
func LocalDialer(log *slog.Logger) *Dialer { return &Dialer{keyring: new(Keyring), log: log} }

// Open logs in as root. Its error is a *ConnectError, unless ctx has ended.
func (d *Dialer) Open(ctx context.Context, entry spec.Host) (*Host, error) {
	login, err := d.config.Login(entry)
	if err != nil {
		return nil, err
	}
	login.Windows = entry.OS == spec.Windows
	transport, err := d.keyring.Connect(ctx, login)
	if err != nil {
		return nil, err
	}
	machine := New(entry.Name, transport, d.log)
	machine.Windows = login.Windows
	machine.Local, machine.Direct = login.Local, login.Jump == nil && login.ProxyCommand == "" && strings.HasPrefix(login.Address, entry.Address.String()+":")
	return machine, nil
}
