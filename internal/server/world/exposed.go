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
	waiting bool // its Index is in exposures.waiting
}

type exposures struct {
	byIndex []exposure
	// waiting holds, from next on, the Index of each large one still to check.
	waiting   []int32
	next      int
	checkedIn int64 // a tick
}

// Expose returns a Kind's Ordered, for a loop that lets the game write to them. Call Kind.Exposed for each dormant one.
func (w *World) Expose(k *Kind) []*Entity {
	if !k.everExposed {
		k.everExposed = true
		for _, e := range k.All {
			w.noteDormant(e)
		}
	}
	return k.Ordered()
}

// Exposed notes an ID that such a loop has reached.
func (k *Kind) Exposed(id uint64) { k.exposedUpTo = max(k.exposedUpTo, id) }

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
// Only a tick's first call counts: a region makes it before it sends its mirrors, which would miss what a second found.
func (w *World) FindExposedWrites(tick int64) {
	x := &w.exposures
	if x.checkedIn == tick {
		return
	}
	x.checkedIn = tick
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
			} else if !was.waiting {
				was.waiting, x.waiting = true, append(x.waiting, e.Index)
			}
		}
		k.exposedUpTo = 0
	}
	w.checkWaiting()
}

func (w *World) checkWaiting() {
	x := &w.exposures
	for cost := 0; cost < largeCostPerTick && x.next < len(x.waiting); x.next++ {
		index := x.waiting[x.next]
		x.byIndex[index].waiting = false
		if e := w.At(index); e.Dormant && !e.Dead && !e.Mirrored && e.Kind.everExposed { // it may be another by now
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
