package bind

import (
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
)

// Neutralize makes an input that of a silent player: every field is zero, or as near as its range allows, unless it
// keeps its value. Slices and maps change in place, so they must be fresh from Unmarshal.
func (b *Binding) Neutralize(value unsafe.Pointer) { b.whole.neutralize(value) }

func (n *node) neutralize(base unsafe.Pointer) {
	switch {
	case n.keepsAll:
	case n.number != nil && n.number.excludesZero():
		var lanes [maxLanes]int32
		n.number.reset(lanes[:])
		n.number.store(base, lanes[:])
	case n.kind == schema.KindStruct:
		for _, member := range n.members {
			member.neutralize(base)
		}
	case n.kind == schema.KindArray, n.kind == schema.KindSlice && n.keepsAny:
		elements, _ := n.elements(base)
		for i := range elements.len {
			n.elem.neutralize(elements.at(i, n.stride))
		}
	case n.kind == schema.KindMap && n.keepsAny:
		s := n.sorted(base)
		for _, i := range s.order {
			n.elem.neutralize(s.value(i))
			n.value(base).SetMapIndex(s.keys.Index(i), s.values.Index(i))
		}
		n.release(s)
	default:
		n.value(base).SetZero()
	}
}

func (n *number) excludesZero() bool {
	if n.op == opFloats {
		return n.scale.Low > 0 || n.scale.High < 0
	}
	return n.clamp(0) != 0
}
