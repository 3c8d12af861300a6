package bind

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
)

// appendRefs appends the references in the order that pack passes them.
func (n *node) appendRefs(dst []uint64, base unsafe.Pointer) []uint64 {
	if n.size.Refs == 0 {
		return dst
	} else if n.scratch != nil {
		base = n.scratch.zero
	}
	switch n.kind {
	case schema.KindRef:
		dst = append(dst, *(*uint64)(unsafe.Add(base, n.offset)))
	case schema.KindStruct:
		for _, member := range n.members {
			dst = member.appendRefs(dst, base)
		}
	case schema.KindMap:
		s := n.sorted(base)
		for _, i := range s.order {
			dst = n.elem.appendRefs(dst, s.value(i))
		}
		n.release(s)
	default:
		elements, _ := n.elements(base)
		for i := range elements.len {
			dst = n.elem.appendRefs(dst, elements.at(i, n.stride))
		}
	}
	return dst
}

// setRefs undoes appendRefs, and returns the references that remain. A slice or map may be shared with an older
// copy of the value, so it is replaced if it must change.
func (n *node) setRefs(base unsafe.Pointer, refs []uint64) []uint64 {
	if n.size.Refs == 0 || n.scratch != nil {
		return refs[min(len(refs), int(n.size.Refs)):]
	}
	switch n.kind {
	case schema.KindRef:
		target := (*uint64)(unsafe.Add(base, n.offset))
		if *target = 0; len(refs) > 0 {
			*target, refs = refs[0], refs[1:]
		}
		return refs
	case schema.KindStruct:
		for _, member := range n.members {
			refs = member.setRefs(base, refs)
		}
		return refs
	case schema.KindArray:
		return n.setElementRefs(base, refs)
	}
	var room [32]uint64
	if held := n.appendRefs(room[:0], base); len(held) <= len(refs) && slices.Equal(held, refs[:len(held)]) {
		return refs[len(held):]
	}
	if n.kind == schema.KindMap {
		return n.setMapRefs(base, refs)
	}
	slice := n.value(base)
	fresh := reflect.MakeSlice(n.typ, slice.Len(), slice.Len())
	reflect.Copy(fresh, slice)
	slice.Set(fresh)
	return n.setElementRefs(base, refs)
}

func (n *node) setElementRefs(base unsafe.Pointer, refs []uint64) []uint64 {
	elements, _ := n.elements(base)
	for i := range elements.len {
		refs = n.elem.setRefs(elements.at(i, n.stride), refs)
	}
	return refs
}

func (n *node) setMapRefs(base unsafe.Pointer, refs []uint64) []uint64 {
	s := n.sorted(base)
	fresh := reflect.MakeMapWithSize(n.typ, len(s.order))
	for _, i := range s.order {
		refs = n.elem.setRefs(s.value(i), refs)
		fresh.SetMapIndex(s.keys.Index(i), s.values.Index(i))
	}
	n.value(base).Set(fresh)
	n.release(s)
	return refs
}
