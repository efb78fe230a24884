package backup

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/spec"
)

const snapshot = "the snapshot"

func written(t *testing.T, recipients ...age.Recipient) (path string, content []byte) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "b")
	contents := Contents{Header{Cluster: "home", Version: spec.Version{Major: 1, Minor: 34}}, []byte("name: home\n"), host.Texts{"/pki/ca.key": "PRIVATE"}}
	err := contents.Write(path, recipients, int64(len(snapshot)), strings.NewReader(snapshot))
	if err == nil {
		content, err = os.ReadFile(path)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path, content
}

func isWhole(t *testing.T, path string, identities ...age.Identity) {
	t.Helper()
	saved, err := Open(path, identities)
	if err != nil {
		t.Fatal(err)
	}
	content, err := saved.Snapshot.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer content.Close()
	if got, _ := io.ReadAll(content); string(got) != snapshot || saved.Keys["/pki/ca.key"] != "PRIVATE" || saved.Version.Minor != 34 ||
		string(saved.ClusterFile) != "name: home\n" {
		t.Errorf("got %q and %+v", got, saved)
	}
}

func TestEncryption(t *testing.T) {
	key, _ := age.GenerateX25519Identity()
	other, _ := age.GenerateX25519Identity()
	path, content := written(t, key.Recipient())
	isWhole(t, path, key)
	if _, err := Open(path, nil); !errors.Is(err, ErrEncrypted) || strings.Contains(string(content), "PRIVATE") {
		t.Errorf("it is not encrypted: %v", err)
	}
	if _, err := Open(path, []age.Identity{other}); err == nil {
		t.Error("another key opened it")
	}
}

// testdata/v1.backup is the first format, which every later Slipway must open.
func TestFirstFormatOpens(t *testing.T) { isWhole(t, "testdata/v1.backup") }

func TestEveryByteCounts(t *testing.T) {
	path, content := written(t)
	isWhole(t, path)
	read := func(content []byte) error {
		return (&Backup{Contents: Contents{Keys: host.Texts{}}}).read(strings.NewReader(string(content)))
	}
	for i := range content {
		altered := slices.Clone(content)
		if altered[i] ^= 1; read(altered) == nil || read(content[:i]) == nil {
			t.Fatalf("a change or a cut at byte %d passes", i)
		}
	}
	if read(append(content, 0)) == nil {
		t.Error("a byte more passes")
	}
}

func TestFailureKeepsTheOldBackup(t *testing.T) {
	path, _ := written(t)
	if err := (Contents{}).Write(path, nil, 100, strings.NewReader("cut short")); err == nil {
		t.Error("a snapshot that was cut short passes")
	}
	isWhole(t, path)
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) != 1 || MayReplace(path) != nil || MayReplace("backup.go") == nil {
		t.Errorf("left: %v; only a backup may be replaced", left)
	}
}
