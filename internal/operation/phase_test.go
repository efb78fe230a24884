package operation

import (
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/slicesx"
)

func TestPhasesOrderTheirOperations(t *testing.T) {
	named := func(title string) Phase { return Wait(nil, title, nil) }
	phase := Par(
		named("a").Reaches("early"),
		Seq(named("b"), Par(named("c"), Phase{}, named("d").After("early", "late")), Seq().After("early"), named("e")),
		named("f").Reaches("late"),
	)
	var got []string
	phase.Walk(func(op *Operation, after []*Operation) {
		got = append(got, op.Title+"<"+strings.Join(slicesx.Map(after, func(earlier *Operation) string { return earlier.Title }), ""))
	})
	if want := "a< b< c<b d<ba e<cd f<"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestAPhaseIsAValue(t *testing.T) {
	plain := Seq(Wait(nil, "a", nil))
	if erasing := plain.With(Erases); plain.Operations()[0].Effects != 0 || erasing.Operations()[0].Effects != Erases {
		t.Error("With changed the phase that it was given, or not its result")
	}
}
