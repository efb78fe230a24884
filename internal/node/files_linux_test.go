package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/host"
)

// shell runs commands on this machine, where the tests name only files of their own.
type shell struct{ host.Transport }

func (shell) Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Stdin, command.Stdout, command.Stderr = stdin, stdout, stderr
	return command.Run()
}

func TestFilesChangeOnlyWhatDiffers(t *testing.T) {
	folder, machine := t.TempDir(), host.New("one", shell{}, slog.New(slog.DiscardHandler))
	at := func(name string) string { return filepath.Join(folder, name) }
	Ledger = at("ledger")
	for name, text := range map[string]string{
		"same": Header + "a\n", "edited": Header + "old\n", "foreign": "password=MARKED\n", "secret": Header + "MARKED old\n", "mode": Header,
	} {
		if err := errors.Join(os.WriteFile(at(name), []byte(text), 0o600), os.Chmod(at(name), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	files := Files{
		Config(at("same"), "a\n"), Config(at("edited"), "new\n"), Config(at("foreign"), "ours\n"), Config(at("deep/missing"), "b\n"),
		{Path: at("secret"), Mode: 0o600, Text: Header + "MARKED new\n", Secret: true}, {Path: at("mode"), Mode: 0o600, Text: Header},
	}
	changes, err := files.Pending(t.Context(), machine.Reader)
	shown := strings.ReplaceAll(fmt.Sprint(changes), folder, "")
	for _, want := range []string{
		"update /edited", "-old\n+new\n", "/foreign (the file there now is kept", "create /deep/missing", "/secret (secret)", "(mode 600, not 644)",
	} {
		if !strings.Contains(shown, want) || strings.Contains(shown, "MARKED") || len(changes) != 5 {
			t.Fatalf("want %q and no secret among 5 changes, got %s: %v", want, shown, err)
		}
	}

	before, _ := os.Stat(at("same"))
	if err := files.Apply(t.Context(), machine); err != nil {
		t.Fatal(err)
	}
	if after, _ := os.Stat(at("same")); !os.SameFile(before, after) {
		t.Error("a file that was right has been sent again")
	}
	if kept, err := os.ReadFile(at("foreign" + backupSuffix)); string(kept) != "password=MARKED\n" {
		t.Errorf("the backup holds %q: %v", kept, err)
	}
	if changes, err := files.Pending(t.Context(), machine.Reader); len(changes) > 0 || err != nil {
		t.Errorf("still pending: %v, %v", changes, err)
	}
}

func TestAPlanShowsNothingOfTheUsersFiles(t *testing.T) {
	var log strings.Builder
	folder, machine := t.TempDir(), host.New("one", shell{}, slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	Ledger = filepath.Join(folder, "ledger")
	for _, text := range []string{"password=MARKED\n", "password=MARKED again\n"} {
		files := Files{{Path: filepath.Join(folder, "credentials"), Mode: 0o644, Text: text, Unmarked: true}}
		changes, err := files.Pending(t.Context(), machine.Reader)
		if err = errors.Join(err, files.Apply(t.Context(), machine)); err != nil || len(changes) != 1 || strings.Contains(fmt.Sprint(changes, &log), "MARKED") {
			t.Errorf("got %v, %v and the log:\n%s", changes, err, &log)
		}
	}
}
