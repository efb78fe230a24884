package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/ui"
)

// terminal implements host.Asker on standard input.
type terminal struct {
	prompts io.Writer
	turn    sync.Mutex
}

func (t *terminal) ask(ctx context.Context, prompt string, read func() string) (string, error) {
	t.turn.Lock()
	defer t.turn.Unlock()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	fmt.Fprint(t.prompts, ui.Printable(prompt))
	answers := make(chan string, 1)
	go func() { answers <- read() }()
	select {
	case answer := <-answers:
		return answer, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (t *terminal) Line(ctx context.Context, prompt string) (string, error) {
	return t.ask(ctx, prompt, func() string {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no input is no answer
		return strings.TrimSpace(line)
	})
}

func (t *terminal) Secret(ctx context.Context, prompt string) (string, error) {
	descriptor := int(os.Stdin.Fd())
	// After Ctrl-C, the read never gets to turn the echo on again.
	if before, err := term.GetState(descriptor); err == nil {
		defer context.AfterFunc(ctx, func() { _ = term.Restore(descriptor, before) })()
	}
	return t.ask(ctx, prompt, func() string {
		text, _ := term.ReadPassword(descriptor)
		fmt.Fprintln(t.prompts)
		return string(text)
	})
}

// dialer asks for passwords and host keys only at a terminal.
func (a *app) dialer() (*host.Dialer, error) {
	keyring := &host.Keyring{Secrets: a.secrets}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		keyring.Asker = &terminal{prompts: a.stderr}
	}
	return host.NewDialer(a.log, keyring)
}
