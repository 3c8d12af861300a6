package world

import (
	"slices"
	"unsafe"
)

// MaxSerial is the last serial number that an ID can hold.
const MaxSerial = 1<<(64-IndexBits) - 1

// Serial returns the last serial number that was given out. It is 0 in a World that has never had an entity.
func (w *World) Serial() uint64 { return w.serial }

// Sibling orders the children of one parent by the age of their links.
func (e *Entity) Sibling() int32 {
	if e.Parent() == nil {
		return 0
	}
	return int32(e.node.rank)
}

// Restore adds an entity of an earlier run to a new World, at the Index in its ID. Follow the last with EndRestore.
func (w *World) Restore(k *Kind, value unsafe.Pointer, id uint64) *Entity {
	index := int32(id % MaxEntities)
	for w.used <= index {
		w.At(w.newIndex()).Dead = true
	}
	return w.add(k, value, id, index)
}

// EndRestore attaches entities to their parents, in the order given. New IDs will come after serial.
func (w *World) EndRestore(serial uint64, children []*Entity) {
	w.serial = serial
	for index := int32(NoEntity + 1); index < w.used; index++ {
		if w.At(index).Dead {
			w.free = append(w.free, index)
		}
	}
	slices.Reverse(w.free) // the lowest is taken first
	for _, e := range children {
		w.syncParent(e)
	}
}
