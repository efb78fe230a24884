// Package redact keeps secrets out of text that people will read.
package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Mask stands in for a secret.
const Mask = "[redacted]"

// Masking shorter values ("true", "admin") would garble ordinary words, and show the value by where it does.
const minLength = 6

var privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`)

// Secrets that Slipway never held can still show up in a host's logs.
var shapes = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`\b([a-z0-9]{6})\.[a-z0-9]{16}\b`), "$1." + Mask}, // a bootstrap token; its ID is public
	{regexp.MustCompile(`\beyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}`), Mask}, // a JWT
	{regexp.MustCompile(`(://[^/\s:@"]*):[^/\s"]+@`), "$1:" + Mask + "@"}, // a URL's password
}

// Set is the secrets of one run. The zero value is ready, and safe for concurrent use.
type Set struct {
	mu       sync.Mutex
	forms    []string
	replacer *strings.Replacer
}

// Add registers secrets, along with the forms they take in Kubernetes objects and logs.
func (s *Set) Add(secrets ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range secrets {
		if len(strings.TrimSpace(secret)) < minLength {
			continue
		}
		s.forms = append(s.forms, base64.StdEncoding.EncodeToString([]byte(secret)))
		// Logs are read line by line, so each line has to go on its own.
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= minLength {
				quoted, _ := json.Marshal(line) // a string always marshals
				s.forms = append(s.forms, line, string(quoted[1:len(quoted)-1]))
			}
		}
	}
	s.replacer = nil
}

// String returns text with every secret masked.
func (s *Set) String(text string) string {
	// Whole keys go first, while their markers are intact.
	text = s.known().Replace(privateKey.ReplaceAllString(text, Mask))
	for _, shape := range shapes {
		text = shape.pattern.ReplaceAllString(text, shape.replacement)
	}
	return text
}

func (s *Set) known() *strings.Replacer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.replacer == nil {
		// Longest first, so that a secret which starts with another goes whole.
		slices.SortFunc(s.forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
		s.forms = slices.Compact(s.forms)
		pairs := make([]string, 0, 2*len(s.forms))
		for _, form := range s.forms {
			pairs = append(pairs, form, Mask)
		}
		s.replacer = strings.NewReplacer(pairs...)
	}
	return s.replacer
}

// Writer masks what is written to w. Each Write must hold whole lines.
func (s *Set) Writer(w io.Writer) io.Writer { return writer{s, w} }

type writer struct {
	set *Set
	out io.Writer
}

func (w writer) Write(p []byte) (int, error) {
	if _, err := io.WriteString(w.out, w.set.String(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}
