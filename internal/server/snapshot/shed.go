package snapshot

import (
	"math/bits"

	"github.com/afterimage/afterimage/internal/server/overload"
	"github.com/afterimage/afterimage/internal/server/world"
)

// This file carries out an overloaded server's plan. A full frame is as ever, a partial one leaves out what is far, and
// a skipped one has no packets. Tiers stagger their turns, which gives each slot a basis of its own and costs more than
// it saves. Full frames are the same for all clients, so far slots keep one basis and share their records, and only the
// few near ones need their own.

const (
	// An entity is near within this share of the distance from which it is seen, times its priority.
	nearShare = 1.0 / 6
	// From this priority on, it is near wherever it is.
	highPriority = 2
)

// deferChanges follows gatherChanges. It takes the changes of far slots out of the stale set until the next full frame.
func (s *Sender) deferChanges(w *Worker) {
	for n := range s.groups {
		g, p := &s.groups[n], &w.plans[n]
		var held uint64
		switch w.Shed.Frame {
		case overload.Skipped:
			held = ^g.waiting
		case overload.Partial: // one that the last full frame had no room for goes as soon as there is some
			held = g.far &^ (g.special | g.predicted | g.waiting | g.forced)
		case overload.Full:
			g.far = s.findFar(w, n)
		}
		changes := g.stale | g.deferred
		p.shed, p.wasDeferred = held, g.deferred
		g.deferred, g.stale = changes&held, changes&^held
	}
	s.deferring = w.Shed.Level > 0
}

// findFar returns the slots of the n-th group that are too distant for their priority.
func (s *Sender) findFar(w *Worker, n int) (far uint64) {
	if n*64 >= len(s.Indexes) {
		return 0
	}
	indexes, infos := s.Indexes[n*64:min(n*64+64, len(s.Indexes))], w.World.CullInfo
	s.Distances2(w.World, n*64, s.groups[n].known&^s.groups[n].leaving, &w.distances2)
	radius, unbounded, hasRelevance := s.Radius, s.halfImportanceAt()/halfAtShare, len(s.relevance) > 0
	for i, index := range indexes {
		info := &infos[index]
		priority, reach := info.Priority, info.Reach+info.ObserverShare*radius
		if reach >= world.Everywhere {
			reach = unbounded
		}
		if hasRelevance {
			priority *= s.relevanceOf(n*64 + i)
		}
		near := nearShare * reach * priority
		far |= oneIf(w.distances2[i&63] > near*near) & oneIf(priority < highPriority) << (i & 63)
	}
	return far & s.groups[n].known &^ s.groups[n].leaving
}

// missedTurns returns the slots of the n-th group whose turn fell between this frame and the one a period before.
func missedTurns(frame int64, n int, interval int64, period int) (set uint64) {
	for back := int64(1); back < min(int64(period), interval); back++ {
		set |= turns(frame+interval-back, n, interval)
	}
	return set
}

// Records returns how many entities the client was sent in a frame, which must be the latest.
func (s *Sender) Records(frame int64) (count int) {
	for n := 0; frame == s.lastFrame && n < len(s.groups); n++ {
		count += bits.OnesCount64(s.groups[n].sentLast)
	}
	return count
}
