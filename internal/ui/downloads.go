package ui

import (
	"fmt"
	"io"
	"sync"
	"time"
)

// Size is a number of bytes for people.
func Size(bytes int64) string {
	if bytes >= 1<<30 {
		return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}

// Downloads shows a line for each file or image that has arrived, and how much has come so far. With nothing to download it shows nothing.
type Downloads struct {
	Out io.Writer
	// Terminal has the running total rewrite one line.
	Terminal bool

	mu           sync.Mutex
	received     int64
	begun, shown time.Time
}

func (d *Downloads) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.received += int64(len(p)); d.begun.IsZero() {
		d.begun, d.shown = time.Now(), time.Now()
	}
	every, form := 15*time.Second, "Downloading: %s so far, at %s/s\n"
	if d.Terminal {
		every, form = 200*time.Millisecond, "\r\x1b[KDownloading: %s so far, at %s/s"
	}
	if time.Since(d.shown) > every {
		d.shown = time.Now()
		fmt.Fprintf(d.Out, form, Size(d.received), Size(int64(float64(d.received)/time.Since(d.begun).Seconds())))
	}
	return len(p), nil
}

// Got implements download.Progress.
func (d *Downloads) Got(name string) { d.Note("Downloaded " + name) }

// Note implements download.Progress.
func (d *Downloads) Note(text string) {
	d.End()
	fmt.Fprintln(d.Out, Printable(text))
}

// End implements download.Progress.
func (d *Downloads) End() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.Terminal && !d.begun.IsZero() {
		fmt.Fprint(d.Out, "\r\x1b[K")
	}
}
