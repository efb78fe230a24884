package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/crypto/ssh"

	"github.com/slipway-k8s/slipway/internal/await"
)

// ConnectError says why a host cannot be used, and what to do about it.
type ConnectError struct{ Reason, Fix string }

func (e *ConnectError) Error() string { return e.Reason + " " + e.Fix }

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// Connect logs in and makes sure of root. Its error is a *ConnectError, unless ctx has ended.
func (k *Keyring) Connect(ctx context.Context, login Login) (Transport, error) {
	plain, err := k.reach(ctx, login)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	var root Transport
	switch {
	case login.Windows:
		root, err = becomeAdministrator(ctx, plain, login)
	case isWindows(plain):
		err = &ConnectError{login.Address + " runs Windows.", "Give the host 'os: windows' and 'role: worker' in the cluster file."}
	default:
		root, err = k.becomeRoot(ctx, plain, login)
	}
	if err != nil {
		_ = plain.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return root, nil
}

func (k *Keyring) reach(ctx context.Context, login Login) (Transport, error) {
	if login.Local {
		return newLocal()
	}
	client, way, err := k.logIn(ctx, login)
	if login.ProxyCommand != "" {
		way = nil
	}
	return &sshTransport{client, way, make(chan struct{}, 8)}, err
}

// bastion is one connection, which all hosts behind it share.
type bastion struct {
	sync.Mutex
	client *ssh.Client
	// fault is kept, so that the user is not asked again for each host.
	fault error
}

func (k *Keyring) wayTo(ctx context.Context, login Login) (dialFunc, error) {
	if login.ProxyCommand != "" {
		return func(context.Context, string, string) (net.Conn, error) { return startProxy(login.ProxyCommand) }, nil
	}
	if login.Jump == nil {
		return new(net.Dialer).DialContext, nil
	}
	shared := lazily(k, &k.bastions, login.Jump.route())
	shared.Lock()
	defer shared.Unlock()
	if shared.client == nil && shared.fault == nil {
		shared.client, _, shared.fault = k.logIn(ctx, *login.Jump)
	}
	if refusal, ok := errors.AsType[*ConnectError](shared.fault); ok {
		return nil, &ConnectError{"Its bastion cannot be used. " + refusal.Reason, refusal.Fix}
	}
	return shared.client.DialContext, shared.fault
}

// logIn asks its questions between handshakes, as sshd would hang up on a host that waits for its turn at the terminal.
func (k *Keyring) logIn(ctx context.Context, login Login) (*ssh.Client, dialFunc, error) {
	way, err := k.wayTo(ctx, login)
	if err != nil {
		return nil, nil, err
	}
	try := attempt{Keyring: k, login: login, way: way}
	err = try.handshake(ctx, "")
	if key, ok := errors.AsType[unknownKey](err); ok {
		if err, try.trusted = k.trust(ctx, login, key), key.PublicKey; err == nil {
			err = try.handshake(ctx, "")
		}
	}
	for _, path := range try.locked {
		if errors.Is(err, errRejected) && k.open(ctx, path) {
			err = try.handshake(ctx, "")
		}
	}
	if errors.Is(err, errRejected) && try.takesPassword {
		err = k.unlock(ctx, secretKey{PasswordVariable, login.User}, fmt.Sprintf("The password of %s on %s: ", login.User, login.Address),
			func(password string) error { return try.handshake(ctx, password) })
	}
	if errors.Is(err, errRejected) {
		return nil, nil, try.rejection()
	} else if err != nil {
		return nil, nil, err
	}
	go keepAlive(try.client)
	return try.client, way, nil
}

// attempt is one host's handshakes, and what they have shown.
type attempt struct {
	*Keyring
	login Login
	way   dialFunc
	// trusted is the key that was accepted just now. known_hosts may be /dev/null.
	trusted ssh.PublicKey

	client        *ssh.Client
	offered       int
	locked        []string
	takesPassword bool
}

func (a *attempt) config(password string) (*ssh.ClientConfig, error) {
	signers, locked, keyErr := a.signers(a.login)
	known, err := a.knownKeys(a.login)
	if a.offered, a.locked, err = len(signers), locked, cmp.Or(keyErr, err); err != nil {
		return nil, err
	}
	// The password is sent once, by whichever method the server has.
	give := func() (given string, err error) {
		if a.takesPassword, given, password = true, password, ""; given == "" {
			err = errRejected
		}
		return given, err
	}
	methods := []ssh.AuthMethod{ssh.PublicKeys(signers...), ssh.PasswordCallback(give),
		ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
			if len(questions) == 0 {
				return nil, nil
			}
			given, err := give()
			return slices.Repeat([]string{given}, len(questions)), err
		})}
	return &ssh.ClientConfig{
		User: a.login.User, Auth: methods,
		// Else a host that also has a key of another type would look changed.
		HostKeyAlgorithms: known.HostKeyAlgorithms(a.login.KnownAs),
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if a.trusted != nil && slices.Equal(a.trusted.Marshal(), key.Marshal()) {
				return nil
			}
			return judgeKey(a.login, known, key)
		},
	}, nil
}

