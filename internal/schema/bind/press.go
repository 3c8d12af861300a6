package bind

import (
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
)

// Presses are where a struct's `press` fields lie.
type Presses []uintptr

func pressesOf(f *schema.Field, n *node) (found Presses) {
	if f.Press {
		return Presses{n.offset}
	}
	for i, member := range n.members {
		found = append(found, pressesOf(&f.Fields[i], member)...)
	}
	return found
}

// Any reports whether a value has a press.
func (p Presses) Any(value unsafe.Pointer) bool {
	for _, offset := range p {
		if *(*bool)(unsafe.Add(value, offset)) {
			return true
		}
	}
	return false
}

// Clear releases a value's presses.
func (p Presses) Clear(value unsafe.Pointer) {
	for _, offset := range p {
		*(*bool)(unsafe.Add(value, offset)) = false
	}
}

// Add gives a value the presses of another.
func (p Presses) Add(to, from unsafe.Pointer) {
	for _, offset := range p {
		if *(*bool)(unsafe.Add(from, offset)) {
			*(*bool)(unsafe.Add(to, offset)) = true
		}
	}
}
