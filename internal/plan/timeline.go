package plan

import (
	"slices"
	"time"
)

// Span is when one piece of work ran.
type Span struct {
	Host, Title  string
	Began, Ended time.Time
}

func (s *Step) span() Span { return Span{s.Host, s.Title, s.began, s.ended} }

// Timeline has the steps that have run.
func (g *Graph) Timeline() (spans []Span) {
	for _, step := range g.steps {
		if !step.ended.IsZero() {
			spans = append(spans, step.span())
		}
	}
	return spans
}

// CriticalPath is the chain that ended last, in order: each of its steps is the one that the next waited for longest.
func (g *Graph) CriticalPath() (path []Span) {
	for candidates := g.steps; len(candidates) > 0; {
		last := slices.MaxFunc(candidates, func(a, b *Step) int { return a.ended.Compare(b.ended) })
		path, candidates = append(path, last.span()), last.after
	}
	slices.Reverse(path)
	return slices.DeleteFunc(path, func(s Span) bool { return s.Ended.IsZero() })
}
