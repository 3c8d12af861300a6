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

	Destroyed
	Hidden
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

// Explain says what Look makes of an entity, by the tests that Look itself uses.
func (o *Observer) Explain(w *world.World, e *world.Entity) Explanation {
	return Explanation{
		Reason: o.reason(w, e), Zones: o.zones,
		Distance: math.Sqrt(float64(o.Distance2(w, e))), Reach: float64(o.reach(&w.Markers[e.Index])),
	}
}

func (o *Observer) reason(w *world.World, e *world.Entity) Reason {
	clearance, reason := o.ruling(e)
	m := &w.Markers[e.Index]
	switch {
	case !e.Dead && !e.Captured():
		return NotCaptured
	case clearance == Denied:
		return reason
	case e.Parent() != nil && !o.reason(w, e.Parent()).Admits():
		return ParentUnseen
	case !o.sees(w, e, clearance) && len(o.Points) == 0:
		return NoViewpoint
	case !o.sees(w, e, clearance):
		return TooFar
	case o.keepsOut(e):
		return JustLeft
	case clearance == Anywhere:
		return reason
	case e.Parent() != nil:
		return WithParent
	case e.Global():
		return Global
	case o.distance2(m) > o.reach2(m):
		return WithChild
	}
	return Near
}

func (o *Observer) keepsOut(e *world.Entity) bool {
	_, inView := o.SlotOf(e)
	return !inView && slices.ContainsFunc(o.shunned, func(s shunned) bool { return s.id == e.ID })
}
