package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
)

// asRoot makes a Transport's commands root's, with the same PATH and language on every system.
type asRoot struct {
	Transport
	prefix []string
	// preamble goes before each command's own input.
	preamble string
}

// OwnPrograms is a folder that only Slipway's commands have in their PATH.
const OwnPrograms = "/usr/local/lib/slipway/bin"

// sudo's own PATH lacks /usr/local on some systems, and kubeadm would copy a login's proxy into the control plane.
var environment = []string{
	"env", "--unset=HTTP_PROXY", "--unset=HTTPS_PROXY", "--unset=http_proxy", "--unset=https_proxy",
	"LC_ALL=C", "PATH=" + OwnPrograms + ":/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
}

var (
	// -k keeps a password that the user gave sudo a moment ago from passing for none.
	sudoFreely   = []string{"sudo", "-n", "-k", "--"}
	sudoFromPipe = []string{"sudo", "-S", "-k", "-p", "", "--"}
	// skipPreamble keeps the password from the command, should sudo ever not ask for it.
	skipPreamble = []string{"sh", "-c", `while read -r line && [ "$line" != "$0" ]; do :; done; exec "$@"`, startMark}
)

func (r asRoot) Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	if r.preamble != "" {
		stdin = io.MultiReader(strings.NewReader(r.preamble), cmp.Or(stdin, io.Reader(strings.NewReader(""))))
	}
	return r.Transport.Run(ctx, slices.Concat(r.prefix, environment, args), stdin, stdout, stderr)
}

// works gives errRejected, and what sudo said, when the commands are not root's.
func (r asRoot) works(ctx context.Context) (complaint string, err error) {
	ctx, cancel := await.Within(ctx, time.Minute)
	defer cancel()
	var stdout, stderr strings.Builder
	err = r.Run(ctx, []string{"id", "-u"}, nil, &stdout, &stderr)
	if Exited(err) || err == nil && stdout.String() != "0\n" {
		err = errRejected
	}
	return LastLines(stderr.String(), 3), err
}

func (k *Keyring) becomeRoot(ctx context.Context, plain Transport, login Login) (Transport, error) {
	ways := []asRoot{{Transport: plain, prefix: sudoFreely}, {Transport: plain}}
	if login.User == "root" {
		slices.Reverse(ways)
	}
	var complaints string
	for _, way := range ways {
		complaint, err := way.works(ctx)
		if complaints += complaint; err == nil {
			return way, nil
		} else if !errors.Is(err, errRejected) {
			return nil, &ConnectError{fmt.Sprintf("%s let %s log in and then ran no command: %v.", login.Address, login.User, err), "Read sshd's log there."}
		}
	}
	if strings.Contains(complaints, "tty") || strings.Contains(complaints, "not found") {
		return nil, &ConnectError{fmt.Sprintf("The user %s on %s cannot use sudo: %s.", login.User, login.Address, complaints),
			"Log in as root, or install sudo and take 'Defaults requiretty' out of its settings."}
	}
	var way asRoot
	err := k.unlock(ctx, secretKey{SudoPasswordVariable, login.User}, fmt.Sprintf("The sudo password of %s on %s: ", login.User, login.Address),
		func(password string) (err error) {
			// With the password alone, a wrong one counts once against the account.
			complaints, err = asRoot{plain, sudoFromPipe, password + "\n"}.works(ctx)
			way = asRoot{plain, slices.Concat(sudoFromPipe, skipPreamble), password + "\n" + startMark + "\n"}
			return err
		})
	if err != nil {
		return nil, &ConnectError{fmt.Sprintf("sudo does not let %s on %s be root: %s.",
			login.User, login.Address, strings.Join(strings.Fields(complaints), " ")),
			"Give the right password in " + SudoPasswordVariable + " or at a terminal, and check that the user may use sudo."}
	}
	return way, nil
}
