package bind

import (
	"bytes"
	"slices"
	"strconv"
	"unsafe"

	"github.com/afterimage/afterimage/bitpack"
	"github.com/afterimage/afterimage/internal/schema"
)

// A Part is a piece of a value that a prediction changes, compares and undoes as a unit.
type Part struct {
	schema.Part
	// Name is the path from the type, as in "Ship.Guns[1].Ammo".
	Name string
	// Number counts from 1 among the parts that any client can receive, and is 0 for the rest.
	Number int

	node       *node // which rounds nothing
	receivedBy [schema.Viewers]bool
}

func newParts(t *schema.Type, root location, tables []schema.Table) (parts []Part) {
	number := 0
	for _, declared := range t.AllParts() {
		part, at, f := Part{Part: declared, Name: t.Name}, root, t.Struct()
		for v := range part.receivedBy {
			part.receivedBy[v] = true
		}
		for _, i := range part.Path {
			at, f = at.member(f, i)
			part.Name += memberName(f, i)
			for v := range schema.Viewer(schema.Viewers) {
				part.receivedBy[v] = part.receivedBy[v] && f.Audience.Includes(v)
			}
		}
		part.Unpredicted = part.Unpredicted || at.unknown // no step can change it
		if slices.Contains(part.receivedBy[:], true) {
			number++
			part.Number = number
		}
		part.node = newNode(f.Exact(), at, tables)
		parts = append(parts, part)
	}
	return parts
}

func memberName(member *schema.Field, index int) string {
	if member.Name == "" {
		return "[" + strconv.Itoa(index) + "]"
	}
	return "." + member.Name
}

// ReceivedBy reports whether a viewer receives the part.
func (p *Part) ReceivedBy(v schema.Viewer) bool { return p.receivedBy[v] }

// Parts returns the type's parts, of every audience.
func (b *Binding) Parts() []Part { return b.parts() }

// A PartValue is a copy of one part of a value. It shares no memory with that.
type PartValue struct {
	*Part
	index  int
	packed []byte
	refs   []uint64
}

// Equal reports whether two are copies of the same part, with the same content.
func (v PartValue) Equal(other PartValue) bool {
	return v.index == other.index && bytes.Equal(v.packed, other.packed) && slices.Equal(v.refs, other.refs)
}

// Values are copies of some parts of a value, in the order of declaration.
type Values []PartValue

// Save returns every part of a value, in the memory of an earlier result or nil.
func (b *Binding) Save(dst Values, value unsafe.Pointer) Values {
	parts := b.Parts()
	dst = slices.Grow(dst[:0], len(parts))[:len(parts)]
	for i := range dst {
		v := &dst[i]
		v.Part, v.index = &parts[i], i
		v.packed, _ = v.node.pack(v.packed[:0], value, nil, nil)
		v.refs = v.node.appendRefs(v.refs[:0], value)
	}
	return dst
}

// WriteTo sets these parts of a value, with fresh slices and maps.
func (vs Values) WriteTo(value unsafe.Pointer) {
	for _, v := range vs {
		_ = v.node.unpack(value, v.packed) // Save packed it
		v.node.setRefs(value, v.refs)
	}
}

// Select returns copies of those that a test accepts.
func (vs Values) Select(accepts func(PartValue) bool) (selected Values) {
	for _, v := range vs {
		if accepts(v) {
			selected = append(selected, PartValue{v.Part, v.index, slices.Clone(v.packed), slices.Clone(v.refs)})
		}
	}
	return selected
}

// Unlike returns copies of those that differ from a result of Save.
func (vs Values) Unlike(all Values) Values {
	return vs.Select(func(v PartValue) bool { return !v.Equal(all[v.index]) })
}

func (vs Values) search(v PartValue) (int, bool) {
	return slices.BinarySearchFunc(vs, v, func(a, b PartValue) int { return a.index - b.index })
}

// Has reports whether one of them is of the same part as v.
func (vs Values) Has(v PartValue) bool {
	_, found := vs.search(v)
	return found
}

// With returns vs with later values added, in place of any for the same parts. It changes neither list.
func (vs Values) With(later Values) Values {
	merged := slices.Clone(vs)
	for _, v := range later {
		if i, found := merged.search(v); found {
			merged[i] = v
		} else {
			merged = slices.Insert(merged, i, v)
		}
	}
	return merged
}

// ClearRefs returns vs with 0 for each reference that gone accepts. It does not change vs.
func (vs Values) ClearRefs(gone func(id uint64) bool) Values {
	vs = slices.Clone(vs)
	for i := range vs {
		vs[i].refs = slices.Clone(vs[i].refs)
		for j, id := range vs[i].refs {
			if gone(id) {
				vs[i].refs[j] = 0
			}
		}
	}
	return vs
}

// Parent returns the reference in the parent field, if that is among them.
func (vs Values) Parent() (id uint64, ok bool) {
	for _, v := range vs {
		if v.Field.Role == schema.Parent {
			return v.refs[0], true
		}
	}
	return 0, false
}

// SetMotions overwrites those motions of a pose that are among some values.
func (p *Projection) SetMotions(pose []float64, values Values) {
	for _, v := range values {
		for i, m := range p.Layout.Motions {
			if v.Place != schema.InMotion || p.numbers[i].offset != v.node.offset {
				continue
			}
			lanes := v.node.number.readLanes(bitpack.NewReader(v.packed))
			v.node.number.motion.Read(lanes[:], pose[m.Pose:])
		}
	}
}
