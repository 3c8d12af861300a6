package interpolate

import (
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/client/replica"
)

// SwitchReplica draws another server's replica from here on. An entity that is there too carries on with the same ID
// and value, and the rest leave in the next Draw. If the move is seamless, that server sends the changes of reliable
// fields from where the last one stopped.
func (ip *Interpolator) SwitchReplica(r *replica.Replica, seamless bool) {
	frame := ip.cadence.Frame(int64(math.Floor(ip.Time)))
	unmatched := ip.endAppearances()
	ip.replica, ip.former, r.Listener, r.DrawnFrame = r, nil, ip, frame

	var kept []*RenderedEntity
	for src := range r.Appearances() {
		if src.Left != 0 && src.Left <= frame {
			continue
		}
		if e := unmatched[src.Identity]; e != nil && e.Type.Index == src.Type.Index {
			delete(unmatched, src.Identity)
			e.Entity, src.User, src.ShownAs, e.fieldsClosed = src, e, e.ID, false
			kept = append(kept, e)
		} else {
			ip.Sampled(src, src.Samples[0].Frame)
		}
		if src.Left != 0 {
			ip.Departed(src)
		}
	}
	// References resolve only once every entity has been matched.
	for _, e := range kept {
		ip.continueFrom(e, &e.Samples[max(e.Search(frame), 0)], seamless)
	}
}

// endAppearances ends every appearance of the present replica, and returns the entities on screen by identity.
func (ip *Interpolator) endAppearances() map[uint64]*RenderedEntity {
	for _, e := range ip.awake {
		e.gone = e.gone || e.ID == 0
	}
	ip.awake = slices.DeleteFunc(ip.awake, func(e *RenderedEntity) bool { return e.gone })
	onScreen := make(map[uint64]*RenderedEntity, len(ip.byID))
	for _, v := range ip.Views {
		v.leaving = nil
		for _, e := range slices.Concat(v.All, v.Hidden) {
			if e.Born == 0 {
				continue // a predicted spawn, which the next server will confirm or not
			}
			onScreen[e.Identity], e.leaving, e.fieldsClosed = e, false, true
			ip.Remove(e)
		}
	}
	return onScreen
}

// continueFrom makes a sample of the new server follow from what is on screen.
func (ip *Interpolator) continueFrom(e *RenderedEntity, s *replica.Sample, seamless bool) {
	e.teleports, e.stale = e.Teleports(s), true
	if e.reliableSince, e.fieldsFrame = 0, 0; !seamless || !e.sameAudience(s.Viewer.Audience()) {
		e.reliable, e.reliableSince = e.Layout(s).ReliableLanes(e.reliable[:0], e.Row(s)), s.Frame
	}
	e.Shown.Frame = s.Frame - 1
	if e.controlled {
		e.Confirmed = 0
	} else if e.attachable() {
		ip.attach(e, s)
	}
}
