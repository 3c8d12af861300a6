// Package layout lays a described type out as a C compiler would, and copies values between such records and the Go
// structs that a server or a client holds. Start reading at Of.
package layout

import (
	"cmp"
	"reflect"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// Kind says what a field holds. The values are those of afterimage.h.
type Kind uint32

// The kinds.
const (
	Bool Kind = iota
	Int
	Uint
	Float
	Rotation
	Entity
	String
	Bytes
	Struct
	Array
	List
	Map
)

// maxChoiceBytes bounds a string from an enum or a table, which has no len of its own.
const maxChoiceBytes = 1 << 20

// A Field is a whole record, or a part of one. afterimage.h explains the exported members.
type Field struct {
	Name         string
	Kind         Kind
	Described    *schema.Field
	Offset, Size uintptr
	Count        int
	Members      []*Field

	align    uintptr
	hasSpans bool
	// same is set if its bytes are the same in C and in Go. steps are a struct's members, with such neighbours joined.
	same     bool
	steps    []*Field
	spanless *Field
	goType   reflect.Type
	goOffset uintptr
	goSize   uintptr
}

// A span is C's afterimage_span. Its data is a number, so that the collector never looks at what C has left there.
type span struct{ data, count uintptr }

func (s *span) pointer() unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&s.data)) }

// Of lays out a type whose struct was built from its description. intBytes widens some of its integers.
func Of(b *bind.Binding, intBytes map[*schema.Field]uintptr) *Field {
	return builder{intBytes}.field(b.Type.Struct(), b.Go)
}

type builder struct{ intBytes map[*schema.Field]uintptr }

var kinds = map[schema.Kind]Kind{
	schema.KindBool: Bool, schema.KindInt: Int, schema.KindTime: Int, schema.KindRef: Entity,
	schema.KindFloat: Float, schema.KindAngle: Float, schema.KindRotation: Rotation,
	schema.KindChoice: String, schema.KindString: String, schema.KindBytes: Bytes,
	schema.KindStruct: Struct, schema.KindArray: Array, schema.KindSlice: List, schema.KindMap: Map,
}

func (b builder) field(d *schema.Field, t reflect.Type) *Field {
	f := &Field{Name: d.Name, Kind: kinds[d.Kind], Described: d, Count: 1, Size: t.Size(), goType: t, goSize: t.Size()}
	switch f.Kind {
	case Bool, Entity:
		f.align = f.Size
	case Int:
		f.Size = cmp.Or(b.intBytes[d], min(t.Size(), 8))
		f.align = f.Size
		if d.Unsigned {
			f.Kind = Uint
		}
	case Float, Rotation:
		f.Count, f.align = d.Dims, uintptr(d.Precision/8)
	case Struct:
		for i := range d.Fields {
			member := b.field(&d.Fields[i], t.Field(i).Type)
			member.goOffset = t.Field(i).Offset
			f.Members = append(f.Members, member)
		}
		f.placeMembers()
		f.joinMembers()
		f.spanless = new(*f)
		f.spanless.steps = slices.DeleteFunc(slices.Clone(f.steps), (*Field).isSpan)
	case Array:
		elem := b.field(d.Elem, t.Elem())
		f.Members, f.Count, f.Size = []*Field{elem}, d.Len, elem.Size*uintptr(d.Len)
		f.align, f.hasSpans = elem.align, elem.hasSpans
	default:
		f.Count, f.Size, f.align, f.hasSpans = cmp.Or(d.Len, maxChoiceBytes), unsafe.Sizeof(span{}), unsafe.Alignof(span{}), true
		if d.Key != nil {
			f.Members = []*Field{b.entry(d, t)}
		} else if d.Elem != nil {
			f.Members = []*Field{b.field(d.Elem, t.Elem())}
		}
	}
	isSameInt := d.Kind == schema.KindInt && f.Size == f.goSize
	f.same = isSameInt || f.Kind == Entity || d.IsFloat() || f.Kind == Array && f.Members[0].same
	return f
}

func (f *Field) isSpan() bool { return f.hasSpans && f.Kind != Struct && f.Kind != Array }

// WithoutSpans returns a struct whose Store skips the members that are spans.
func (f *Field) WithoutSpans() *Field { return f.spanless }

func (f *Field) joinMembers() {
	for _, m := range f.Members {
		if last := len(f.steps) - 1; last >= 0 && f.steps[last].adjoins(m) {
			f.steps[last].Size += m.Size
		} else {
			f.steps = append(f.steps, new(*m))
		}
	}
}

func (f *Field) adjoins(next *Field) bool {
	return f.same && next.same && f.Offset+f.Size == next.Offset && f.goOffset+f.Size == next.goOffset
}

func (b builder) entry(d *schema.Field, t reflect.Type) *Field {
	key, value := b.field(d.Key, t.Key()), b.field(d.Elem, t.Elem())
	key.Name, value.Name = "key", "value"
	entry := &Field{Kind: Struct, Described: new(schema.Field), Members: []*Field{key, value}}
	entry.placeMembers()
	return entry
}

func (f *Field) placeMembers() {
	f.Count, f.Size, f.align = len(f.Members), 0, 1
	for _, m := range f.Members {
		m.Offset = roundUp(f.Size, m.align)
		f.Size, f.align, f.hasSpans = m.Offset+m.Size, max(f.align, m.align), f.hasSpans || m.hasSpans
	}
	f.Size = roundUp(f.Size, f.align)
}

func roundUp(size, align uintptr) uintptr { return (size + align - 1) / align * align }

// At returns the i-th of an array of such records.
func (f *Field) At(records unsafe.Pointer, i int) unsafe.Pointer {
	return unsafe.Add(records, uintptr(i)*f.Size)
}

func bytesAt(p unsafe.Pointer, size uintptr) []byte { return unsafe.Slice((*byte)(p), size) }
