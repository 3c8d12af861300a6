package interest

import (
	"slices"

	"github.com/afterimage/afterimage/internal/server/world"
)

// Update lets only roots enter by themselves. The caller brings children in and out with their parents, through Admits
// and Evict, because only it knows whether a parent has been given a slot.

// Admits returns how the observer sees a child whose parent is in view, unless the child itself is hidden.
func (o *Observer) Admits(child *world.Entity) (Visible, bool) {
	return Visible{child, o.ViewerOf(child)}, o.visibility(child) != Denied
}

// Evict takes an entity out of its slot, after Update.
func (o *Observer) Evict(delta *ViewDelta, slot int) {
	delta.marks[o.Indexes[slot]].slot = noSlot
	o.Visible[slot], o.Indexes[slot] = Visible{}, world.NoEntity
	o.edge.valid = false
}

// ignoresDistance is true of a child, and of a root that carries what the observer sees from anywhere: a player must
// not lose its own avatar at the far end of a long ship.
func (o *Observer) ignoresDistance(e *world.Entity) bool { return e.Parent() != nil || o.carriesOwn(e) }

func (o *Observer) carriesOwn(e *world.Entity) bool {
	return slices.ContainsFunc(e.Children(), func(child *world.Entity) bool {
		v := o.visibility(child)
		return v == Anywhere || v == InRange && o.carriesOwn(child)
	})
}

// Remoteness ranks entities for a view that cannot hold them all: 0 if the observer owns or is shown any of the entity's
// tree, and otherwise more than its root's squared distance.
func (o *Observer) Remoteness(w *world.World, e *world.Entity) float32 {
	root := e.Root()
	if _, reason := o.decide(root); reason == Owned || reason == Shown || o.carriesOwn(root) {
		return 0
	}
	return 1 + o.Distance2(w, root)
}
