package interpolate

import (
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
func (v *TypeView) beginChange(e *RenderedEntity) {
	v.Changes = slices.Grow(v.Changes, 1)[:len(v.Changes)+1]
	c := &v.Changes[len(v.Changes)-1]
	if c.Old == nil {
		c.Old = v.Binding.New(2)
		c.New = unsafe.Add(c.Old, v.Binding.Go.Size())
	}
	c.ID = e.ID
	v.Binding.Copy(c.Old, e.Value)
}

func (v *TypeView) endChange(e *RenderedEntity) {
	v.Binding.Copy(v.Changes[len(v.Changes)-1].New, e.Value)
}

func (v *TypeView) clearEvents() {
	for _, c := range v.Changes {
		v.Binding.Zero(c.Old)
		v.Binding.Zero(c.New)
	}
	clear(v.Despawned)
	v.Spawned, v.Moved, v.Despawned, v.Changes = v.Spawned[:0], v.Moved[:0], v.Despawned[:0], v.Changes[:0]
}
