package ui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/plan"
)

// traceEvent is one of Chrome's Trace Event Format, with times in microseconds.
type traceEvent struct {
	Name     string `json:"name"`
	Phase    string `json:"ph"`
	Start    int64  `json:"ts"`
	Duration int64  `json:"dur"`
	Process  int    `json:"pid"`
	Thread   int    `json:"tid"`
	Args     struct {
		Name string `json:"name"`
	} `json:"args,omitzero"`
}

// Trace has a process for each host, with as many threads as it had steps at once.
func Trace(w io.Writer, spans []plan.Span) error {
	spans = slices.SortedStableFunc(slices.Values(spans), byStart)
	var events []traceEvent
	processes, busyUntil := map[string]int{}, map[string][]time.Time{}
	for _, span := range spans {
		if processes[span.Host] == 0 {
			processes[span.Host] = len(processes) + 1
			naming := traceEvent{Name: "process_name", Phase: "M", Process: processes[span.Host]}
			naming.Args.Name = cmp.Or(span.Host, "cluster")
			events = append(events, naming)
		}
		lanes := slices.Concat(busyUntil[span.Host], []time.Time{{}})
		lane := slices.IndexFunc(lanes, func(until time.Time) bool { return !until.After(span.Began) })
		lanes[lane], busyUntil[span.Host] = span.Ended, lanes
		start, end := span.Began.Sub(spans[0].Began).Microseconds(), span.Ended.Sub(spans[0].Began).Microseconds()
		events = append(events, traceEvent{Name: span.Title, Phase: "X", Start: start, Duration: end - start, Process: processes[span.Host],
			Thread: processes[span.Host]*100 + lane})
	}
	return json.NewEncoder(w).Encode(struct {
		Events []traceEvent `json:"traceEvents"`
	}{events})
}

func byStart(a, b plan.Span) int { return a.Began.Compare(b.Began) }

// CriticalPath shows the longest spans of a path, in their order, and sums up the others.
func CriticalPath(w io.Writer, path []plan.Span) {
	const shown = 8
	length := func(s plan.Span) time.Duration { return s.Ended.Sub(s.Began) }
	path = slices.SortedStableFunc(slices.Values(path), func(a, b plan.Span) int { return cmp.Compare(length(b), length(a)) })
	longest, others := path[:min(shown, len(path))], path[min(shown, len(path)):]
	fmt.Fprintln(w, "\nThe critical path:")
	for _, span := range slices.SortedStableFunc(slices.Values(longest), byStart) {
		fmt.Fprintf(w, "%7.1fs  %s: %s\n", length(span).Seconds(), cmp.Or(span.Host, "cluster"), span.Title)
	}
	var rest time.Duration
	for _, span := range others {
		rest += length(span)
	}
	if len(others) > 0 {
		fmt.Fprintf(w, "%7.1fs  %s\n", rest.Seconds(), Count(len(others), "shorter step"))
	}
}
