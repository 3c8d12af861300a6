package recording

import (
	"math"

	"github.com/afterimage/afterimage/bitpack"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/quantize"
	"github.com/afterimage/afterimage/internal/schema/untyped"
)

// A rotation's four components are stored this much finer than they travel, so that they round to the same again.
const rotationFineness = 8

var (
	kinds = map[schema.Kind]Kind{
		schema.KindBool: Int, schema.KindInt: Int, schema.KindChoice: Choice, schema.KindTime: Time, schema.KindRef: Ref,
		schema.KindFloat: Float, schema.KindAngle: Angle, schema.KindRotation: Rotation,
		schema.KindString: Text, schema.KindBytes: Text,
		schema.KindArray: Array, schema.KindSlice: List, schema.KindMap: Map, schema.KindStruct: Struct,
	}
	roles = map[schema.Role]string{schema.Position: Position, schema.Orientation: Orientation, schema.Parent: Parent}
)

// A Converter turns the packed values of one field, as this release makes them, into a file's integers.
type Converter struct {
	Field

	lanes      []schema.Lane
	motion     schema.Motion
	variable   bool
	lengthBits int
	members    []*Converter // of a struct, or a container's key and element
	// unsigned32 is for a lone lane that holds the bits of a uint32.
	unsigned32 bool
}

// NewConverter returns the Converter of a field that this program described.
func NewConverter(f *schema.Field, tables []schema.Table) *Converter {
	c := &Converter{
		Field: Field{Name: f.Name, Kind: kinds[f.Kind], Role: roles[f.Role], Names: f.Names},
		lanes: f.Lanes(), variable: untyped.IsVariable(f), lengthBits: f.LengthBits(), unsigned32: f.Min >= 0,
	}
	member := func(f *schema.Field) *Field {
		c.members = append(c.members, NewConverter(f, tables))
		return &c.members[len(c.members)-1].Field
	}
	switch {
	case f.IsFloat():
		c.describeFloat(f)
	case f.Unsigned:
		c.Kind = Uint
	case c.Kind == Choice:
		c.Names, _ = f.Choices(tables)
	case c.Kind == Array:
		c.Count = f.Len
	case c.Kind == Map:
		c.Key = member(f.Key)
	}
	if f.Elem != nil {
		c.Elem = member(f.Elem)
	}
	for i := range f.Fields {
		if m := member(&f.Fields[i]); !m.isEmpty() {
			c.Fields = append(c.Fields, *m)
		}
	}
	return c
}

func (c *Converter) describeFloat(f *schema.Field) {
	c.motion = f.Motion()
	c.Count, c.Step, c.Origin = f.Dims, c.motion.Step, c.motion.Origin
	if c.Step == 0 {
		c.Bits = f.Precision
	} else if c.Kind == Rotation {
		c.Step /= rotationFineness
	}
}

// Append appends the integers of a value that bind.Binding.Marshal packed.
func (c *Converter) Append(dst []int64, packed []byte, refs []uint64) []int64 {
	from := source{*bitpack.NewReader(packed), refs}
	return c.append(dst, &from)
}

type source struct {
	bitpack.Reader
	refs []uint64
}

func (c *Converter) append(dst []int64, from *source) []int64 {
	if c.lanes != nil {
		return c.appendNumber(dst, from)
	}
	if c.variable {
		from.Align()
		defer from.Align()
	}
	times := 1
	switch c.Kind {
	case Ref:
		dst, from.refs = append(dst, int64(from.refs[0])), from.refs[1:]
	case Array:
		times = c.Count
	case Text, List, Map:
		times = int(from.Bits(c.lengthBits))
		dst = append(dst, int64(times))
	}
	for range times {
		for _, member := range c.members {
			dst = member.append(dst, from)
		}
		if c.Kind == Text {
			dst = append(dst, int64(from.Bits(8)))
		} else if c.Kind == Map && c.members[0].variable {
			from.Align()
		}
	}
	return dst
}

func (c *Converter) appendNumber(dst []int64, from *source) []int64 {
	var lanes [8]int32
	for i, lane := range c.lanes {
		lanes[i] = lane.Min + int32(from.Bits(lane.Bits()))
	}
	switch {
	case c.Count > 0:
		return c.appendFloats(dst, lanes[:])
	case len(c.lanes) == 2:
		return append(dst, quantize.Join(lanes[0], lanes[1]))
	case c.unsigned32:
		return append(dst, int64(uint32(lanes[0])))
	}
	return append(dst, int64(lanes[0]))
}

func (c *Converter) appendFloats(dst []int64, lanes []int32) []int64 {
	var components [4]float64
	c.motion.ReadRaw(lanes, components[:])
	for i, v := range components[:c.Count] {
		switch {
		case c.Bits == 32:
			dst = append(dst, int64(math.Float32bits(float32(v))))
		case c.Bits == 64:
			dst = append(dst, int64(math.Float64bits(v)))
		case c.Kind == Rotation:
			dst = append(dst, int64(math.Round(v/c.Step)))
		default:
			dst = append(dst, int64(lanes[i]))
		}
	}
	return dst
}

// ConvertsTo reports whether untyped.Pack finds a meaning for f's values in a field of today's game.
func (f *Field) ConvertsTo(today *schema.Field) bool {
	isNumber := func(k Kind) bool { return k == Int || k == Uint || k == Float || k == Angle || k == Rotation }
	isSequence := func(k Kind) bool { return k == Array || k == List }
	switch to := kinds[today.Kind]; {
	case f.Kind == Text || len(f.Names) > 0 && (to == Text || to == Choice):
		return to == Text || to == Choice || isSequence(to) || len(today.Names) > 0
	case f.Kind == Choice:
		return len(today.Names) > 0
	case isNumber(f.Kind):
		return isNumber(to) || isSequence(to) && f.Count > 0
	case isSequence(f.Kind):
		return isSequence(to) || isNumber(f.Elem.Kind) && (to == Text || today.IsFloat())
	default:
		return f.Kind == to
	}
}
