package bind

import (
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema/pose"
)

// Transform reads a value's position and orientation.
func (p *Projection) Transform(value unsafe.Pointer) pose.Transform {
	return pose.ReadTransform(p.Layout, func(motion int) (components [4]float64) {
		n := &p.numbers[motion]
		for i := range n.shape.dims {
			components[i] = n.shape.read(unsafe.Add(value, n.offset), i)
		}
		return components
	})
}

// SetTransform undoes Frame, for a type with a position.
func (p *Projection) SetTransform(value unsafe.Pointer, f pose.Transform) {
	f.Write(p.Layout, func(motion int, components [4]float64) {
		n := &p.numbers[motion]
		n.storeFloats(unsafe.Add(value, n.offset), components[:])
	})
}

// Parent returns a value's parent field. The Layout must be Attachable.
func (p *Projection) Parent(value unsafe.Pointer) *uint64 {
	return (*uint64)(unsafe.Add(value, p.withRefs[0].offset))
}
