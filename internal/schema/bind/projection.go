package bind

import (
	"fmt"
	"math"
	"reflect"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/quantize"
)

// A Projection moves a value to and from the Layout of one kind of viewer. It is safe for concurrent use.
type Projection struct {
	Layout *schema.Layout
	// TeleportSpeed is the position's teleport option, or 0 without one.
	TeleportSpeed float64
	// Adapted is set if the description is not the struct's own.
	Adapted bool

	description *schema.Type
	root        reflect.Type
	numbers     []number // in lane order, so that the first ones match Layout.Motions
	blobs       []*node
	withRefs    []*node
	initial     node
}

func newProjection(t *schema.Type, v schema.Viewer, root location, values reflect.Type, tables []schema.Table) *Projection {
	p := &Projection{Layout: t.Layout(v), Adapted: root.own != nil, description: t, root: values, initial: node{kind: schema.KindStruct}}
	var discrete []number
	for _, part := range t.Parts(v) {
		at, f := root, t.Struct()
		for _, i := range part.Path {
			at, f = at.member(f, i)
		}
		n := newNode(part.Field, at, tables)
		switch part.Place {
		case schema.InMotion:
			p.numbers = append(p.numbers, *n.number)
			p.TeleportSpeed = max(p.TeleportSpeed, f.Teleport)
		case schema.InDiscrete:
			discrete = append(discrete, *n.number)
		case schema.InBlob:
			p.blobs = append(p.blobs, n)
		case schema.InInitial:
			p.initial.members = append(p.initial.members, n)
		}
		if n.size.Refs > 0 {
			p.withRefs = append(p.withRefs, n)
		}
	}
	p.numbers = append(p.numbers, discrete...)
	for i := 1; i < len(p.numbers); i++ {
		p.numbers[i].lane = p.numbers[i-1].lane + len(p.numbers[i-1].lanes)
	}
	return p
}

// ZeroRow returns a new row to start from: each value as near zero as its range allows, and identity rotations.
func (p *Projection) ZeroRow() []int32 {
	row := make([]int32, len(p.Layout.Lanes))
	for i := range p.numbers {
		n := &p.numbers[i]
		n.reset(row[n.lane:])
	}
	return row
}

// Quantize updates row from the value. A value that is not finite, or not in its table, leaves its lanes alone.
func (p *Projection) Quantize(value unsafe.Pointer, row []int32, f Faults) {
	for numbers := p.numbers; len(numbers) > 0; numbers = numbers[1:] {
		n := &numbers[0]
		at := unsafe.Add(value, n.offset)
		switch n.shortCut {
		case steppedVector:
			last := (n.shape.dims - 1) & 3
			read := func(i int) float32 { return *(*float32)(unsafe.Add(at, n.shape.offsets[i])) }
			if x, y, z, ok := n.scale.LanesWithin(read(0), read(1), read(last)); ok {
				row[n.lane], row[n.lane+1], row[n.lane+last] = x, y, z
				continue
			}
		case steppedAngle:
			if v := float64(*(*float32)(at)); math.Abs(v) <= quantize.MaxUnreducedAngle {
				row[n.lane] = quantize.AngleWithin(v, n.motion.Step, n.motion.Bits)
				continue
			}
		case oneByte:
			if v := int64(*(*uint8)(at)); v >= n.min && v <= n.max {
				row[n.lane] = int32(v)
				continue
			}
		}
		if problem := n.load(value, row[n.lane:]); problem != none {
			report(f, n.field, problem)
		}
	}
}

// AppendBlob appends the i-th blob. Equal values give equal bytes. last is the blob's previous form, or nil; an
// unusable element takes its value from the same index or key there.
func (p *Projection) AppendBlob(dst []byte, i int, value unsafe.Pointer, last []byte, f Faults) []byte {
	n := p.blobs[i]
	packed, wantedLast := n.pack(dst, value, nil, f)
	if !wantedLast || len(last) == 0 {
		return packed
	}
	// Faults are rare, so they pay for a second pass, and sound values never pay for reading last.
	previous := reflect.New(p.root).UnsafePointer()
	if n.unpack(previous, last) == nil {
		packed, _ = n.pack(packed[:len(dst)], value, previous, nil)
	}
	return packed
}

// AppendRefs appends every reference that the viewer receives: by declaration, index and key.
func (p *Projection) AppendRefs(dst []uint64, value unsafe.Pointer) []uint64 {
	for _, n := range p.withRefs {
		dst = n.appendRefs(dst, value)
	}
	return dst
}

// AppendInitial appends the fields that are sent only at spawn.
func (p *Projection) AppendInitial(dst []byte, value unsafe.Pointer) []byte {
	dst, _ = p.initial.pack(dst, value, nil, nil)
	return dst
}

// SetDiscrete writes the values that do not blend. Each lane must be within its bounds.
func (p *Projection) SetDiscrete(value unsafe.Pointer, row []int32) {
	storeAll(p.numbers[len(p.Layout.Motions):], value, row)
}

// SetRow writes every value in the row, motions too. Unlike a pose, it keeps an exact rotation that has drifted
// from unit length as it is, which is what prediction must replay from.
func (p *Projection) SetRow(value unsafe.Pointer, row []int32) { storeAll(p.numbers, value, row) }

func storeAll(numbers []number, value unsafe.Pointer, row []int32) {
	for i := range numbers {
		n := &numbers[i]
		n.store(value, row[n.lane:])
	}
}

// SetPose writes the values that blend. It wraps rounded angles into [-π, π), and writes exact ones as given.
func (p *Projection) SetPose(value unsafe.Pointer, pose []float64) {
	for i := range p.Layout.Motions {
		n := &p.numbers[i]
		n.storeFloats(unsafe.Add(value, n.offset), pose)
		pose = pose[n.shape.dims:]
	}
}

// CopyPose copies the motions that both have from a pose of another projection of the type.
func (p *Projection) CopyPose(dst []float64, from *Projection, src []float64) {
	if from == p {
		copy(dst, src[:p.Layout.PoseLen])
		return
	}
	starts := map[uintptr]int{}
	for i, m := range from.Layout.Motions {
		starts[from.numbers[i].offset] = m.Pose
	}
	for i, m := range p.Layout.Motions {
		if start, ok := starts[p.numbers[i].offset]; ok {
			copy(dst[m.Pose:], src[start:][:m.Dims])
		}
	}
}

// SetBlob writes the i-th blob, into fresh slices and maps. After an error the field is partly written.
func (p *Projection) SetBlob(value unsafe.Pointer, i int, blob []byte) error {
	n := p.blobs[i]
	if err := n.unpack(value, blob); err != nil {
		return fmt.Errorf("malformed %s.%s: %w", p.description.Name, p.description.Fields[n.field].Name, err)
	}
	return nil
}

// SetRefs writes the references, once the blobs that hold them are set. Missing ones become 0. It replaces any slice
// or map that it must change, so a shallow copy of the value stays as it was.
func (p *Projection) SetRefs(value unsafe.Pointer, refs []uint64) {
	for _, n := range p.withRefs {
		refs = n.setRefs(value, refs)
	}
}

// SetInitial undoes AppendInitial.
func (p *Projection) SetInitial(value unsafe.Pointer, packed []byte) error {
	if err := p.initial.unpack(value, packed); err != nil {
		return fmt.Errorf("malformed spawn fields of %s: %w", p.description.Name, err)
	}
	return nil
}
