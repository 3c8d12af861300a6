package world

import (
	"crypto/sha256"
	"encoding/binary"
)

// An ID that is valid on other servers cannot contain an Index. It is a count, below a prefix that no other World of
// the same game has had.
const (
	countBits = 40
	// MaxPrefix is the last prefix.
	MaxPrefix = 1<<(64-countBits) - 1
)

// BecomeRegion makes a World that has had no entities one part of a larger whole.
func (w *World) BecomeRegion(prefix uint64) {
	w.byID, w.remainsByID, w.serial = map[uint64]*Entity{}, map[uint64]*Entity{}, prefix<<countBits
	for _, k := range w.Kinds {
		sum := sha256.Sum256([]byte(k.Type.Name))
		k.SingleID = max(binary.BigEndian.Uint64(sum[:])>>(64-countBits), 1)
	}
}

// IsSingle reports whether an ID in a region is a Kind's SingleID. Those have the prefix 0.
func IsSingle(id uint64) bool { return id != 0 && id>>countBits == 0 }

// IsRegion reports whether entities may come from elsewhere, and come back after they have gone.
func (w *World) IsRegion() bool { return w.byID != nil }

// NewID returns an ID that nothing else in the whole world has.
func (w *World) NewID() uint64 {
	w.serial++
	return w.serial
}

// SetMirrored says whether an entity is a copy of another region's. The game's loops skip those, as if asleep.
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
	w.Discard(e)
}
