package snapshot

import (
	"math/bits"
	"slices"

	"github.com/afterimage/afterimage/internal/server/overload"
)

// A deltaKey is all that a Delta depends on.
type deltaKey struct {
	gaps uint64
	// rest holds, from the top: the age of the basis, whether the record is on course, and the subject.
	rest uint64
}

func keyOf(of subject, b basis, onCourse uint64) deltaKey {
	return deltaKey{b.gaps, (uint64(b.age)<<1|onCourse)<<subjectBits | uint64(of)}
}

func (k deltaKey) subject() subject { return subject(k.rest % (1 << subjectBits)) }
func (k deltaKey) onCourse() uint64 { return k.rest >> subjectBits & 1 }
func (k deltaKey) basis() basis     { return basis{int64(k.rest >> (subjectBits + 1)), k.gaps} }
func (k deltaKey) hash() uint64     { return k.rest + bits.RotateLeft64(k.gaps*golden, 32) }

type cacheEntry struct {
	key deltaKey
	record
}

// A deltaCache holds the Deltas that a worker has made on demand in this frame, for other clients with the same basis.
type deltaCache struct {
	table[cacheEntry]
	inUse bool
	// The rest is about full frames, since few clients have the same near entities.
	worthUsing     bool
	requests, hits int // in the latest
	// untried counts those since it was last used, and triedWith is how many requests there were then.
	untried, triedWith int
}

// beginFrame starts a frame. A miss costs about a third of making the record, so a cache with few hits is used only now
// and then, to see whether that has changed, and after a surge, as when many clients have the same new entities.
func (c *deltaCache) beginFrame(full bool) {
	const tryEvery, surge = 16, 4
	c.inUse = false
	if !full {
		return
	}
	c.untried++
	if c.worthUsing {
		c.untried, c.triedWith = 1, c.requests
	}
	c.worthUsing = 3*c.hits > c.requests || c.untried >= tryEvery || c.requests > surge*c.triedWith
	c.inUse, c.requests, c.hits = c.worthUsing, 0, 0
}

// A request is for a slot's Delta.
type request struct {
	key  deltaKey
	slot int
}

func (w *Worker) openCache(slots int) {
	const maxWords = 1 << 24
	if len(w.intervals) > maxWords+len(w.shared.intervals) {
		w.cache.frame = 0
	}
	if w.cache.frame != w.Frame {
		w.cache.beginFrame(w.Shed.Frame == overload.Full)
	}
	if w.cache.open(w.Frame, slots) {
		w.intervals = slices.Grow(append(w.intervals[:0], w.shared.intervals...), spareIntervals)
	}
}

// lookUp gives some of the n-th group their Deltas, or adds them to the misses.
func (s *Sender) lookUp(w *Worker, n int, set uint64) {
	g, p := &s.groups[n], &w.plans[n]
	subjects, records := (*[64]subject)(s.subjects[n*64:]), (*[64]record)(w.records[n*64:])
	// The record of a slot that was resting is the same whether or not it is on course.
	mayHaveMoved := g.streaming | -oneIf(s.acked.Newest != s.basisFrame)
	usual, mayShare := w.basisAt(s.acked), set&(p.changed|p.wasDeferred)&g.gapless&^(g.special|g.raised|p.onCourse&mayHaveMoved)
	cost, missed := w.shared.take(w, usual.age, subjects, records, mayShare)
	p.shared, p.sharedCost, set = mayShare&^missed, cost, set&^mayShare|missed
	if set == 0 {
		return
	}

	w.misses = slices.Grow(w.misses, 64)
	requests, count := (*[64]request)(w.misses[len(w.misses):cap(w.misses)]), 0
	for i := range members(0, set) {
		b, of := usual, subjects[i]
		if g.raised>>i&1 != 0 {
			b = w.basisAt(s.basisOf(n*64 + i))
		} else if g.sharesAcked>>i&1 == 0 {
			acked := &s.slots[n*64+i].acked
			b = basis{w.Frame - acked.Newest, acked.Gaps}
		}
		r := &requests[count&63]
		r.key, r.slot = keyOf(of, b, p.onCourse>>i&1), n*64+i
		count++
	}
	c := &w.cache
	c.requests += count * int(oneIf(w.Shed.Frame == overload.Full))
	if c.inUse {
		missed := findAll(c.entries, requests[:count], w.records)
		c.hits, count = c.hits+count-missed, missed
	}
	w.misses = w.misses[:len(w.misses)+count]
}

// findAll moves the requests that it misses to the front, and leaves wrong records in their slots. It has no branches, so
// its loads overlap.
func findAll(entries []cacheEntry, requests []request, records []record) (missed int) {
	for i := range requests {
		r := &requests[i]
		entry := &entries[place(r.key.hash(), len(entries))]
		differs := entry.key.gaps ^ r.key.gaps | (entry.key.rest ^ r.key.rest)
		records[r.slot], requests[missed] = entry.record, *r
		missed += int(oneIf(differs != 0))
	}
	return missed
}
