package bind

import (
	"reflect"
	"unicode/utf8"
	"unsafe"

	"github.com/afterimage/afterimage/bitpack"
	"github.com/afterimage/afterimage/internal/schema"
)

// A packer writes values in the form that schema.Size describes.
type packer struct {
	out    bitpack.Writer
	faults Faults
	// wantedLast is set when a value was unusable, and no last good one was at hand.
	wantedLast bool
}

// pack appends the value at base to dst. last, if not nil, is a like value to take replacements from.
func (n *node) pack(dst []byte, base, last unsafe.Pointer, f Faults) (packed []byte, wantedLast bool) {
	p := packer{faults: f}
	p.out.Reset(dst)
	p.value(n, base, last)
	packed, _ = p.out.Finish() // everything was clamped or cut to fit
	return packed, p.wantedLast
}

func (p *packer) value(n *node, base, last unsafe.Pointer) {
	if n.scratch != nil {
		base, last = n.scratch.zero, nil
	}
	if n.number != nil {
		p.number(n.number, base, last)
		return
	}
	p.align(n.size.Variable)
	switch n.kind {
	case schema.KindStruct:
		for _, member := range n.members {
			p.value(member, base, last)
		}
	case schema.KindString:
		text := *(*string)(unsafe.Add(base, n.offset))
		p.out.String(text[:runeBoundary(text, p.fit(n, len(text)))], n.limit)
	case schema.KindBytes:
		data := *(*[]byte)(unsafe.Add(base, n.offset))
		p.out.Bytes(data[:p.fit(n, len(data))], n.limit)
	case schema.KindArray, schema.KindSlice:
		p.list(n, base, last)
	case schema.KindMap:
		p.entries(n, base, last)
	}
	p.align(n.size.Variable)
}

func (p *packer) align(variable bool) {
	if variable {
		p.out.Align()
	}
}

func (p *packer) fit(n *node, length int) int {
	if length > n.limit {
		report(p.faults, n.field, tooLong)
	}
	return min(length, n.limit)
}

// runeBoundary moves a cut at end back to the start of the rune that it would split.
func runeBoundary(text string, end int) int {
	for at := end; end < len(text) && at >= 0 && at > end-utf8.UTFMax; at-- {
		if utf8.RuneStart(text[at]) {
			return at
		}
	}
	return end
}

func (p *packer) number(n *number, base, last unsafe.Pointer) {
	var lanes [maxLanes]int32
	problem := n.load(base, lanes[:])
	if problem != clamped || !n.unknown { // such a zero is no fault of the game's
		report(p.faults, n.field, problem)
	}
	if problem >= notFinite {
		n.reset(lanes[:])
		if last != nil {
			n.load(last, lanes[:])
		} else {
			p.wantedLast = true
		}
	}
	for i, lane := range n.lanes {
		p.out.Bits(uint64(uint32(lanes[i]-lane.Min)), lane.Bits())
	}
}

func (p *packer) list(n *node, base, last unsafe.Pointer) {
	elements, cut := n.elements(base)
	if cut {
		report(p.faults, n.field, tooLong)
	}
	if n.kind == schema.KindSlice {
		p.out.Bits(uint64(elements.len), n.lengthBits)
	}
	if n.elem.number != nil && p.smallInts(n.elem.number, elements) {
		return
	}
	lastElements, _ := n.elements(last)
	for i := range elements.len {
		var lastElement unsafe.Pointer
		if i < lastElements.len {
			lastElement = lastElements.at(i, n.stride)
		}
		p.value(n.elem, elements.at(i, n.stride), lastElement)
	}
}

func (p *packer) entries(n *node, base, last unsafe.Pointer) {
	s := n.sorted(base)
	report(p.faults, n.field, s.problem)
	p.out.Bits(uint64(len(s.order)), n.lengthBits)
	for _, i := range s.order {
		p.value(n.key, s.key(i), nil)
		p.value(n.elem, s.value(i), n.lookUp(last, s.keys.Index(i)))
		p.align(n.key.size.Variable)
	}
	n.release(s)
}

// lookUp returns a copy of the map's value for key, or nil if it has none or base is nil.
func (n *node) lookUp(base unsafe.Pointer, key reflect.Value) unsafe.Pointer {
	if base == nil {
		return nil
	}
	found := n.value(base).MapIndex(key)
	if !found.IsValid() {
		return nil
	}
	held := reflect.New(n.elem.typ)
	held.Elem().Set(found)
	return held.UnsafePointer()
}
