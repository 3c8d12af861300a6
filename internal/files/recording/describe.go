package recording

import (
	"math"

	"github.com/afterimage/afterimage/internal/schema"
)

var (
	kinds = map[schema.Kind]Kind{
		schema.KindBool: Int, schema.KindInt: Int, schema.KindChoice: Choice, schema.KindTime: Time, schema.KindRef: Ref,
		schema.KindFloat: Float, schema.KindAngle: Angle, schema.KindRotation: Rotation,
		schema.KindString: Text, schema.KindBytes: Text,
		schema.KindArray: Array, schema.KindSlice: List, schema.KindMap: Map, schema.KindStruct: Struct,
	}
	roles = map[schema.Role]string{schema.Position: Position, schema.Orientation: Orientation, schema.Parent: Parent}
)

// Describe returns the header's description of one of today's fields.
func Describe(f *schema.Field, tables []schema.Table) *Field {
	if f == nil {
		return nil
	}
	d := &Field{
		Name: f.Name, Kind: kinds[f.Kind], Role: roles[f.Role], Names: f.Names,
		Key: Describe(f.Key, tables), Elem: Describe(f.Elem, tables),
	}
	switch {
	case f.IsFloat():
		m := f.Motion()
		d.Count, d.Step, d.Origin = f.Dims, storedStep(&m), m.Origin
		if d.Step == 0 {
			d.Bits = f.Precision
		}
	case f.Unsigned:
		d.Kind = Uint
	case d.Kind == Choice:
		d.Names, _ = f.Choices(tables) // the description is valid
	case d.Kind == Array:
		d.Count = f.Len
	}
	for i := range f.Fields {
		if member := Describe(&f.Fields[i], tables); !member.isEmpty() {
			d.Fields = append(d.Fields, *member)
		}
	}
	return d
}

// storedStep makes a rotation's four components finer than they travel, so that they round to the same again.
func storedStep(m *schema.Motion) float64 {
	if m.Shape == schema.Rotation {
		return m.Step / 8
	}
	return m.Step
}

// AppendFloats is the format's bind.FloatWriter.
func AppendFloats(dst []int64, m *schema.Motion, lanes [8]int32) []int64 {
	var components [4]float64
	m.ReadRaw(lanes[:], components[:])
	for i, v := range components[:m.Dims] {
		switch {
		case m.Encoding == schema.Float32:
			dst = append(dst, int64(math.Float32bits(float32(v))))
		case m.Encoding == schema.Float64:
			dst = append(dst, int64(math.Float64bits(v)))
		case m.Shape == schema.Rotation:
			dst = append(dst, int64(math.Round(v/storedStep(m))))
		default:
			dst = append(dst, int64(lanes[i]))
		}
	}
	return dst
}
