package interest

import "github.com/afterimage/afterimage/internal/server/world"

// An Entrant is an entity that has come into view.
type Entrant struct {
	Visible
	distance2 float32
}

// A Departure is an entity that is no longer in view.
type Departure struct {
	Slot      int
	Destroyed bool
	Entity    *world.Entity
}

// A ViewDelta is what changed in an observer's view. It doubles as scratch space, so each goroutine needs its own.
type ViewDelta struct {
	Left []Departure
	// ViewerChanged lists the slots whose Viewer changed.
	ViewerChanged []int
	// Entering is nearest first. Ties go by age, so the order reveals nothing of entities that are hidden.
	Entering []Entrant
	// Full says that the observer was changed, so that anything may have become visible.
	Full bool

	// marks says of each entity whether this update has dealt with it, and in which slot.
	marks []mark
	stamp uint32
	// unmarked is the observer, if its update had no need to mark what is in view.
	unmarked *Observer
	// previewed says that crossed, which holds places in the edge, is ready for the next Update.
	previewed bool
	crossed   []int32
	inside    []int32 // places in its edge of what is in range and not in view
}

type mark struct {
	stamp uint32
	slot  int32
}

const noSlot = -1

func (delta *ViewDelta) begin(w *world.World) {
	delta.Left, delta.ViewerChanged, delta.Entering = delta.Left[:0], delta.ViewerChanged[:0], delta.Entering[:0]
	delta.unmarked, delta.stamp = nil, delta.stamp+1
	if len(delta.marks) < w.Capacity() || delta.stamp == 0 {
		delta.marks, delta.stamp = make([]mark, w.Capacity()*5/4), 1
	}
}

func (delta *ViewDelta) mark(indexes []int32) {
	marks, stamp := delta.marks, delta.stamp
	for slot, index := range indexes {
		marks[index] = mark{stamp, int32(slot)}
	}
}

// SlotOf returns the slot in which the observer that was last updated sees an entity.
func (delta *ViewDelta) SlotOf(e *world.Entity) (int, bool) {
	if delta.unmarked != nil {
		delta.mark(delta.unmarked.Indexes)
		delta.unmarked = nil
	}
	m := delta.marks[e.Index]
	return int(m.slot), m.stamp == delta.stamp && m.slot != noSlot
}
