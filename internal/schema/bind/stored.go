package bind

import (
	"math"
	"reflect"
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/afterimage/afterimage/bitpack"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/quantize"
)

// A stored format outlives the packed one, so it must not know it. AppendIntegers takes values out to such a format,
// and Assign brings them back.

// A FloatWriter appends the integers for a float, a vector, an angle or a rotation.
type FloatWriter func(dst []int64, m *schema.Motion, lanes [maxLanes]int32) []int64

// AppendIntegers appends a value that Marshal packed as a flat list. Each length, byte, reference and number takes
// one integer, except for floats, which are left to the caller.
func (b *Binding) AppendIntegers(dst []int64, packed []byte, refs []uint64, floats FloatWriter) []int64 {
	f := flattener{*bitpack.NewReader(packed), refs, floats}
	return f.value(dst, b.whole)
}

type flattener struct {
	in     bitpack.Reader
	refs   []uint64
	floats FloatWriter
}

func (f *flattener) value(dst []int64, n *node) []int64 {
	if n.number != nil {
		return f.number(dst, n.number)
	}
	if n.size.Variable {
		f.in.Align()
		defer f.in.Align()
	}
	for _, member := range n.members {
		dst = f.value(dst, member)
	}
	length := n.limit
	switch n.kind {
	case schema.KindRef:
		dst, f.refs = append(dst, int64(f.refs[0])), f.refs[1:]
	case schema.KindString, schema.KindBytes, schema.KindSlice, schema.KindMap:
		length = int(f.in.Bits(n.lengthBits))
		dst = append(dst, int64(length))
	}
	for range length {
		switch {
		case n.elem == nil:
			dst = append(dst, int64(f.in.Bits(8)))
		case n.key == nil:
			dst = f.value(dst, n.elem)
		default:
			dst = f.value(f.value(dst, n.key), n.elem)
			if n.key.size.Variable {
				f.in.Align()
			}
		}
	}
	return dst
}

func (f *flattener) number(dst []int64, n *number) []int64 {
	var lanes [maxLanes]int32
	for i, lane := range n.lanes {
		lanes[i] = lane.Min + int32(f.in.Bits(lane.Bits()))
	}
	switch {
	case n.op == opFloats:
		return f.floats(dst, &n.motion, lanes)
	case len(n.lanes) == 2:
		return append(dst, quantize.Join(lanes[0], lanes[1]))
	case n.min^n.flip >= 0:
		return append(dst, int64(uint32(lanes[0])))
	}
	return append(dst, int64(lanes[0]))
}

// A Source is a value from elsewhere, such as one stored under another description.
// Each method says what it means as one kind of field.
type Source interface {
	// Integer is from f.Min to f.Max, or a reference. names are those of an enum's or a choice's values.
	Integer(f *schema.Field, names []string) int64
	// Floats are finite.
	Floats(f *schema.Field) [4]float64
	Text(f *schema.Field) string
	// Parts are a struct's fields, at most f.Len elements, or a map's keys and values in turn.
	Parts(f *schema.Field) []Source
}

// Assign sets every described field of a value, rounded and cut as it would be on the wire.
func (b *Binding) Assign(value unsafe.Pointer, from Source) {
	b.whole.assign(b.Type.Struct(), value, from)
}

func (n *node) assign(f *schema.Field, base unsafe.Pointer, from Source) {
	switch to := n.value(base); n.kind {
	case schema.KindBool, schema.KindInt:
		n.number.writeInt(unsafe.Add(base, n.offset), from.Integer(f, f.Names))
	case schema.KindChoice:
		to.SetString(n.number.choices[from.Integer(f, n.number.choices)])
	case schema.KindTime:
		to.Set(reflect.ValueOf(timeOf(from.Integer(f, nil))).Convert(n.typ))
	case schema.KindRef:
		to.SetUint(uint64(from.Integer(f, nil)))
	case schema.KindFloat, schema.KindAngle, schema.KindRotation:
		n.number.assignFloats(base, from.Floats(f))
	case schema.KindString:
		text := from.Text(f)
		end := min(len(text), n.limit)
		for 0 < end && end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		to.SetString(text[:end])
	case schema.KindBytes:
		text := from.Text(f)
		to.SetBytes(append([]byte(nil), text[:min(len(text), n.limit)]...))
	case schema.KindStruct:
		for i, part := range from.Parts(f) {
			n.members[i].assign(&f.Fields[i], base, part)
		}
	case schema.KindMap:
		n.assignMap(f, to, from.Parts(f))
	default:
		parts := from.Parts(f)
		if n.kind == schema.KindSlice {
			to.SetZero()
			to.Grow(len(parts))
			to.Set(to.Slice3(0, len(parts), len(parts)))
		}
		elements, _ := n.elements(base)
		for i, part := range parts {
			n.elem.assign(f.Elem, elements.at(i, n.stride), part)
		}
	}
}

// assignMap keeps the first of the entries whose keys have become the same.
func (n *node) assignMap(f *schema.Field, to reflect.Value, parts []Source) {
	to.SetZero()
	if len(parts) == 0 {
		return
	}
	to.Set(reflect.MakeMap(n.typ))
	key, value := reflect.New(n.key.typ), reflect.New(n.elem.typ)
	for entry := range slices.Chunk(parts, 2) {
		n.key.assign(f.Key, key.UnsafePointer(), entry[0])
		if to.Len() < n.limit && !to.MapIndex(key.Elem()).IsValid() {
			n.elem.assign(f.Elem, value.UnsafePointer(), entry[1])
			to.SetMapIndex(key.Elem(), value.Elem())
		}
	}
}

// assignFloats quantizes from float64s. Going by way of a float32 field would round twice, and move some by a step.
func (n *number) assignFloats(base unsafe.Pointer, components [4]float64) {
	if n.motion.Shape == schema.Rotation && components == [4]float64{} {
		components[3] = 1
	}
	if n.motion.Encoding == schema.Float32 {
		for i, v := range components {
			components[i] = min(max(v, -math.MaxFloat32), math.MaxFloat32)
		}
	}
	wide := *n
	wide.shape = shape{n.shape.dims, 64, [4]uintptr{0, 8, 16, 24}}
	var lanes [maxLanes]int32
	wide.loadFloats(unsafe.Pointer(&components), lanes[:])
	n.store(base, lanes[:])
}

// Widest returns the type's fields with no range but that of their types in memory, and no rounding of linear floats.
func (b *Binding) Widest() []schema.Field { return b.whole.widest(b.Type.Struct()).Fields }

func (n *node) widest(declared *schema.Field) *schema.Field {
	f := *declared
	f.Fields, f.Scale = nil, nil
	for i, member := range n.members {
		f.Fields = append(f.Fields, *member.widest(&declared.Fields[i]))
	}
	if n.elem != nil {
		f.Elem = n.elem.widest(f.Elem)
	}
	if f.Kind == schema.KindInt && len(f.Names) == 0 {
		whole, _ := describeInt(n.typ, nil) // only options can be wrong
		f.Min, f.Max, f.Unsigned = whole.Min, whole.Max, whole.Unsigned
	}
	return &f
}
