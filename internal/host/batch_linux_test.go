package host

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/await"
)

// gated holds its commands back until open is closed.
type gated struct {
	Transport
	open     chan struct{}
	commands atomic.Int32
}

func (g *gated) Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	g.commands.Add(1)
	<-g.open
	return g.Transport.Run(ctx, args, stdin, stdout, stderr)
}

// askedTogether reads each path in a call of its own, while another command is under way.
func askedTogether(t *testing.T, paths ...string) (texts []Texts, errs []error, commands int32) {
	transport := &gated{Transport: connect(t, workingLogin(t)).transport, open: make(chan struct{})}
	machine := New("test", transport, slog.New(slog.DiscardHandler))
	reached := func(condition func() bool) {
		if err := await.Until(t.Context(), time.Minute, func(context.Context) error {
			return map[bool]error{false: os.ErrDeadlineExceeded}[condition()]
		}); err != nil {
			t.Fatal(err)
		}
	}
	var calls sync.WaitGroup
	calls.Go(func() { must(machine.Read(t.Context(), "/nowhere")) })
	reached(func() bool { return transport.commands.Load() == 1 })
	texts, errs = make([]Texts, len(paths)), make([]error, len(paths))
	for i, path := range paths {
		calls.Go(func() { texts[i], errs[i] = machine.Read(t.Context(), path) })
	}
	reached(func() bool {
		machine.batcher.mu.Lock()
		defer machine.batcher.mu.Unlock()
		return machine.batcher.next != nil && machine.batcher.next.callers == len(paths)
	})
	close(transport.open)
	calls.Wait()
	return texts, errs, transport.commands.Load() - 1
}

func TestQuestionsShareACommand(t *testing.T) {
	var paths []string
	for i := range 20 {
		path := filepath.Join(t.TempDir(), fmt.Sprint("ask:echo ", i))
		if err := os.WriteFile(path, []byte(path), 0o600); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path, path)
	}
	texts, errs, commands := askedTogether(t, paths...)
	for i, path := range paths {
		if errs[i] != nil || len(texts[i]) != 1 || texts[i][path] != path {
			t.Errorf("%s gave %q, %v", path, texts[i], errs[i])
		}
	}
	if commands != 1 {
		t.Errorf("they took %d commands", commands)
	}
}

func TestAFailedQuestionFailsNoOther(t *testing.T) {
	// Not even root can read the first.
	texts, errs, _ := askedTogether(t, "/proc/self/mem", "/proc/version")
	if !Exited(errs[0]) || errs[1] != nil || texts[1]["/proc/version"] == "" {
		t.Errorf("got %q, %v", texts, errs)
	}
}
