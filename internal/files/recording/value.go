package recording

import (
	"math"
	"slices"
)

// A Value is a description with the integers that fit it.
type Value struct {
	*Field
	integers []int64
	member   *Field // the top-level one that it is in
	Receiver
}

// A Receiver is where values are assigned.
type Receiver interface {
	// LiveID translates a reference.
	LiveID(recorded uint64) uint64
	// Altered hears of a top-level field in which something was clamped or cut.
	Altered(field string)
}

var (
	// missing stands for what the file does not have.
	missing = Value{Field: &Field{}}
	// textByte is an enum with blank names, so that its range is checked.
	textByte = Field{Kind: Int, Names: make([]string, 256)}
)

// Decode checks the integers of a type. Only a Value that is assigned needs a Receiver.
func (f *Field) Decode(integers []int64, to Receiver) (Value, error) {
	v := Value{f, integers, nil, to}
	if size, ok := v.walk(func(Value) {}); !ok || size < len(integers) {
		return missing, damaged("a %.60q does not fit its description", f.Name)
	}
	return v, nil
}

// walk checks the value at the start of the integers, and returns how many it takes. each gets its parts: the members,
// elements or bytes, or a map's keys and values in turn.
func (v Value) walk(each func(part Value)) (size int, ok bool) {
	parts := v.Count
	switch v.Kind {
	case Array:
	case Struct:
		parts = len(v.Fields)
	case Text, List, Map:
		if len(v.integers) == 0 || uint64(v.integers[0]) >= uint64(len(v.integers)) {
			return 0, false
		}
		parts, size = int(v.integers[0]), 1
		if v.Kind == Map {
			parts *= 2
		}
	case Float, Angle, Rotation:
		notFinite := func(n int64) bool { return math.IsNaN(v.float(n)) || math.IsInf(v.float(n), 0) }
		return v.Count, v.Count <= len(v.integers) && !slices.ContainsFunc(v.integers[:v.Count], notFinite)
	default:
		return 1, len(v.integers) > 0 && (len(v.Names) == 0 || uint64(v.integers[0]) < uint64(len(v.Names)))
	}
	for i := range parts {
		part := Value{v.part(i), v.integers[size:], v.member, v.Receiver}
		n, ok := part.walk(func(Value) {})
		if !ok {
			return 0, false
		}
		part.integers, size = part.integers[:n], size+n
		each(part)
	}
	return size, true
}

func (f *Field) part(i int) *Field {
	switch {
	case f.Kind == Struct:
		return &f.Fields[i]
	case f.Kind == Text:
		return &textByte
	case f.Kind == Map && i%2 == 0:
		return f.Key
	}
	return f.Elem
}

// float returns the component that an integer stands for.
func (f *Field) float(n int64) float64 {
	switch {
	case f.Step != 0:
		return f.Origin + float64(float64(n)*f.Step)
	case f.Bits == 32:
		return float64(math.Float32frombits(uint32(n)))
	}
	return math.Float64frombits(uint64(n))
}
