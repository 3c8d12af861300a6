package interest

import (
	"github.com/afterimage/afterimage/internal/server/world"
)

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

	// marks says of each entity whether this look has dealt with it, and in which slot.
	marks []mark
	look  uint32
	// unmarked is the observer, if its look had no need to mark what is in view.
	unmarked *Observer
	// peeked says that crossed, which holds places in the edge, is ready for the next Look.
	peeked  bool
	crossed []int32
	inside  []int32 // places in its edge of what is in range and not in view
}

type mark struct {
	look uint32
	slot int32
}

const noSlot = -1

func (g *ViewDelta) begin(w *world.World) {
	g.Left, g.ViewerChanged, g.Entering, g.unmarked = g.Left[:0], g.ViewerChanged[:0], g.Entering[:0], nil
	if g.look++; len(g.marks) < w.Capacity() || g.look == 0 {
		g.marks, g.look = make([]mark, w.Capacity()*5/4), 1
	}
}

func (g *ViewDelta) mark(indexes []int32) {
	marks, look := g.marks, g.look
	for slot, index := range indexes {
		marks[index] = mark{look, int32(slot)}
	}
}

// SlotOf returns the slot in which the observer last looked at sees an entity.
func (g *ViewDelta) SlotOf(e *world.Entity) (int, bool) {
	if g.unmarked != nil {
		g.mark(g.unmarked.Indexes)
		g.unmarked = nil
	}
	m := g.marks[e.Index]
	return int(m.slot), m.look == g.look && m.slot != noSlot
}
