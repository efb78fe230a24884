package ui

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/slipway-k8s/slipway/internal/plan"
)

// Lines is progress for a pipe or a log: a plain line when a step starts and when it ends.
func Lines(w io.Writer) plan.Observer {
	var mu sync.Mutex
	begun, started := time.Now(), map[*plan.Step]time.Time{}
	return func(step *plan.Step, state plan.State) {
		mu.Lock()
		defer mu.Unlock()
		since, running := started[step]
		news := map[plan.State]string{plan.Changed: "done", plan.Unchanged: "ready", plan.Failed: "FAILED", plan.Abandoned: "stopped"}[state]
		switch {
		case news == "" && !running:
			started[step], news = time.Now(), "..."
		case news != "" && running:
			news = fmt.Sprintf("%s (%.1fs)", news, time.Since(since).Seconds())
		case state != plan.Failed:
			return
		}
		fmt.Fprintf(w, "[%5.1fs] %s: %s %s\n", time.Since(begun).Seconds(), placeOf(step), step.Title, news)
	}
}

// Board is progress for a terminal: one line a host, drawn over and over.
type Board struct {
	w io.Writer
	// size gives the terminal's columns and rows.
	size func() (int, int)
	stop func()

	mu    sync.Mutex
	rows  []*row
	drawn int
}

type row struct {
	place       string
	done, total int
	running     []*plan.Step
	since       time.Time
	// failed is the title of a step that failed.
	failed string
}

// NewBoard draws until Close.
func NewBoard(w io.Writer, steps []*plan.Step, size func() (int, int)) *Board {
	board := &Board{w: w, size: size}
	for _, step := range steps {
		board.rowOf(step).total++
	}
	ticker, done, stopped := time.NewTicker(200*time.Millisecond), make(chan struct{}), make(chan struct{})
	board.stop = func() { ticker.Stop(); close(done); <-stopped }
	go func() {
		defer close(stopped)
		for {
			select {
			case <-ticker.C:
				board.draw()
			case <-done:
				return
			}
		}
	}()
	return board
}

func (b *Board) rowOf(step *plan.Step) *row {
	index := slices.IndexFunc(b.rows, func(r *row) bool { return r.place == placeOf(step) })
	if index < 0 {
		index, b.rows = len(b.rows), append(b.rows, &row{place: placeOf(step)})
	}
	return b.rows[index]
}

// Observe is a plan.Observer.
func (b *Board) Observe(step *plan.Step, state plan.State) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.rowOf(step)
	if state == plan.Applying || state == plan.Awaiting {
		if !slices.Contains(r.running, step) {
			r.running, r.since = append(r.running, step), time.Now()
		}
		return
	}
	r.running = slices.DeleteFunc(r.running, func(s *plan.Step) bool { return s == step })
	if state == plan.Failed {
		r.failed = step.Title
	} else if state != plan.Abandoned {
		r.done++
	}
}

// Close draws the board for the last time.
func (b *Board) Close() {
	b.stop()
	b.draw()
}

func (r *row) news() string {
	var titles []string
	for _, step := range r.running {
		titles = append(titles, step.Title)
	}
	switch {
	case r.failed != "":
		return "FAILED: " + r.failed
	case len(titles) > 0:
		return fmt.Sprintf("%s (%.0fs)", strings.Join(titles, "; "), time.Since(r.since).Seconds())
	case r.done == r.total:
		return "done"
	}
	return "waiting"
}

func (b *Board) draw() {
	b.mu.Lock()
	defer b.mu.Unlock()
	columns, height := b.size()
	shown, room := b.rows, max(1, height-2)
	// The cursor cannot go back above the screen, so a long board shows only the hosts at work.
	if len(shown) > room {
		shown = slices.DeleteFunc(slices.Clone(shown), func(r *row) bool { return len(r.running) == 0 && r.failed == "" })
		shown = shown[:min(len(shown), room)]
	}
	width := 0
	for _, r := range b.rows {
		width = max(width, len(r.place))
	}
	var lines []string
	for _, r := range shown {
		const bar = 10
		filled := bar * r.done / r.total
		lines = append(lines, fmt.Sprintf("%-*s [%s%s] %s", width, r.place, strings.Repeat("#", filled), strings.Repeat(".", bar-filled), r.news()))
	}
	if hidden := len(b.rows) - len(shown); hidden > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", hidden))
	}
	frame := "\r"
	if b.drawn > 0 {
		frame += ansi.CursorUp(b.drawn)
	}
	for _, line := range lines {
		frame += ansi.Truncate(line, columns-1, "…") + ansi.EraseLineRight + "\n"
	}
	b.drawn = len(lines)
	fmt.Fprint(b.w, frame+ansi.EraseScreenBelow)
}
