package host

import (
	"bytes"
	"fmt"
	"io"
	"strings"
)

// startMark comes before a command's own output. What a login shell prints before it is dropped.
const startMark = "slipway-output-begins"

// Quote makes the text from which sh gets back exactly these words.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

// commandLine makes the line from which sh gets back exactly these words. The login shell may be fish or csh, which read
// a backslash, a line end or an exclamation mark differently even between single quotes, so the line has those in octal.
func commandLine(args []string) string {
	var script strings.Builder
	for _, b := range []byte("exec " + Quote(args...)) {
		if b < ' ' || b > '~' || strings.IndexByte(`'\!`, b) >= 0 {
			fmt.Fprintf(&script, `\0%03o`, b)
		} else {
			script.WriteByte(b)
		}
	}
	return `exec /bin/sh -c 'echo ` + startMark + `; eval "$(printf %b "$0")"' '` + script.String() + `'`
}

// afterMark passes on what follows startMark.
type afterMark struct {
	w     io.Writer
	begun bool
	seen  []byte
}

func (a *afterMark) Write(p []byte) (int, error) {
	if a.begun {
		return a.w.Write(p)
	}
	var rest []byte
	a.seen = append(a.seen[max(0, len(a.seen)-len(startMark)):], p...)
	if _, rest, a.begun = bytes.Cut(a.seen, []byte(startMark+"\n")); len(rest) == 0 {
		return len(p), nil
	}
	_, err := a.w.Write(rest)
	return len(p), err
}
