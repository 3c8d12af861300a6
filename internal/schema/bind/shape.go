package bind

import (
	"reflect"
	"strings"
)

// A shape says where the components of a float, a vector or a quaternion lie in memory, in the order x, y, z, w.
type shape struct {
	dims, precision int
	offsets         [4]uintptr
}

func isFloat(t reflect.Type) bool { return t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64 }

// shapeOf recognises floats and the usual ways to write a vector or a quaternion, whichever package they come from.
func shapeOf(t reflect.Type) (s shape, ok bool) {
	switch {
	case isFloat(t):
		return shape{dims: 1, precision: t.Bits()}, true
	case t.Kind() == reflect.Array && isFloat(t.Elem()) && t.Len() >= 2 && t.Len() <= 4:
		size := t.Elem().Size()
		return shape{t.Len(), t.Elem().Bits(), [4]uintptr{0, size, 2 * size, 3 * size}}, true
	case t.Kind() == reflect.Struct && t.NumField() >= 2 && t.NumField() <= 4:
		return structShape(t)
	}
	return s, false
}

// structShape recognises X, Y[, Z[, W]] in any order, with V [3]float standing for the first three beside a W.
// A tag on any member makes it an ordinary struct.
func structShape(t reflect.Type) (s shape, ok bool) {
	seen := 0
	for member := range t.Fields() {
		axis, count, component := strings.Index("XYZW", member.Name), 1, member.Type
		if member.Name == "V" && t.NumField() == 2 && component.Kind() == reflect.Array && component.Len() == 3 {
			axis, count, component = 0, 3, component.Elem()
		}
		if axis < 0 || len(member.Name) != 1 || !isFloat(component) || member.Tag.Get("net") != "" {
			return s, false
		}
		if s.dims > 0 && s.precision != component.Bits() {
			return s, false
		}
		for i := range count {
			s.offsets[axis+i] = member.Offset + uintptr(i)*component.Size()
			seen |= 1 << (axis + i)
		}
		s.dims, s.precision = s.dims+count, component.Bits()
	}
	return s, seen == 1<<s.dims-1
}

// fits reports whether t is meant as one value. An array could as well be a list, so it needs a name or a tag.
func (s shape) fits(t reflect.Type, options tag) bool {
	switch {
	case t.Kind() != reflect.Array || options.has("vector"):
		return true
	case s.dims == 4 || options.has("angle"):
		return false
	}
	return t.Name() != "" || options.has("position", "velocity")
}
