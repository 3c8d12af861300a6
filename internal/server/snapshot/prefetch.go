package snapshot

import (
	"math/bits"

	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/server/overload"
	"github.com/afterimage/afterimage/internal/server/world"
)

// PrefetchFirst asks for what the Sender points to, and PrefetchSecond for what that points to. They are for the Senders
// that a worker will come to next, which no other goroutine may be using.
func (s *Sender) PrefetchFirst(w *Worker) {
	l := &w.Prefetch
	l.Add(prefetch.Elements(s.groups))
	l.Add(prefetch.Elements(s.packets.Pending()))
	l.Add(prefetch.Elements(s.Points))
}

// PrefetchSecond follows PrefetchFirst, a Send later.
func (s *Sender) PrefetchSecond(w *Worker) {
	l := &w.Prefetch
	s.Prefetch(l)
	l.Add(prefetch.Elements(s.subjects))
	l.Add(prefetch.Elements(s.free[max(len(s.free)-1, 0):]))
	if w.Shed.Frame == overload.Skipped {
		return
	}
	l.Add(prefetch.Elements(s.streams.Out))
	l.Add(prefetch.Of(s.packets.Basis()))
	for _, p := range s.packets.Pending() {
		l.Add(prefetch.Of(p))
	}
	for n := range s.groups {
		g := &s.groups[n]
		busy := g.stale | g.waiting | (g.sentLast|g.streaming)&^(g.sharesAcked&g.running)
		if w.Shed.Frame == overload.Partial {
			busy = (busy | g.periodic) &^ (g.far & g.sharesAcked)
		} else {
			busy |= g.deferred
		}
		if bits.OnesCount64(busy) > 24 {
			l.Add(prefetch.Elements(s.slots[n*64 : min(n*64+64, len(s.slots))]))
			busy = 0
		}
		for slot := range members(n, busy) {
			l.AddShort(prefetch.Of(&s.slots[slot]))
		}
		for slot := range members(n, g.sentLast&^g.known|g.leaving) {
			l.AddShort(prefetch.Of(&s.details[slot]))
		}
	}
}

// prefetchCrossings asks for the entities that are about to enter or leave, and for their slots.
func (s *Sender) prefetchCrossings(w *Worker) {
	l := &w.Prefetch
	for n := range s.groups {
		g := &s.groups[n]
		for slot := range members(n, g.sentLast&^(g.known|g.leaving)) {
			l.Add(prefetch.Of(w.World.At(s.subjects[slot].index())))
		}
	}
	s.Preview(w.Index, &w.delta, func(e *world.Entity, slot int) {
		prefetch.Value(e)
		if slot < 0 && len(s.free) > 0 {
			slot = int(s.free[len(s.free)-1])
		}
		if slot >= 0 {
			l.AddShort(prefetch.Of(&s.slots[slot]))
			l.AddShort(prefetch.Of(&s.details[slot]))
			l.AddShort(prefetch.Of(&s.Visible[slot]))
		}
	})
	l.Begin()
}

// prefetchEntities asks for where the histories of some misses are.
func (w *Worker) prefetchEntities(misses []request) {
	for i := range misses {
		w.Prefetch.AddShort(prefetch.Start(w.World.At(misses[i].key.subject().index()), 1))
	}
	w.Prefetch.Begin()
}

// prefetchArrivals asks for what the Whole records of slots that are not known will need.
func (s *Sender) prefetchArrivals(w *Worker) {
	for n := range s.groups {
		g := &s.groups[n]
		for slot := range members(n, (g.sentLast|g.forced)&^(g.known|g.leaving)) {
			e := w.World.At(s.subjects[slot].index())
			w.Prefetch.AddShort(prefetch.Of((*byte)(e.Value)))
			e.Public.Prefetch(&w.Prefetch, 0)
		}
		for slot := range members(n, (w.plans[n].changed^g.running)&^(g.waiting|g.deferred|w.plans[n].wasDeferred)&(g.gapless|g.running)) { // starts and stops
			w.Prefetch.AddShort(prefetch.Of(&s.slots[slot]))
		}
	}
	w.Prefetch.Fetch()
}
