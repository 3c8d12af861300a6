package interpolate

import (
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/client/replica"
)

// SwitchReplica has the stage draw another server's replica from now on. An actor whose entity is there too carries on with
// the same ID and value, and the rest leave in the next Draw.
func (ip *Interpolator) SwitchReplica(r *replica.Replica) {
	frame := ip.cadence.Frame(int64(math.Floor(ip.Time)))
	unclaimed := ip.abandon()
	ip.replica, r.Listener, r.DrawnFrame = r, ip, frame

	var heirs []*RenderedEntity
	for e := range r.Appearances() {
		if e.Left != 0 && e.Left <= frame {
			continue
		}
		if a := unclaimed[e.Identity]; a != nil && a.Type.Index == e.Type.Index {
			delete(unclaimed, e.Identity)
			a.Entity, e.User, a.fieldsClosed = e, a, false
			heirs = append(heirs, a)
		} else {
			ip.Sampled(e, e.Samples[0].Frame)
		}
		if e.Left != 0 {
			ip.Departed(e)
		}
	}
	// Only now do references resolve.
	for _, a := range heirs {
		ip.carryOn(a, &a.Samples[max(a.Search(frame), 0)])
	}
}

// abandon ends every appearance of the present replica, and returns the actors on screen by identity.
func (ip *Interpolator) abandon() map[uint64]*RenderedEntity {
	for _, a := range ip.awake {
		a.gone = a.gone || a.ID == 0
	}
	ip.awake = slices.DeleteFunc(ip.awake, func(a *RenderedEntity) bool { return a.gone })
	onScreen := make(map[uint64]*RenderedEntity, len(ip.byID))
	for _, c := range ip.Views {
		c.leaving = nil
		for _, a := range c.All {
			if a.Born == 0 {
				continue // a predicted spawn, which the next server will confirm or not
			}
			onScreen[a.Identity], a.leaving, a.fieldsClosed = a, false, true
			ip.Remove(a)
		}
	}
	return onScreen
}

// carryOn makes a sample of the actor's new entity follow from what is on screen.
func (ip *Interpolator) carryOn(a *RenderedEntity, s *replica.Sample) {
	l, row := a.Layout(s), a.Row(s)
	a.teleports, a.stale = l.Status(row).Teleports(), true
	a.reliable, a.reliableSince, a.fieldsFrame = l.ReliableLanes(a.reliable[:0], row), s.Frame, 0
	if a.Shown.Frame = s.Frame - 1; a.driven {
		a.Confirmed = 0
	}
	if a.attachable() && !a.driven {
		ip.tieTo(a, s)
	}
}
