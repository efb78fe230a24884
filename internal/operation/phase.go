package operation

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/slicesx"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Phase is operations and their order. The zero value is empty, and an empty one orders nothing.
type Phase struct {
	operation *Operation
	parts     []Phase
	parallel  bool
	// guarded is the host for which the engine guards the parts as one.
	guarded        *state.Host
	needs, reaches []Milestone
}

// Milestone lets a phase follow an earlier one that is not before it in a Seq.
type Milestone string

// Do is the phase of one operation.
func Do(op Operation) Phase { return Phase{operation: &op} }

// Seq has each phase start when the one before it has ended.
func Seq(phases ...Phase) Phase {
	return Phase{parts: slicesx.Filter(phases, func(p Phase) bool { return !p.IsEmpty() })}
}

// Par has the phases run side by side.
func Par(phases ...Phase) Phase {
	all := Seq(phases...)
	all.parallel = true
	return all
}

// Together is Seq for work on one host, with one drain and quorum check before all of it and one health gate after.
// Its parts have no milestones of their own.
func Together(h *state.Host, phases ...Phase) Phase {
	all := Seq(phases...)
	all.guarded = h
	return all
}

// OneByOne is Seq of a phase for each item.
func OneByOne[Item any](items []Item, phase func(Item) Phase) Phase {
	return Seq(slicesx.Map(items, phase)...)
}

// AllAtOnce is Par of a phase for each item.
func AllAtOnce[Item any](items []Item, phase func(Item) Phase) Phase {
	return Par(slicesx.Map(items, phase)...)
}

// InBatches starts each batch of hosts once the one before it has ended.
func InBatches(hosts state.Hosts, size int, phase func(*state.Host) Phase) Phase {
	return OneByOne(slices.Collect(slices.Chunk(hosts, size)), func(batch state.Hosts) Phase { return AllAtOnce(batch, phase) })
}

// If is the phase when a condition holds, and otherwise empty.
func If(condition bool, phase Phase) Phase {
	if condition {
		return phase
	}
	return Phase{}
}

// IsEmpty is true when it has no operation.
func (p Phase) IsEmpty() bool { return p.operation == nil && len(p.parts) == 0 }

// After has it also follow every earlier phase that reaches one of some milestones.
func (p Phase) After(milestones ...Milestone) Phase {
	p.needs = slices.Concat(p.needs, milestones)
	return p
}

// Reaches has later phases follow it, if they are After the milestone.
func (p Phase) Reaches(milestone Milestone) Phase {
	p.reaches = append(slices.Clone(p.reaches), milestone)
	return p
}

// With declares effects of each of its operations.
func (p Phase) With(effects Effects) Phase {
	return p.each(func(op *Operation) { op.Effects |= effects })
}

// OnlyWith gives each of its operations a Trigger.
func (p Phase) OnlyWith(trigger Trigger) Phase {
	return p.each(func(op *Operation) { op.Trigger = trigger })
}

// Until gives each of its operations a condition.
func (p Phase) Until(condition Condition) Phase {
	return p.each(func(op *Operation) { op.Until = condition })
}

// Independent marks each of its operations so.
func (p Phase) Independent() Phase { return p.each(func(op *Operation) { op.Independent = true }) }

func (p Phase) each(change func(*Operation)) Phase {
	if p.operation != nil {
		p.operation = new(*p.operation)
		change(p.operation)
	}
	p.parts = slicesx.Map(p.parts, func(part Phase) Phase { return part.each(change) })
	return p
}

// Operations are in an order in which they could run.
func (p Phase) Operations() (all []*Operation) {
	if p.operation != nil {
		return []*Operation{p.operation}
	}
	for _, part := range p.parts {
		all = append(all, part.Operations()...)
	}
	return all
}

// Guard replaces, in order, each Together and each other operation with effects by what guard makes of it.
func (p Phase) Guard(guard func(*state.Host, []*Operation) []*Operation) Phase {
	h := p.guarded
	if p.operation != nil && p.operation.Effects != 0 {
		h = p.operation.Host
	}
	if h == nil {
		p.parts = slicesx.Map(p.parts, func(part Phase) Phase { return part.Guard(guard) })
		return p
	}
	guarded := OneByOne(guard(h, p.Operations()), func(op *Operation) Phase { return Phase{operation: op} })
	guarded.needs, guarded.reaches = p.needs, p.reaches
	return guarded
}

// Walk visits each operation with those that it directly follows, which have been visited before it.
func (p Phase) Walk(visit func(op *Operation, after []*Operation)) {
	p.walk(nil, map[Milestone][]*Operation{}, visit)
}

// walk gives the operations with which the phase ends.
func (p Phase) walk(after []*Operation, reached map[Milestone][]*Operation, visit func(*Operation, []*Operation)) (ends []*Operation) {
	if p.IsEmpty() {
		return after
	}
	after = slices.Clone(after)
	for _, milestone := range p.needs {
		after = append(after, reached[milestone]...)
	}
	switch {
	case p.operation != nil:
		visit(p.operation, after)
		ends = []*Operation{p.operation}
	case p.parallel:
		for _, part := range p.parts {
			ends = append(ends, part.walk(after, reached, visit)...)
		}
	default:
		ends = after
		for _, part := range p.parts {
			ends = part.walk(ends, reached, visit)
		}
	}
	for _, milestone := range p.reaches {
		reached[milestone] = append(reached[milestone], ends...)
	}
	return ends
}
