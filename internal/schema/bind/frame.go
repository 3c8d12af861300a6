package bind

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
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

// checkFamily holds a type to what parents need. The parent is the first reference, so that any client can find it
// without decoding the containers that hold the others.
func (c *checker) checkFamily(t *schema.Type) error {
	for _, f := range []*schema.Field{c.parent, c.orientation} {
		if f != nil && c.position == nil {
			return inField(f.Name, fmt.Errorf("the %s needs a position; tag one as position", f.Role))
		}
	}
	if c.parent == nil {
		return nil
	}
	for viewer := range schema.Viewer(schema.Viewers) {
		parts := t.Parts(viewer)
		first := slices.IndexFunc(parts, func(p schema.Part) bool { return p.Field.Size().Refs > 0 })
		if parts[first].Field.Role != schema.Parent {
			return inField(c.parent.Name, errors.New("the parent must be the type's first reference; move it up"))
		}
	}
	return nil
}
