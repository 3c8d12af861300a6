package recording

import (
	"math"

	"github.com/afterimage/afterimage/internal/schema/untyped"
)

// Decode turns the integers of a type into a value. rename translates each reference.
func (f *Field) Decode(integers []int64, rename func(id uint64) uint64) (untyped.Struct, error) {
	d := decoder{rest: integers, rename: rename}
	value, _ := d.value(f).(untyped.Struct)
	if d.failed || len(d.rest) > 0 {
		return nil, damaged("a %.60q does not fit its description", f.Name)
	}
	return value, nil
}

type decoder struct {
	rest   []int64
	rename func(uint64) uint64
	failed bool
}

func (d *decoder) next() (n int64) {
	if len(d.rest) == 0 {
		d.failed = true
		return 0
	}
	n, d.rest = d.rest[0], d.rest[1:]
	return n
}

func (d *decoder) below(limit int) int {
	n := d.next()
	if n < 0 || n >= int64(limit) {
		d.failed = true
		return 0
	}
	return int(n)
}

func (d *decoder) length() int { return d.below(len(d.rest)) }

func (d *decoder) value(f *Field) untyped.Value {
	if d.failed {
		return nil
	}
	switch f.Kind {
	case Time:
		return untyped.Time(d.next())
	case Ref:
		return untyped.Ref(d.rename(uint64(d.next())))
	case Float, Angle, Rotation:
		return d.floats(f)
	case Text:
		return d.text()
	case Array:
		return d.elements(f.Elem, f.Count)
	case List:
		return d.elements(f.Elem, d.length())
	case Map:
		var entries untyped.Map
		for n := d.length(); n > 0 && !d.failed; n-- {
			entries = append(entries, untyped.Entry{Key: d.value(f.Key), Value: d.value(f.Elem)})
		}
		return entries
	case Struct:
		members := untyped.Struct{}
		for i := range f.Fields {
			members[f.Fields[i].Name] = d.value(&f.Fields[i])
		}
		return members
	}
	return d.integer(f)
}

func (d *decoder) integer(f *Field) untyped.Value {
	switch {
	case len(f.Names) > 0:
		n := d.below(len(f.Names))
		return untyped.Enum{Number: int64(n), Name: f.Names[n]}
	case f.Kind == Uint:
		return uint64(d.next())
	}
	return d.next()
}

func (d *decoder) floats(f *Field) []float64 {
	components := make([]float64, f.Count)
	for i := range components {
		switch n := d.next(); {
		case f.Step != 0:
			components[i] = f.Origin + float64(float64(n)*f.Step)
		case f.Bits == 32:
			components[i] = float64(math.Float32frombits(uint32(n)))
		default:
			components[i] = math.Float64frombits(uint64(n))
		}
		d.failed = d.failed || math.IsNaN(components[i]) || math.IsInf(components[i], 0)
	}
	return components
}

func (d *decoder) text() string {
	data := make([]byte, d.length())
	for i := range data {
		data[i] = byte(d.below(256))
	}
	return string(data)
}

func (d *decoder) elements(f *Field, count int) (elements []untyped.Value) {
	for len(elements) < count && !d.failed {
		elements = append(elements, d.value(f))
	}
	return elements
}
