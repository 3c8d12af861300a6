package world

import "github.com/afterimage/afterimage/internal/schema/bind"

// A step's loop over all entities gives out pointers to dormant ones, which are not captured. So that a write through one
// still reaches clients, each dormant entity of such a type has a fingerprint, which is taken again after a tick that
// exposed it. Types that no such loop visits cost nothing.

const (
	// A value of up to smallCost is checked in the tick that exposes it. Larger ones take turns, for largeCostPerTick.
	smallCost        = 256
	largeCostPerTick = 1 << 20
)

// An exposure is what is kept of a dormant entity of a type that has been exposed.
type exposure struct {
	bind.Fingerprint
	// waiting is the ID of the entity, while it is in exposures.waiting.
	waiting uint64
}

type exposures struct {
	byIndex []exposure
	// waiting holds, from next on, the IDs of the large ones still to check.
	waiting []uint64
	next    int
}

// Expose returns a Kind's Ordered, for a loop that lets the game write to them. Call Kind.Exposed after it.
func (w *World) Expose(k *Kind) []*Entity {
	if !k.everExposed {
		k.everExposed = true
		for _, e := range k.All {
			w.noteDormant(e)
		}
	}
	return k.Ordered()
}

// Exposed notes the last ID that such a loop has reached.
func (k *Kind) Exposed(last uint64) { k.exposedUpTo = max(k.exposedUpTo, last) }

func (w *World) noteDormant(e *Entity) {
	if !e.Kind.everExposed || !e.Dormant || e.Mirrored {
		return
	}
	e.Kind.everFingerprinted = true
	x := &w.exposures
	if missing := w.Capacity() - len(x.byIndex); missing > 0 {
		x.byIndex = append(x.byIndex, make([]exposure, missing)...)
	}
	x.byIndex[e.Index].Fingerprint = e.Kind.Binding.Fingerprint(e.Value)
}

// FindExposedWrites follows a step. It has the dormant entities that were written to captured again, and leaves them asleep.
func (w *World) FindExposedWrites() {
	x := &w.exposures
	for _, k := range w.Kinds {
		if k.exposedUpTo == 0 || !k.everFingerprinted {
			continue
		}
		for _, e := range k.Ordered() {
			if e.ID > k.exposedUpTo {
				break
			}
			if !e.Dormant || e.Dead || e.Mirrored {
				continue
			}
			if was := &x.byIndex[e.Index]; was.Cost <= smallCost {
				w.touchIfWritten(e)
			} else if was.waiting != e.ID {
				was.waiting, x.waiting = e.ID, append(x.waiting, e.ID)
			}
		}
		k.exposedUpTo = 0
	}
	w.checkWaiting()
}

func (w *World) checkWaiting() {
	x := &w.exposures
	for cost := 0; cost < largeCostPerTick && x.next < len(x.waiting); x.next++ {
		e := w.Find(x.waiting[x.next])
		if e == nil || int(e.Index) >= len(x.byIndex) { // it may have been in another region meanwhile
			continue
		}
		if x.byIndex[e.Index].waiting = 0; e.Dormant && !e.Mirrored {
			cost += w.touchIfWritten(e)
		}
	}
	if 2*x.next >= len(x.waiting) {
		x.waiting, x.next = append(x.waiting[:0], x.waiting[x.next:]...), 0
	}
}

func (w *World) touchIfWritten(e *Entity) (cost int) {
	now := e.Kind.Binding.Fingerprint(e.Value)
	if now.Sum != w.exposures.byIndex[e.Index].Sum {
		w.Touch(e)
	}
	return now.Cost
}
