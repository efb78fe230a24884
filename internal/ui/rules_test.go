package ui

import (
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/golden"
)

func TestRulesPageIsCurrent(t *testing.T) {
	var page strings.Builder
	RulesPage(&page)
	golden.Expect(t, "../../docs/rules.md", page.String())
}
