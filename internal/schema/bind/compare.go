package bind

import (
	"bytes"
	"cmp"
	"fmt"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

// A Mismatch is a field in which a prediction was wrong, with both values as text.
type Mismatch struct{ Field, Predicted, Actual string }

// Compare finds where a predicted value is wrong within the part, or returns nil. A float is right if it is off by less
// than its threshold, which defaults to its step.
func (p *Part) Compare(predicted, actual unsafe.Pointer) *Mismatch {
	return p.node.mismatch(p.Field, predicted, actual).within(p.Name)
}

func (m *Mismatch) within(name string) *Mismatch {
	if m != nil {
		m.Field = name + m.Field
	}
	return m
}

func (n *node) mismatch(f *schema.Field, a, b unsafe.Pointer) *Mismatch {
	if n.scratch != nil {
		return nil
	}
	switch {
	case f.IsFloat() && n.number.floatsAgree(f, a, b), n.number != nil && !f.IsFloat() && n.number.lanesAgree(a, b):
		return nil
	case n.kind == schema.KindStruct:
		for i, member := range n.members {
			if m := member.mismatch(&f.Fields[i], a, b); m != nil {
				return m.within("." + f.Fields[i].Name)
			}
		}
		return nil
	case n.kind == schema.KindMap:
		return n.compareEntries(f, a, b)
	case n.elem != nil:
		return n.compareElements(f, a, b)
	case n.kind == schema.KindRef && n.value(a).Uint() == n.value(b).Uint():
		return nil
	case n.kind == schema.KindString || n.kind == schema.KindBytes:
		x, _ := n.pack(nil, a, nil, nil)
		y, _ := n.pack(nil, b, nil, nil)
		if bytes.Equal(x, y) {
			return nil
		}
		return compareText(x[n.lengthBits/8:], y[n.lengthBits/8:], n.kind == schema.KindBytes)
	}
	return &Mismatch{"", fmt.Sprint(n.value(a)), fmt.Sprint(n.value(b))}
}

func compareText(a, b []byte, areBytes bool) *Mismatch {
	for i := range min(len(a), len(b)) {
		if areBytes && a[i] != b[i] {
			return &Mismatch{fmt.Sprintf("[%d]", i), fmt.Sprint(a[i]), fmt.Sprint(b[i])}
		}
	}
	if areBytes {
		return lengthMismatch(len(a), len(b))
	}
	return &Mismatch{"", fmt.Sprintf("%.48q", a), fmt.Sprintf("%.48q", b)}
}

func lengthMismatch(a, b int) *Mismatch {
	return &Mismatch{"", fmt.Sprint("length ", a), fmt.Sprint("length ", b)}
}

func (n *node) compareElements(f *schema.Field, a, b unsafe.Pointer) *Mismatch {
	x, _ := n.elements(a)
	y, _ := n.elements(b)
	if x.len != y.len {
		return lengthMismatch(x.len, y.len)
	}
	for i := range x.len {
		if m := n.elem.mismatch(f.Elem, x.at(i, n.stride), y.at(i, n.stride)); m != nil {
			return m.within(memberName(f.Elem, i))
		}
	}
	return nil
}

func (n *node) compareEntries(f *schema.Field, a, b unsafe.Pointer) *Mismatch {
	x := n.sorted(a)
	defer n.release(x)
	if length := n.value(b).Len(); len(x.order) != length {
		return lengthMismatch(len(x.order), length)
	}
	for _, i := range x.order {
		m := &Mismatch{"", "present", "absent"}
		if other := n.lookUp(b, x.keys.Index(i)); other != nil {
			m = n.elem.mismatch(f.Elem, x.value(i), other)
		}
		if m != nil {
			return m.within(fmt.Sprintf("[%.32s]", fmt.Sprint(x.keys.Index(i))))
		}
	}
	return nil
}

func (n *number) lanesAgree(a, b unsafe.Pointer) bool {
	var x, y [maxLanes]int32
	n.load(a, x[:])
	n.load(b, y[:])
	return x == y
}

func (n *number) floatsAgree(declared *schema.Field, a, b unsafe.Pointer) bool {
	var x, y [4]float64
	for i := range n.shape.dims {
		x[i], y[i] = n.shape.read(unsafe.Add(a, n.offset), i), n.shape.read(unsafe.Add(b, n.offset), i)
	}
	if x == y {
		return true
	}
	m := declared.Motion()
	if m.Shape == schema.Rotation {
		m.Step *= 4 // a step in each component turns it by about this angle
	}
	return pose.Apart(m.Shape, x, y) < cmp.Or(declared.Threshold, m.Step)
}
