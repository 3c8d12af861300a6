package world

import (
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
)

// An ID that must hold on other servers cannot contain an Index. It is a count, below a prefix that no other World of
// the same game has had.
const (
	countBits = 40
	// MaxPrefix is the last prefix.
	MaxPrefix = 1<<(64-countBits) - 1
)

// BecomeRegion makes a World that has had no entities one part of a larger whole.
func (w *World) BecomeRegion(prefix uint64) {
	w.byID, w.serial = map[uint64]*Entity{}, prefix<<countBits
}

// IsRegion reports whether entities may come from elsewhere, and come back after they have gone.
func (w *World) IsRegion() bool { return w.byID != nil }

// NewID returns an ID that nothing else in the whole world has.
func (w *World) NewID() uint64 {
	w.serial++
	return w.serial
}

// Admit is Spawn for an entity that has an ID already.
func (w *World) Admit(k *Kind, value unsafe.Pointer, id uint64) *Entity {
	return w.spawn(k, value, w.takeIndex(), id)
}

// SetMirrored says whether an entity is a copy of another region's. The game's loops skip those, as they do sleepers.
func (w *World) SetMirrored(e *Entity, mirrored bool) {
	if mirrored && !e.Mirrored {
		e.Kind.Mirrored++
	} else if !mirrored && e.Mirrored {
		e.Kind.Mirrored--
	}
	w.Wake(e)
	e.Mirrored, e.Asleep = mirrored, mirrored
}

// Withdraw is Destroy for an entity that lives on elsewhere.
func (w *World) Withdraw(e *Entity) {
	e.Elsewhere = true
	w.Destroy(e)
}

// ParentOf is Entity.Parent between frames, when only the game's own fields are up to date.
func (w *World) ParentOf(e *Entity) *Entity { return w.named(e) }

// RootOf is Entity.Root in the same way.
func (w *World) RootOf(e *Entity) *Entity {
	for range schema.MaxAncestors {
		parent := w.named(e)
		if parent == nil {
			break
		}
		e = parent
	}
	return e
}
