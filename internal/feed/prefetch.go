package feed

import (
	"math/bits"
	"slices"

	"github.com/afterimage/afterimage/internal/codec"
	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/world"
)

// PrefetchStages is how many pointers deep a feed is fetched ahead of its Send.
const PrefetchStages = 5

// Expect names the feed that this worker will send PrefetchStages feeds after its next, or nil. It must be called
// once before each Send, and no other goroutine may touch that feed meanwhile.
func (w *Worker) Expect(f *Feed) {
	w.upcoming.newest++
	next := w.upcoming.at(0)
	next.feed, next.count = f, 0 // it misses a stage if the caller leaves out a Send
}

// upcoming is a ring of the feeds that are being fetched.
type upcoming struct {
	ring   [8]expected
	newest uint
}

type expected struct {
	feed *Feed
	// busy[:count] are the first of the slots that its Send will probably look at. More would not stay in the cache.
	busy  [fewPicks]uint16
	count int
}

func (u *upcoming) at(stage uint) *expected { return &u.ring[(u.newest-stage)%uint(len(u.ring))] }

func (e *expected) listBusy() {
	for n := range e.feed.groups {
		g := &e.feed.groups[n]
		for slot := range members(n, g.recent|g.care|(g.strayed[0]|g.strayed[1])&^g.cohort) {
			if e.count == len(e.busy) {
				return
			}
			e.busy[e.count] = uint16(slot)
			e.count++
		}
	}
}

// Prepare stands in for a Send, while the first feeds are on their way.
func (w *Worker) Prepare() {
	w.lookAhead()
	w.Later.Continue(1)
}

// lookAhead takes each of the upcoming feeds one pointer further.
func (w *Worker) lookAhead() {
	l := &w.Later
	if f := w.upcoming.at(0).feed; f != nil {
		l.Add(prefetch.Of(f))
	}
	if f := w.upcoming.at(1).feed; f != nil {
		l.Add(prefetch.Elements(f.groups))
		l.Add(prefetch.Elements(f.sender.Pending()))
	}
	if e := w.upcoming.at(2); e.feed != nil {
		f := e.feed
		e.listBusy()
		f.Prefetch(l)
		for _, p := range f.sender.Pending() {
			l.Add(prefetch.Of(p))
		}
		l.Add(prefetch.Of(f.sender.Basis()))
		for _, slot := range e.busy[:e.count] {
			l.AddShort(prefetch.Of(&f.slots[slot]))
		}
	}
	if e := w.upcoming.at(3); e.feed != nil {
		f := e.feed
		l.Add(prefetch.Elements(f.ordered(w)))
		l.Add(prefetch.Elements(f.free[max(len(f.free)-1, 0):]))
		for _, slot := range e.busy[:e.count] {
			s, entity := &f.slots[slot], w.World.At(f.Indexes[slot])
			if s.copy == nil || s.acked.Newest == 0 {
				l.AddShort(prefetch.Of(&f.details[slot]))
			}
			if s.copy != nil && s.acked.Newest == 0 {
				l.AddShort(prefetch.Of(&f.Sights[slot]))
				l.Add(prefetch.Of(entity))
			} else if s.copy != nil {
				l.AddShort(prefetch.Start(entity, 1))
				l.Add(s.copy.Hot())
			}
		}
	}
	if e := w.upcoming.at(4); e.feed != nil {
		f := e.feed
		l.Add(prefetch.Elements(f.streams.Out))
		for _, slot := range e.busy[:e.count] {
			if s := &f.slots[slot]; s.acked.Newest == 0 && s.copy != nil && s.copy.Changed == w.Frame {
				s.copy.Prefetch(l, 0)
			}
		}
		for _, o := range f.ordered(w) {
			l.AddShort(prefetch.Of(&w.shared.wares[o.place].record))
		}
	}
	l.Begin()
}

// peek asks for the entities that are about to enter or leave, and for their slots.
func (f *Feed) peek(w *Worker) {
	l := &w.Later
	f.Peek(w.Index, &w.glance, func(e *world.Entity, slot int) {
		if prefetch.Value(e); slot < 0 && len(f.free) > 0 {
			slot = int(f.free[len(f.free)-1])
		}
		if slot >= 0 {
			l.AddShort(prefetch.Of(&f.slots[slot]))
			l.AddShort(prefetch.Of(&f.details[slot]))
			l.AddShort(prefetch.Of(&f.Sights[slot]))
		}
	})
}

// prefetchUnshared asks for what considering some of the n-th group will need, unless lookAhead has had room for it.
func (f *Feed) prefetchUnshared(w *Worker, n int, set uint64) {
	if f.cohort.wanted && bits.OnesCount64(set) < fewPicks/4 {
		return
	}
	for slot := range members(n, set) {
		e := w.World.At(f.Indexes[slot])
		w.Soon.AddShort(prefetch.Of(&f.slots[slot]))
		w.Soon.AddShort(prefetch.Start(e, 1))
		w.Soon.Add(e.HotPublic())
		w.Soon.Add(w.cache.of(f.Indexes[slot]))
	}
	w.Soon.Fetch()
}

func (f *Feed) prefetchShared(w *Worker) {
	if place := slices.Index(w.shared.ages, int(w.Frame-f.cohort.frame)); place >= 0 && f.cohort.wanted {
		prefetch.Each(w.shared.records[place:], len(w.shared.ages), f.Indexes)
	}
}

// Prefetch lists in Later what capturing an entity and coding it ahead will need.
func (w *Worker) Prefetch(e *world.Entity) {
	l, ages := &w.Later, w.shared.ages
	l.AddShort(prefetch.Of((*byte)(e.Value)))
	if w.World.Changed[e.Index] == 0 || len(ages) == 0 {
		e.Public.Prefetch(l, 0)
		return
	}
	l.Add(prefetch.Elements(w.shared.waresOf(e.Index)))
	e.Public.Prefetch(l, ages[len(ages)-1]+codec.MaxBasis-2)
	if o := &w.shared.kinds[e.Kind.Index]; int(e.Rank)*o.depth < len(o.all) {
		first, lanes := int(e.Rank)*o.depth, e.Kind.Public().MotionLanes
		l.Add(prefetch.Elements(o.all[first:][:o.depth]))
		l.Add(prefetch.Elements(o.axes[first*lanes:][:o.depth*lanes]))
	}
}
