package interpolate

import (
	"math"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema/bind"
)

// A TypeView is the entities of one type that are on screen, and what the last Draw did to them.
type TypeView struct {
	Binding *bind.Binding

	// All is in order of appearance.
	All                       []*RenderedEntity
	Spawned, Moved, Despawned []*RenderedEntity
	// Hidden are those that a prediction has destroyed, which are in none of the lists above.
	Hidden []*RenderedEntity
	// Version counts the times that an entity has come or gone.
	Version int64
	// Changes keeps its values beyond its length, for reuse.
	Changes []Change

	departures
}

// A Change is an entity's value just before and just after an update to fields that do not blend.
type Change struct {
	ID       uint64
	Old, New unsafe.Pointer
}

// beginChange and endChange bracket such an update.
func (v *TypeView) beginChange(src *RenderedEntity) {
	v.Changes = slices.Grow(v.Changes, 1)[:len(v.Changes)+1]
	c := &v.Changes[len(v.Changes)-1]
	if c.Old == nil {
		c.Old = v.Binding.New(2)
		c.New = unsafe.Add(c.Old, v.Binding.Go.Size())
	}
	c.ID = src.ID
	v.Binding.Copy(c.Old, src.Value)
}

func (v *TypeView) endChange(src *RenderedEntity) {
	v.Binding.Copy(v.Changes[len(v.Changes)-1].New, src.Value)
}

// dropChanges keeps the values of what it drops, for reuse.
func (v *TypeView) dropChanges(unwanted func(Change) bool) {
	kept := 0
	for i, c := range v.Changes {
		if unwanted(c) {
			v.Binding.Zero(c.Old)
			v.Binding.Zero(c.New)
			continue
		}
		v.Changes[i], v.Changes[kept] = v.Changes[kept], c
		kept++
	}
	v.Changes = v.Changes[:kept]
}

func (v *TypeView) clearEvents() {
	for _, c := range v.Changes {
		v.Binding.Zero(c.Old)
		v.Binding.Zero(c.New)
	}
	clear(v.Despawned)
	v.Spawned, v.Moved, v.Despawned, v.Changes = v.Spawned[:0], v.Moved[:0], v.Despawned[:0], v.Changes[:0]
}

// departures are the entities that have left the view but are still on screen, until the render time reaches their
// departure or their last reliable fields arrive. One that comes back is a new RenderedEntity, and nothing tells which
// old one it was. So that the two are never on screen together, it waits for all that left before it was born.
type departures struct {
	leaving []*RenderedEntity
	oldest  int64 // the earliest Left among them
}

func (d *departures) noteDeparture(e *RenderedEntity) {
	if e.Left == 0 || e.Destroyed {
		return
	}
	if len(d.leaving) == 0 || e.Left < d.oldest {
		d.oldest = e.Left
	}
	if !e.leaving {
		e.leaving, d.leaving = true, append(d.leaving, e)
	}
}

func (d *departures) dropGone() {
	d.oldest = math.MaxInt64
	d.leaving = slices.DeleteFunc(d.leaving, func(e *RenderedEntity) bool {
		if !e.gone {
			d.oldest = min(d.oldest, e.Left)
		}
		return e.gone
	})
}

// mustWait reports whether an entity that is not on screen may be the return of one that still is.
func (e *RenderedEntity) mustWait() bool {
	return e.ID == 0 && len(e.view.leaving) > 0 && e.view.oldest < e.Born
}
