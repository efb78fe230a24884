package state

// Observed is a value that may be unknown, because it was not asked for or there was no answer. The zero value is unknown.
type Observed[Value any] struct {
	value Value
	known bool
}

// Known is a value that was seen.
func Known[Value any](value Value) Observed[Value] { return Observed[Value]{value, true} }

// Get gives the value, and whether it was seen.
func (o Observed[Value]) Get() (Value, bool) { return o.value, o.known }

// OrZero is for readers to whom the zero value is the careful assumption.
func (o Observed[Value]) OrZero() Value { return o.value }
