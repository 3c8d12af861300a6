package bind

import (
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
)

// A client of another version binds the server's description to the game's struct by name. Fields that the struct lacks
// lie behind it, in a struct built from the description, so that they are sent back as they came. An element of a list
// has no such room, so its unknown members are skipped.

// An adaptation is the rest of a location, where the description is not the struct's own.
type adaptation struct {
	own *schema.Field
	// spare is the same place in the built struct, if there is one.
	spare *location
	// An unknown field is one that the game's struct lacks. A skipped one has no place at all.
	unknown, skipped bool
}

// Adapt returns a Binding of built's description to b's struct. schema.Compare must have found no change that breaks.
func (b *Binding) Adapt(built *Binding, tables []schema.Table) *Binding {
	root := location{typ: b.Go, field: -1, adaptation: adaptation{own: b.Type.Struct()}}
	if !lacksAny(root.own, built.Type.Struct()) {
		return bindAt(root, built.Type, b.ValueType, tables)
	}
	wide := reflect.StructOf([]reflect.StructField{{Name: "Own", Type: b.Go}, {Name: "Spare", Type: built.Go}})
	root.spare = &location{typ: built.Go, offset: wide.Field(1).Offset}
	adapted := bindAt(root, built.Type, valueTypeOf(wide), tables)
	adapted.own = b
	return adapted
}

// counterpart returns the index in own of one of the server's fields, or -1. One that no client receives may have
// changed in any way, so it has none unless it is the same.
func counterpart(own, f *schema.Field) int {
	return slices.IndexFunc(own.Fields, func(member schema.Field) bool {
		return member.Name == f.Name && (f.Audience != schema.ToServer || reflect.DeepEqual(&member, f))
	})
}

func lacksAny(own, f *schema.Field) bool {
	for i := range f.Fields {
		if j := counterpart(own, &f.Fields[i]); j < 0 || lacksAny(&own.Fields[j], &f.Fields[i]) {
			return true
		}
	}
	return f.Elem != nil && lacksAny(own.Elem, f.Elem)
}

func (l location) adaptedMember(f *schema.Field, i int) (at location, member *schema.Field) {
	own, spare := l.own, l.spare
	if l.adaptation = (adaptation{}); spare != nil {
		within, _ := spare.member(f, i)
		spare = &within
	}
	j, member := i, f.Elem
	if f.Kind != schema.KindArray {
		j, member = counterpart(own, &f.Fields[i]), &f.Fields[i]
	}
	switch {
	case j >= 0:
		at, own = l.member(own, j)
		at.own, at.spare = own, spare
	case spare != nil:
		at = location{spare.typ, spare.offset, l.field, adaptation{unknown: true}}
	default:
		t, _ := build(member) // as the whole type has been
		at = location{t, 0, l.field, adaptation{unknown: true, skipped: true}}
	}
	return at, member
}

// element returns the location of an element within itself.
func (l location) element() location {
	at := location{typ: l.typ.Elem(), field: l.field, adaptation: adaptation{unknown: l.unknown}}
	if l.own != nil {
		at.own = l.own.Elem
	}
	return at
}

// A scratch stands in for the memory of a skipped field.
type scratch struct {
	zero   unsafe.Pointer
	values sync.Pool
}

func newScratch(t reflect.Type) *scratch {
	return &scratch{zero: reflect.New(t).UnsafePointer(), values: sync.Pool{New: func() any { return reflect.New(t).UnsafePointer() }}}
}

func (n *node) skipsAny() bool {
	return n.scratch != nil || n.elem != nil && n.elem.skipsAny() || slices.ContainsFunc(n.members, (*node).skipsAny)
}

// SkipsIn reports whether SetBlob leaves out part of the i-th blob, so that AppendBlob cannot give it back.
func (p *Projection) SkipsIn(i int) bool { return p.blobs[i].skipsAny() }

// IsWide reports whether a value has room behind the game's struct, for fields that it lacks.
func (b *Binding) IsWide() bool { return b.own != nil }

// Widen returns a value of the bound type for one of the game's struct, which it may be. Unknown fields have their defaults.
func (b *Binding) Widen(value unsafe.Pointer) unsafe.Pointer {
	if b.own == nil {
		return value
	}
	wide := b.New(1)
	b.own.Copy(wide, value)
	b.whole.setDefaults(b.Type.Struct(), wide)
	return wide
}

// Narrow undoes Widen.
func (b *Binding) Narrow(value, wide unsafe.Pointer) {
	if b.own != nil {
		b.own.Copy(value, wide)
	}
}

func (n *node) setDefaults(f *schema.Field, base unsafe.Pointer) {
	for i, member := range n.members {
		member.setDefaults(&f.Fields[i], base)
	}
	switch {
	case !n.unknown || f.Default == 0:
	case f.IsFloat():
		n.number.assignFloats(base, [4]float64{f.Default})
	default:
		n.number.writeInt(unsafe.Add(base, n.offset), int64(f.Default))
	}
}
