package interest

import (
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/server/world"
)

// A Reason is what decides whether an observer sees an entity.
type Reason uint8

// The reasons for seeing an entity, and from Destroyed on, those for not seeing it.
const (
	Near Reason = iota
	Shown
	Owned
	Global
	WithParent
	WithChild
	Spectated

	Destroyed
	Hidden
	NotSpectated
	Private
	OtherZone
	RuledOut
	ParentUnseen
	NoViewpoint
	TooFar
	JustLeft
	NotCaptured
)

// Admits reports whether the reason is one for seeing.
func (r Reason) Admits() bool { return r < Destroyed }

// An Explanation is a Reason with the facts behind it.
type Explanation struct {
	Reason Reason
	// Distance and Reach are in the game's units. Reach is world.Everywhere or more if there is no limit.
	Distance, Reach float64
	Zones           []string // the observer's
}

// SlotOf returns the slot of an entity that is in view. It searches, so it is for tools.
func (o *Observer) SlotOf(e *world.Entity) (int, bool) {
	slot := slices.Index(o.Indexes, e.Index)
	return slot, slot >= 0
}

// Explain says why an entity is seen or not, by the tests that Update uses.
func (o *Observer) Explain(w *world.World, e *world.Entity) Explanation {
	return Explanation{
		Reason: o.reason(w, e), Zones: o.zones,
		Distance: math.Sqrt(float64(o.Distance2(w, e))), Reach: float64(o.reach(&w.CullInfo[e.Index])),
	}
}

func (o *Observer) reason(w *world.World, e *world.Entity) Reason {
	visibility, reason := o.decide(e)
	info := &w.CullInfo[e.Index]
	isThis := func(exit recentExit) bool { return exit.id == e.ID }
	switch {
	case !e.Dead && !e.Captured():
		return NotCaptured
	case visibility == Denied:
		return reason
	case e.Parent() != nil && !o.reason(w, e.Parent()).Admits():
		return ParentUnseen
	case !o.sees(w, e, visibility) && len(o.Points) == 0:
		return NoViewpoint
	case !o.sees(w, e, visibility):
		return TooFar
	case !slices.Contains(o.Indexes, e.Index) && slices.ContainsFunc(o.recentExits, isThis):
		return JustLeft
	case visibility == Anywhere:
		return reason
	case e.Parent() != nil:
		return WithParent
	case e.Global():
		return Global
	case o.distance2(info) > o.reach2(info):
		return WithChild
	}
	return Near
}
