package bind

import (
	"hash/maphash"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
)

// mapEntryCost is about how many bytes could be hashed in the time that a map's entry takes.
const mapEntryCost = 1024

var fingerprintSeed = maphash.MakeSeed()

// A Fingerprint tells whether a value has been written to, with no copy of it. It is of the value's memory, so equal
// values may differ in it.
type Fingerprint struct {
	Sum uint64
	// Cost is the work that it took, in bytes.
	Cost int
}

// Fingerprint covers a struct, and the contents of those of its slices and maps that travel.
func (b *Binding) Fingerprint(value unsafe.Pointer) (f Fingerprint) {
	f.addBytes(value, b.whole.typ.Size())
	if b.whole.shares {
		f.addContents(b.whole, value)
	}
	return f
}

func (f *Fingerprint) addBytes(first unsafe.Pointer, size uintptr) {
	const odd = 0x9e3779b97f4a7c15
	f.Sum, f.Cost = f.Sum*odd+maphash.Bytes(fingerprintSeed, unsafe.Slice((*byte)(first), size)), f.Cost+int(size)
}

func (f *Fingerprint) addContents(n *node, base unsafe.Pointer) {
	switch {
	case !n.shares:
	case n.kind == schema.KindStruct:
		for _, member := range n.members {
			f.addContents(member, base)
		}
	case n.kind == schema.KindMap:
		s := n.sorted(base)
		for _, i := range s.order {
			f.addBytes(s.key(i), n.key.typ.Size())
			f.addBytes(s.value(i), n.stride)
			f.addContents(n.elem, s.value(i))
		}
		f.Cost += len(s.order) * mapEntryCost
		n.release(s)
	default:
		elements, _ := n.elements(base)
		if n.kind != schema.KindArray {
			f.addBytes(elements.first, uintptr(elements.len)*n.typ.Elem().Size())
		}
		for i := 0; n.elem != nil && n.elem.shares && i < elements.len; i++ {
			f.addContents(n.elem, elements.at(i, n.stride))
		}
	}
}
