package redact

import (
	"strings"
	"testing"
)

func TestMasksEveryForm(t *testing.T) {
	var set Set
	set.Add("hunter\"2-secret", "first line\nsecond line", "true")
	for text, want := range map[string]string{
		`a hunter"2-secret b`:             "a [redacted] b",
		`{"v":"hunter\"2-secret"}`:        `{"v":"[redacted]"}`,
		"data: aHVudGVyIjItc2VjcmV0":      "data: [redacted]",
		"  second line":                   "  [redacted]",
		"ready: true":                     "ready: true",
		"--token abcdef.0123456789abcdef": "--token abcdef.[redacted]",
		"http://me:pass@proxy:3128":       "http://me:[redacted]@proxy:3128",
		"x -----BEGIN EC PRIVATE KEY-----\nAAAA\n-----END EC PRIVATE KEY----- y": "x [redacted] y",
	} {
		var out strings.Builder
		if _, err := set.Writer(&out).Write([]byte(text)); err != nil || out.String() != want {
			t.Errorf("%q became %q, want %q (%v)", text, out.String(), want, err)
		}
	}
}
