package playback

import (
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/replica"
)

// Succeed has the stage draw another server's replica from now on. An actor whose entity is there too carries on with
// the same ID and value, and the rest leave in the next Draw.
func (st *Stage) Succeed(r *replica.Replica) {
	frame := st.cadence.Frame(int64(math.Floor(st.Time)))
	unclaimed := st.abandon()
	st.replica, r.Listener, r.DrawnFrame = r, st, frame

	var heirs []*Actor
	for e := range r.Appearances() {
		if e.Left != 0 && e.Left <= frame {
			continue
		}
		if a := unclaimed[e.Identity]; a != nil && a.Type.Index == e.Type.Index {
			delete(unclaimed, e.Identity)
			a.Entity, e.User, a.fieldsClosed = e, a, false
			heirs = append(heirs, a)
		} else {
			st.Sampled(e, e.Samples[0].Frame)
		}
		if e.Left != 0 {
			st.Departed(e)
		}
	}
	// Only now do references resolve.
	for _, a := range heirs {
		st.carryOn(a, &a.Samples[max(a.Search(frame), 0)])
	}
}

// abandon ends every appearance of the present replica, and returns the actors on screen by identity.
func (st *Stage) abandon() map[uint64]*Actor {
	for _, a := range st.awake {
		a.gone = a.gone || a.ID == 0
	}
	st.awake = slices.DeleteFunc(st.awake, func(a *Actor) bool { return a.gone })
	onScreen := make(map[uint64]*Actor, len(st.byID))
	for _, c := range st.Casts {
		c.leaving = nil
		for _, a := range c.All {
			if a.Born == 0 {
				continue // a predicted spawn, which the next server will confirm or not
			}
			onScreen[a.Identity], a.leaving, a.fieldsClosed = a, false, true
			st.Dismiss(a)
		}
	}
	return onScreen
}

// carryOn makes a sample of the actor's new entity follow from what is on screen.
func (st *Stage) carryOn(a *Actor, s *replica.Sample) {
	l, row := a.Layout(s), a.Row(s)
	a.teleports, a.stale = l.Status(row).Teleports(), true
	a.reliable, a.reliableSince, a.fieldsFrame = l.ReliableLanes(a.reliable[:0], row), s.Frame, 0
	if a.Shown.Frame = s.Frame - 1; a.driven {
		a.Confirmed = 0
	}
	if a.attachable() && !a.driven {
		st.tieTo(a, s)
	}
}
