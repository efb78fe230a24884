package ui

import (
	"flag"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the manual's page on rules")

func TestRulesPageIsCurrent(t *testing.T) {
	const path = "../../docs/rules.md"
	var page strings.Builder
	if RulesPage(&page); *update {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if published, err := os.ReadFile(path); err != nil || string(published) != page.String() {
		t.Errorf("%s is stale; run: go test ./internal/ui -update", path)
	}
}
