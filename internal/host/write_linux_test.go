package host

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/opencontainers/go-digest"
)

func TestWriteAllStopsAtDamage(t *testing.T) {
	machine, ctx, folder := connect(t, workingLogin(t)), t.Context(), t.TempDir()
	damage := errors.New("damaged")
	for _, sent := range []string{"wrong", "cut", "too long\n"} {
		bad := TextUpload(folder+"/bad", 0o644, "right")
		bad.Open = func() (io.ReadCloser, error) {
			return io.NopCloser(io.MultiReader(strings.NewReader(sent), iotest.ErrReader(damage))), nil
		}
		err := machine.WriteAll(ctx, TextUpload(folder+"/empty", 0o644, ""), TextUpload(folder+"/first", 0o600, "a\nb"), bad,
			TextUpload(folder+"/last", 0o644, "c"))
		texts := must(machine.Read(ctx, folder+"/first"))
		if entries := must(os.ReadDir(folder)); !errors.Is(err, damage) || len(entries) != 2 || texts[folder+"/first"] != "a\nb" {
			t.Errorf("%q gave %v, and left %v with %q", sent, err, entries, texts)
		}
	}
}

func TestADigestIsRememberedUntilItsFileChanges(t *testing.T) {
	machine, ctx, path := connect(t, workingLogin(t)), t.Context(), filepath.Join(t.TempDir(), "program")
	defer func(usual string) { DigestFolder = usual }(DigestFolder)
	DigestFolder = t.TempDir() + "/it's new"
	content, planted := strings.Repeat("x", 2<<20), digest.FromString("planted")
	if err := machine.WriteText(ctx, path+".next", 0o755, content); err != nil {
		t.Fatal(err)
	}
	expect := func(path string, want digest.Digest) {
		t.Helper()
		if got := must(machine.Stat(ctx, path))[0]; got != (FileState{Mode: 0o755, Digest: want}) {
			t.Errorf("got %v, not %s", got, want)
		}
	}
	expect(path+".next", digest.FromString(content))
	must(machine.Run(ctx, Rename(path+".next", path, planted)))
	expect(path, planted)
	// Its size and its time of modification stay as they were.
	must(machine.Run(ctx, Script("tamper", `touch -r "$1" "$1.time"; printf y | dd of="$1" conv=notrunc; touch -r "$1.time" "$1"`, path)))
	expect(path, digest.FromString("y"+content[1:]))
}

func TestWhatAKilledWriteLeavesIsRemoved(t *testing.T) {
	machine, ctx, folder := connect(t, workingLogin(t)), t.Context(), t.TempDir()
	if err := machine.WriteText(ctx, folder+"/.slipway.conf", 0o644, "kept"); err != nil {
		t.Fatal(err)
	}
	killed := Script("write", strings.Replace(writeScript, `cat >"$new"`, "kill -KILL $$", 1), folder, folder+"/program", "755")
	killed.Stdin = strings.NewReader("digest\n")
	if _, err := machine.Run(ctx, killed); err == nil || len(must(os.ReadDir(folder))) != 2 {
		t.Fatalf("the write gave %v, and left %v", err, must(os.ReadDir(folder)))
	}
	must(machine.Run(ctx, RemovePartial(folder+"/program", folder+"/gone/file")))
	if entries := must(os.ReadDir(folder)); len(entries) != 1 || entries[0].Name() != ".slipway.conf" {
		t.Errorf("the folder has %v", entries)
	}
}
