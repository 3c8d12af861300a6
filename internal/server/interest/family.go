package interest

import (
	"slices"

	"github.com/afterimage/afterimage/internal/server/world"
)

// Look lets only roots enter by themselves. The caller brings children in and out with their parents, through Admits
// and Evict, because only it knows whether a parent has been given a slot.

// Admits returns the Sight of a child whose parent is in view, unless the child itself is hidden.
func (o *Observer) Admits(child *world.Entity) (Visible, bool) {
	return Visible{child, o.ViewerOf(child)}, o.clearance(child) != Denied
}

// Evict takes an entity out of its slot, after Look.
func (o *Observer) Evict(g *ViewDelta, slot int) {
	g.marks[o.Indexes[slot]].slot = noSlot
	o.Visible[slot], o.Indexes[slot] = Visible{}, world.NoEntity
	o.edge.valid = false
}

// ignoresDistance is true of a child, and of a root that carries what the observer sees from anywhere: a player must
// not lose its own avatar at the far end of a long ship.
func (o *Observer) ignoresDistance(e *world.Entity) bool { return e.Parent() != nil || o.carriesOwn(e) }

func (o *Observer) carriesOwn(e *world.Entity) bool {
	return slices.ContainsFunc(e.Children(), func(child *world.Entity) bool {
		c := o.clearance(child)
		return c == Anywhere || c == InRange && o.carriesOwn(child)
	})
}
