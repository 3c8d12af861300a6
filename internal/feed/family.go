package feed

import (
	"math"

	"github.com/afterimage/afterimage/internal/world"
)

// followFamilies keeps a child in view exactly while its parent is, unless it is hidden itself. So a record never
// names an unseen parent, and a parent reference of none always means that the position is in the world.
func (f *Feed) followFamilies(w *Worker) {
	g := &w.glance
	for _, d := range g.Left {
		f.tendTree(w, d.Entity)
	}
	for _, entrant := range g.Entering {
		f.tendTree(w, entrant.Entity)
	}
	for slot := 0; g.Afresh && slot < len(f.Sights); slot++ {
		if e := f.Sights[slot].Entity; e != nil {
			f.tendTree(w, e)
		}
	}
	for _, root := range w.World.Stirred {
		f.tendTree(w, root)
	}
}

// tendTree passes over an entity that is not a root: whatever befell it has stirred its root, or was seen afresh.
func (f *Feed) tendTree(w *Worker, e *world.Entity) {
	if e.Parent() == nil {
		f.tendChildren(w, e)
	}
}

func (f *Feed) tendChildren(w *Worker, parent *world.Entity) {
	_, parentSeen := w.glance.SlotOf(parent)
	for _, child := range parent.Children() {
		if slot, seen := w.glance.SlotOf(child); seen && !parentSeen {
			f.Evict(&w.glance, slot)
			f.depart(w, slot, false)
		} else if !seen && parentSeen {
			if sight, ok := f.Admits(child); ok {
				f.enter(w, sight)
			}
		}
		f.tendChildren(w, child)
	}
}

// urgencyInFamily ranks a child behind a parent that has not been sent, since the client could not show it.
func (f *Feed) urgencyInFamily(w *Worker, i int) float64 {
	urgency := f.urgency(w, i)
	if e := f.Sights[i].Entity; e != nil && e.Parent() != nil {
		if above, _ := w.glance.SlotOf(e.Parent()); f.slots[above].sent == 0 && !f.isKnown(above) {
			return min(urgency, math.Nextafter(f.urgencyInFamily(w, above), math.Inf(-1)))
		}
	}
	return urgency
}
