package interest

import (
	"slices"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server/world"
)

// RuleResults hold one rule's answers for one group of observers: a bit for each entity Index.
type RuleResults []uint64

// Allows reports whether the group may see an entity.
func (v RuleResults) Allows(index int32) bool {
	return int(index/64) < len(v) && v[index/64]>>(index%64)&1 != 0
}

// Set records an answer, and reports whether it is a change.
func (v *RuleResults) Set(index int32, allowed bool) bool {
	if v.Allows(index) == allowed {
		return false
	}
	*v = append(*v, make([]uint64, max(int(index/64)+1-len(*v), 0))...)
	(*v)[index/64] ^= 1 << (index % 64)
	return true
}

// A Visibility is how far an observer may see an entity.
type Visibility uint8

// The visibilities.
const (
	Denied Visibility = iota
	InRange
	Anywhere
)

func (o *Observer) visibility(e *world.Entity) Visibility {
	v, _ := o.decide(e)
	return v
}

// decide combines everything but distance. The first line that applies decides.
func (o *Observer) decide(e *world.Entity) (Visibility, Reason) {
	switch shown, overridden := o.overrides[e.ID]; {
	case e.Dead:
		return Denied, Destroyed
	case overridden && !shown:
		return Denied, Hidden
	case overridden:
		return Anywhere, Shown
	case e.Access.Owner == o.ID:
		return Anywhere, Owned
	case o.spectating != nil && o.spectating.seen.Allows(e.Index):
		return Anywhere, Spectated
	case o.spectating != nil && !o.carriesOwn(e):
		return Denied, NotSpectated
	case e.Access.Private:
		return Denied, Private
	case len(e.Access.Zones) > 0 && !intersect(e.Access.Zones, o.zones):
		return Denied, OtherZone
	}
	for _, rule := range e.Kind.Rules {
		if !o.ruleResults[rule].Allows(e.Index) {
			return Denied, RuledOut
		}
	}
	return InRange, Near
}

// ViewerOf returns the observer's relation to an entity.
func (o *Observer) ViewerOf(e *world.Entity) (v schema.Viewer) {
	switch {
	case e.Access.Owner == o.ID:
		return schema.Owner
	case o.spectating != nil:
		v = o.spectating.viewerOf(e)
	case e.Kind.HasTeam && e.Access.Team != "" && hasZone(o.zones, e.Access.Team):
		v = schema.Teammate
	}
	if len(o.predicted) > 0 && o.predicted[e.ID] {
		return v.Predicting()
	}
	return v
}

func hasZone(sorted []string, zone string) bool {
	_, found := slices.BinarySearch(sorted, zone)
	return found
}

// intersect reports whether two sorted lists have a zone in common.
func intersect(few, many []string) bool {
	if len(few) > len(many) {
		few, many = many, few
	}
	return slices.ContainsFunc(few, func(zone string) bool { return hasZone(many, zone) })
}

// SetZones replaces the observer's zones. Like an entity's, they must be sorted.
func (o *Observer) SetZones(zones []string) {
	if !slices.Equal(o.zones, zones) {
		o.zones, o.changed = slices.Clone(zones), true
	}
}

// Override shows or hides one entity, whatever else applies.
func (o *Observer) Override(id uint64, shown bool) {
	if was, overridden := o.overrides[id]; overridden && was == shown {
		return
	}
	if o.overrides == nil {
		o.overrides = map[uint64]bool{}
	}
	o.overrides[id], o.changed = shown, true
}

// ClearOverride undoes Override.
func (o *Observer) ClearOverride(id uint64) {
	if _, overridden := o.overrides[id]; overridden {
		delete(o.overrides, id)
		o.changed = true
	}
}

// Zones returns the observer's zones, which the caller must not change.
func (o *Observer) Zones() []string { return o.zones }

// Overrides returns what Override was told, which the caller must not change.
func (o *Observer) Overrides() map[uint64]bool { return o.overrides }

// SetRule makes the observer follow one group's results for a rule. It must have some for every rule of every Kind.
func (o *Observer) SetRule(rule int, v *RuleResults) {
	o.ruleResults = append(o.ruleResults, make([]*RuleResults, max(rule+1-len(o.ruleResults), 0))...)
	o.ruleResults[rule], o.changed = v, true
}

// Own notes that the observer has become an entity's owner.
func (o *Observer) Own(w *world.World, id uint64) {
	o.changed = true
	if o.listed[id] {
		return
	}
	if o.listed == nil {
		o.listed = map[uint64]bool{}
	}
	// Pruning only when full, and then leaving as much room again, keeps many spawns linear.
	if len(o.owned) == cap(o.owned) {
		kept := o.Owned(w)
		o.owned = slices.Grow(kept, len(kept))
	}
	o.owned, o.listed[id] = append(o.owned, id), true
}

// Owned returns the observer's entities, oldest claim first, in a slice that the next call or Own may change.
func (o *Observer) Owned(w *world.World) []uint64 {
	o.owned = slices.DeleteFunc(o.owned, func(id uint64) bool {
		e := w.Find(id)
		lost := e == nil || e.Access.Owner != o.ID
		if lost {
			delete(o.listed, id)
		}
		return lost
	})
	return o.owned
}

// Invalidate has the next Update consider everything afresh.
func (o *Observer) Invalidate() { o.changed = true }

// Waiting reports whether an entity within the radius is being kept out by hysteresis.
func (o *Observer) Waiting() bool {
	return slices.ContainsFunc(o.recentExits, func(exit recentExit) bool { return exit.inside > 0 })
}
