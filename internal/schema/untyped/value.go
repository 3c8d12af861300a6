// Package untyped packs values for a described field, with no Go type at hand. A value need not fit its field: it is
// converted, clamped or cut, and what has no counterpart becomes the value nearest zero.
package untyped

import (
	"math"
	"slices"
)

// A Value is nil, an int64, a uint64, a []float64, a string, a []Value, or one of the types below.
type Value any

type (
	// An Enum is an integer that has a name. The name counts if the field has names.
	Enum struct {
		Number int64
		Name   string
	}
	// A Time is in nanoseconds since 1970.
	Time int64
	// A Ref is an entity's ID.
	Ref uint64
	// A Struct holds members by name.
	Struct map[string]Value
	// A Map holds entries in the order of their keys.
	Map []Entry
	// An Entry is part of a Map.
	Entry struct{ Key, Value Value }
)

// ZeroTime stands for time.Time{}.
const ZeroTime Time = math.MinInt64

// integer returns a value's bits, and whether they are those of a uint64 beyond the int64s.
func integer(v Value) (n int64, huge bool) {
	switch v := v.(type) {
	case int64:
		return v, false
	case uint64:
		return int64(v), int64(v) < 0
	case Enum:
		return v.Number, false
	case []float64:
		const edge = 1<<63 - 1024 // the last float64 that is an int64
		return int64(min(max(math.Round(v[0]), -edge), edge)), false
	}
	return 0, false
}

func floats(v Value) (components [4]float64) {
	if exact, ok := v.([]float64); ok {
		copy(components[:], exact)
	} else if members, ok := v.([]Value); ok {
		for i, member := range members[:min(len(members), len(components))] {
			components[i] = floats(member)[0]
		}
	} else if n, huge := integer(v); huge {
		components[0] = float64(uint64(n))
	} else {
		components[0] = float64(n)
	}
	return components
}

func text(v Value) string {
	switch v := v.(type) {
	case string:
		return v
	case Enum:
		return v.Name
	case []Value:
		data := make([]byte, len(v))
		for i, member := range v {
			n, _ := integer(member)
			data[i] = byte(min(max(n, 0), math.MaxUint8))
		}
		return string(data)
	}
	return ""
}

// list returns at most limit elements.
func list(v Value, limit int) (elements []Value) {
	switch v := v.(type) {
	case []Value:
		elements = v
	case []float64:
		for component := range slices.Chunk(v, 1) {
			elements = append(elements, component)
		}
	case string:
		for i := range min(len(v), limit) {
			elements = append(elements, int64(v[i]))
		}
	}
	return elements[:min(len(elements), limit)]
}
