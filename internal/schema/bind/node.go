package bind

import (
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
)

// A location is where a described field lies in a Go value.
type location struct {
	typ    reflect.Type
	offset uintptr
	field  int // the top-level field that holds it, or -1 for the whole value
	adaptation
}

// member returns the location and description of the i-th field or element of f, which lies at l.
func (l location) member(f *schema.Field, i int) (location, *schema.Field) {
	if l.field < 0 {
		l.field = i
	}
	if l.own != nil {
		return l.adaptedMember(f, i)
	}
	if f.Kind == schema.KindArray {
		l.typ, l.offset = l.typ.Elem(), l.offset+uintptr(i)*l.typ.Elem().Size()
		return l, f.Elem
	}
	member := l.typ.Field(i)
	if !isBuilt(member) {
		member, _ = l.typ.FieldByName(f.Fields[i].Name)
	}
	l.typ, l.offset = member.Type, l.offset+member.Offset
	return l, &f.Fields[i]
}

// A node packs and unpacks one value. Its methods take the base that its offset counts from: the top-level struct,
// or the element that holds it.
type node struct {
	location
	kind       schema.Kind
	size       schema.Size
	limit      int // the length of an array, or the bound of anything else that has one
	lengthBits int
	// keepsAll and keepsAny say how much of an input outlasts its player's silence.
	keepsAll, keepsAny bool
	// shares is set if a copy of the value could share memory with it.
	shares bool

	number    *number
	members   []*node
	key, elem *node
	stride    uintptr    // between elements
	sorters   *sync.Pool // of *sortedMap
	scratch   *scratch   // set if the value has no place in memory
}

func newNode(f *schema.Field, at location, tables []schema.Table) *node {
	skipped := at.skipped
	at.skipped = false
	n := &node{location: at, kind: f.Kind, size: f.Size(), limit: f.Len, lengthBits: f.LengthBits()}
	if f.Lanes() != nil {
		n.number = new(newNumber(f, at, tables))
	}
	for i := range f.Fields {
		memberAt, member := at.member(f, i)
		n.members = append(n.members, newNode(member, memberAt, tables))
	}
	if f.Elem != nil {
		n.elem = newNode(f.Elem, at.element(), tables)
		n.stride = at.typ.Elem().Size()
	}
	if f.Key != nil {
		n.key = newNode(f.Key, location{typ: at.typ.Key(), field: at.field}, tables)
		n.sorters = &sync.Pool{New: func() any { return newSortedMap(at.typ) }}
	}
	n.shares = at.typ.Kind() == reflect.Slice || at.typ.Kind() == reflect.Map || n.elem != nil && n.elem.shares ||
		slices.ContainsFunc(n.members, func(member *node) bool { return member.shares })
	if skipped {
		n.scratch, n.shares = newScratch(at.typ), false
	}
	n.keepsAll = f.KeepsValue()
	n.keepsAny = n.keepsAll || n.elem != nil && n.elem.keepsAny ||
		slices.ContainsFunc(n.members, func(member *node) bool { return member.keepsAny })
	return n
}

// A run is elements that lie side by side. It has the memory layout of a slice.
type run struct {
	first    unsafe.Pointer
	len, cap int
}

func (r run) at(i int, stride uintptr) unsafe.Pointer { return unsafe.Add(r.first, uintptr(i)*stride) }

// elements returns those of an array or a slice that travel, and whether any do not. A nil base has none.
func (n *node) elements(base unsafe.Pointer) (r run, cut bool) {
	switch {
	case base == nil:
		return run{}, false
	case n.kind == schema.KindArray:
		return run{first: unsafe.Add(base, n.offset), len: n.limit}, false
	}
	r = *(*run)(unsafe.Add(base, n.offset))
	return run{first: r.first, len: min(r.len, n.limit)}, r.len > n.limit
}

// value returns the node's value, which can be set.
func (n *node) value(base unsafe.Pointer) reflect.Value {
	return reflect.NewAt(n.typ, unsafe.Add(base, n.offset)).Elem()
}

func (n *node) zero(base unsafe.Pointer) {
	if n.kind != schema.KindStruct {
		n.value(base).SetZero()
	}
	for _, member := range n.members {
		member.zero(base)
	}
}

// unshare gives a value slices and maps of its own.
func (n *node) unshare(base unsafe.Pointer) {
	if !n.shares {
		return
	}
	for _, member := range n.members {
		member.unshare(base)
	}
	v := n.value(base)
	switch {
	case v.Kind() == reflect.Map && !v.IsNil():
		fresh, elem := reflect.MakeMapWithSize(n.typ, v.Len()), reflect.New(n.typ.Elem())
		for entries := v.MapRange(); entries.Next(); {
			elem.Elem().SetIterValue(entries)
			n.elem.unshare(elem.UnsafePointer())
			fresh.SetMapIndex(entries.Key(), elem.Elem())
		}
		v.Set(fresh)
		return
	case v.Kind() == reflect.Slice && !v.IsNil():
		v.Set(reflect.AppendSlice(reflect.MakeSlice(n.typ, 0, v.Len()), v))
	}
	for i := 0; n.elem != nil && n.elem.shares && i < v.Len(); i++ {
		n.elem.unshare(v.Index(i).Addr().UnsafePointer())
	}
}
