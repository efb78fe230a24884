package host

import (
	"context"
	"log/slog"

	"github.com/slipway-k8s/slipway/internal/spec"
)

// Dialer opens the connections of one run, with the user's SSH configuration and keys.
type Dialer struct {
	Config
	keyring Keyring
	log     *slog.Logger
}

// NewDialer reads the user's SSH configuration.
func NewDialer(log *slog.Logger) (*Dialer, error) {
	config, err := LoadConfig()
	return &Dialer{Config: config, log: log}, err
}

// Open logs in as root. Its error is a *ConnectError, unless ctx has ended.
func (d *Dialer) Open(ctx context.Context, entry spec.Host) (*Host, error) {
	login, err := d.Login(entry)
	if err != nil {
		return nil, err
	}
	transport, err := d.keyring.Connect(ctx, login)
	if err != nil {
		return nil, err
	}
	return New(entry.Name, transport, d.log), nil
}
