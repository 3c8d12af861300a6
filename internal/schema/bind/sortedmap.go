package bind

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"unsafe"
)

// A sortedMap is a reusable copy of a map's entries, in the order of their keys.
type sortedMap struct {
	keys, values reflect.Value // slices, in the order of iteration
	order        []int         // indexes of the entries that travel
	problem      problem
}

func newSortedMap(t reflect.Type) *sortedMap {
	return &sortedMap{
		keys:   reflect.New(reflect.SliceOf(t.Key())).Elem(),
		values: reflect.New(reflect.SliceOf(t.Elem())).Elem(),
	}
}

// sorted copies the map out. Call release when done.
func (n *node) sorted(base unsafe.Pointer) *sortedMap {
	s, m := n.sorters.Get().(*sortedMap), n.value(base)
	for _, column := range [...]reflect.Value{s.keys, s.values} {
		column.Grow(m.Len())
		column.SetLen(m.Len())
	}
	s.order, s.problem = s.order[:0], none
	for i, entry := 0, m.MapRange(); entry.Next(); i++ {
		key := s.keys.Index(i)
		key.SetIterKey(entry)
		// Cutting a key could make it equal to another.
		if key.Kind() == reflect.String && key.Len() > n.key.limit {
			s.problem = keyTooLong
			continue
		}
		s.values.Index(i).SetIterValue(entry)
		s.order = append(s.order, i)
	}
	keys, stride := run{first: s.keys.UnsafePointer()}, n.key.typ.Size()
	slices.SortFunc(s.order, func(a, b int) int { return n.key.compare(keys.at(a, stride), keys.at(b, stride)) })
	if len(s.order) > n.limit {
		s.order, s.problem = s.order[:n.limit], tooLong
	}
	return s
}

func (n *node) release(s *sortedMap) {
	for _, column := range [...]reflect.Value{s.keys, s.values} {
		column.Clear()
		column.SetLen(0)
	}
	n.sorters.Put(s)
}

func (n *node) compare(a, b unsafe.Pointer) int {
	if key := n.number; key != nil {
		return cmp.Compare(key.readInt(a)^key.flip, key.readInt(b)^key.flip)
	}
	return strings.Compare(*(*string)(a), *(*string)(b))
}

func (s *sortedMap) key(i int) unsafe.Pointer { return unsafe.Pointer(s.keys.Index(i).UnsafeAddr()) }
func (s *sortedMap) value(i int) unsafe.Pointer {
	return unsafe.Pointer(s.values.Index(i).UnsafeAddr())
}
