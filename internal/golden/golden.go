// Package golden is for tests that keep a file of the repository as the code makes it.
package golden

import (
	"flag"
	"os"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the files that are made from the code")

// Expect fails unless the file has the text. With -update it writes the file first.
func Expect(t *testing.T, path, text string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(path); err != nil || string(stored) != text {
		t.Errorf("%s is stale; run this package's tests with -update, and read the change", path)
	}
}
