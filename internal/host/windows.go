package host

import (
	"cmp"
	"context"
	_ "embed" // for the scripts
	"encoding/json"
	"fmt"
	"log/slog"
	"net/netip"
	"strings"

	"github.com/opencontainers/go-digest"
)

var (
	//go:embed windows/look.ps1
	lookLibrary string
	//go:embed windows/survey.ps1
	surveyLibrary string
	//go:embed windows/lock.ps1
	lockLibrary string
)

// isWindows goes by the name that Microsoft's sshd gives itself.
func isWindows(plain Transport) bool {
	remote, ok := plain.(*sshTransport)
	return ok && strings.Contains(string(remote.client.ServerVersion()), "OpenSSH_for_Windows")
}

// becomeAdministrator only makes sure: sshd gives an administrator all rights from the start.
func becomeAdministrator(ctx context.Context, plain Transport, login Login) (Transport, error) {
	remote, ok := plain.(*sshTransport)
	if !ok {
		return nil, &ConnectError{"Slipway reaches Windows only over SSH.", "Take 'local' out of the host's entry."}
	}
	shell := powerShell{remote}
	elevated, err := askFor[bool](ctx, Reader{transport: shell, log: slog.New(slog.DiscardHandler), Windows: true}, "Test-Administrator")
	if err != nil {
		return nil, &ConnectError{fmt.Sprintf("%s let %s log in and then ran no Windows PowerShell: %v.", login.Address, login.User, err),
			"Check that the host runs Windows, with cmd or PowerShell as sshd's default shell, and that no policy constrains PowerShell's language."}
	}
	if !cmp.Or(elevated...) {
		return nil, &ConnectError{fmt.Sprintf("The user %s on %s is no administrator.", login.User, login.Address),
			"Set ssh.user to one, such as Administrator."}
	}
	return shell, nil
}

// askFor calls one of the questions in look.ps1.
func askFor[Item any](ctx context.Context, r Reader, function string, args ...string) ([]Item, error) {
	return Decode[Item](r.ask(ctx, PowerShell(function, lookLibrary, function, args...)))
}

// askForEach wants one answer for each argument.
func (r Reader) askForEach(ctx context.Context, function string, args []string) ([]string, error) {
	answers, err := askFor[string](ctx, r, function, args...)
	if err == nil && len(answers) != len(args) {
		return nil, fmt.Errorf("%s: the answer is cut short", function)
	}
	return answers, err
}

func (r Reader) askForText(ctx context.Context, function string, args ...string) (string, error) {
	lines, err := askFor[string](ctx, r, function, args...)
	return strings.Join(lines, "\n"), err
}

func (r Reader) statOnWindows(ctx context.Context, paths []string) ([]FileState, error) {
	sums, err := r.askForEach(ctx, "Get-Digests", paths)
	states := make([]FileState, len(sums))
	for i, sum := range sums {
		if sum != "" {
			states[i] = FileState{Digest: digest.NewDigestFromEncoded(digest.SHA256, sum), Modeless: true}
		}
	}
	return states, err
}

// SurveyWindows gives the JSON object of survey.ps1.
func (r Reader) SurveyWindows(ctx context.Context) (json.RawMessage, error) {
	objects, err := Decode[json.RawMessage](r.ask(ctx, PowerShell("survey the host", lookLibrary+surveyLibrary, "Get-Survey")))
	return append(objects, nil)[0], err
}

// Unprotected gives those of some folders on Windows that are missing, or take their rights from the drive.
func (r Reader) Unprotected(ctx context.Context, folders ...string) ([]string, error) {
	return askFor[string](ctx, r, "Get-Unprotected", folders...)
}

// Admitted gives the sources that Slipway's rule in the Windows firewall lets in.
func (r Reader) Admitted(ctx context.Context) ([]string, error) {
	return askFor[string](ctx, r, "Get-Admitted")
}

// HNSNetwork is a network of Windows' Host Networking Service.
type HNSNetwork struct {
	Name, Kind string
	// Address is the host's own on it. It is not valid until the virtual switch works.
	Address netip.Addr
}

// Networks gives none on a Windows without the feature Containers.
func (r Reader) Networks(ctx context.Context) ([]HNSNetwork, error) {
	return askFor[HNSNetwork](ctx, r, "Get-Networks")
}