func (a *attempt) handshake(ctx context.Context, password string) error {
	config, err := a.config(password)
	if err != nil {
		return err
	}
	limit := connectTimeout
	if a.login.ProxyCommand != "" {
		// It may have questions of its own for the user.
		limit *= 8
	}
	ctx, cancel := await.Within(ctx, limit)
	defer cancel()
	socket, err := a.way(ctx, "tcp", a.login.Address)
	if err != nil {
		return explainDial(a.login, err)
	}
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	connection, channels, requests, err := ssh.NewClientConn(socket, a.login.Address, config)
	if refusal, ok := errors.AsType[*ConnectError](err); ok {
		return refusal
	}
	switch {
	case err == nil:
		a.client = ssh.NewClient(connection, channels, requests)
	case errors.As(err, new(unknownKey)) && a.trusted == nil:
	case errors.Is(err, errRejected), strings.Contains(err.Error(), "unable to authenticate"),
		strings.Contains(err.Error(), "Too many authentication failures"):
		err = errRejected
	case a.login.ProxyCommand != "":
		err = &ConnectError{fmt.Sprintf("The ProxyCommand for %s gave no SSH connection: %v.", a.login.Address, err), "Check that ssh itself reaches the host."}
	default:
		err = &ConnectError{fmt.Sprintf("%s did not finish the SSH handshake: %v.", a.login.Address, err), "Check that this port is sshd's, and read its log."}
	}
	return err
}

func (a *attempt) rejection() error {
	refusal := &ConnectError{fmt.Sprintf("%s rejected every key for the user %s.", a.login.Address, a.login.User),
		"Check ssh.user, and add your key with ssh-copy-id."}
	if a.offered == 0 {
		refusal = &ConnectError{"There is no key to log in with: none in ssh-agent, and none that opens at " + strings.Join(a.login.IdentityFiles, ", ") + ".",
			"Load one with ssh-add, or name one in ssh.identityFile."}
	}
	if len(a.locked) > 0 {
		refusal.Fix += " Give the right passphrase of " + a.locked[0] + " in " + PassphraseVariable + " or at a terminal."
	}
	if a.takesPassword {
		refusal.Fix += " It also takes a password: give the right one in " + PasswordVariable + " or at a terminal."
	}
	return refusal
}

func explainDial(login Login, err error) error {
	switch refusal, refused := errors.AsType[*ssh.OpenChannelError](err); {
	case refused && refusal.Reason == ssh.Prohibited:
		return &ConnectError{fmt.Sprintf("The bastion %s forwards no connections.", login.Jump.Address), "Set 'AllowTcpForwarding local' in its sshd_config."}
	case login.Jump != nil:
		return &ConnectError{fmt.Sprintf("The bastion %s does not reach %s: %v.", login.Jump.Address, login.Address, err),
			"Check that the host is on and that the address is right."}
	case errors.Is(err, syscall.ECONNREFUSED):
		return &ConnectError{login.Address + " refused the connection.", "Start sshd there, or correct ssh.port."}
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return &ConnectError{"There is no route to " + login.Address + ".",
			"Check that the host is on and that the address is right. For a host behind a bastion, set ssh.jump."}
	}
	return &ConnectError{fmt.Sprintf("%s does not answer: %v.", login.Address, err),
		"Check that the host is on, that the address is right and that no firewall drops SSH."}
}
