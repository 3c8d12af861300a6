package feed

import (
	"math/bits"
	"slices"

	"github.com/afterimage/afterimage/internal/codec"
	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/history"
	"github.com/afterimage/afterimage/internal/wide"
	"github.com/afterimage/afterimage/internal/wire"
	"github.com/afterimage/afterimage/internal/world"
)

const (
	// maxSharedAge is the oldest basis, in frames, for which records are coded ahead.
	maxSharedAge = 32
	// maxOutlookDepth is for how many frames a survey is kept, if the ages differ by as much.
	maxOutlookDepth = 4
)

// shared holds the records that are coded ahead of the packets. A cohort's basis for an entity differs from other
// cohorts' only in age. So while an entity is being captured, and its history is in the cache, it is coded once for
// each age that many clients had in the last frame.
type shared struct {
	ages   []int
	squads bool // see hasSquads
	// records goes by entity Index and then by age, so that neighbours share cache lines whatever their round trips.
	records []sharedRecord
	kinds   []outlooks // by Kind
	shop
}

func (sh *shared) recordsOf(index int32) []sharedRecord {
	return sh.records[int(index)*len(sh.ages):][:len(sh.ages)]
}

// outlooks holds the surveys of one Kind that has no squads, by Rank and frame.
type outlooks struct {
	all   []outlook
	axes  []codec.Axis // of all
	depth int          // a power of two
}

func (o *outlooks) at(rank int32, frame int64) *outlook {
	return &o.all[int(rank)*o.depth+int(frame)&(o.depth-1)]
}

// An outlook is the survey of a cohort's basis that ends at a frame.
type outlook struct {
	id            uint64
	frame, newest int64 // the basis has no sample after newest
	codec.Outlook
}

// Plan starts a frame, before its capture, by choosing the ages that are worth coding ahead.
func (s *Source) Plan(workers []*Worker) {
	var moving int
	var demand [maxSharedAge + 1]int
	for _, w := range workers {
		for _, index := range w.settled {
			clear(s.shared.recordsOf(index))
		}
		w.settled = w.settled[:0]
		moving += w.moving
		for age, slots := range w.demand {
			demand[age] += slots
		}
		w.moving, w.demand = 0, [maxSharedAge + 1]int{}
	}
	sh := &s.shared
	sh.squads = wide.Supported && s.Cadence.TickRate%s.Cadence.SendRate == 0
	sh.open(workers, s.Frame, s.World.Capacity())
	had := len(sh.ages)
	sh.ages = sh.ages[:0]
	for age, slots := range demand {
		// A record coded ahead costs about a third of one coded on demand.
		if 3*slots > moving {
			sh.ages = append(sh.ages, age)
		}
	}
	if len(sh.ages) != had {
		sh.records = sh.records[:0]
	}
	sh.records = append(sh.records, make([]sharedRecord, s.World.Capacity()*len(sh.ages)-len(sh.records))...)
	if len(sh.ages) > 0 {
		s.makeOutlooks()
	}
}

func (s *Source) makeOutlooks() {
	sh, kinds := &s.shared, s.World.Kinds
	sh.kinds = slices.Grow(sh.kinds, len(kinds)-len(sh.kinds))[:len(kinds)]
	depth := min(1<<bits.Len(uint(sh.ages[len(sh.ages)-1]-sh.ages[0])), maxOutlookDepth)
	for _, k := range kinds {
		o, lanes := &sh.kinds[k.Index], k.Public().MotionLanes
		if lanes == 0 || s.hasSquads(k.Public()) || depth <= o.depth && len(k.All)*o.depth <= len(o.all) {
			continue
		}
		o.depth = max(o.depth, depth)
		o.all = make([]outlook, (len(k.All)+len(k.All)/8)*o.depth)
		o.axes = make([]codec.Axis, len(o.all)*lanes)
		for i := range o.all {
			o.all[i].Axes = o.axes[i*lanes:][:lanes]
		}
	}
}

// CodeAhead follows the capture of an entity. Its records may not be there until FinishAhead.
func (w *Worker) CodeAhead(e *world.Entity) {
	records, c := w.shared.recordsOf(e.Index), &e.Public
	if w.World.Changed[e.Index] == 0 || e.Dead {
		for i := range records {
			records[i].label = 0
		}
		return
	}
	if w.moving++; e.Dormant {
		w.settled = append(w.settled, e.Index)
	}
	w.fillOrders(e)
	afterGap, rhythmic := false, false
	if c.UnderWay() < 2 {
		_, frames := c.Pushes(w.Frame, 3)
		gap := bits.TrailingZeros64(frames>>1) + 1
		afterGap, rhythmic = gap > 1, gap > 1 && gap <= wire.MaxBeat && frames>>(2*gap)&1 != 0
	}
	// An entity whose news keeps a rhythm is left to each feed, which can expect it.
	shareable := c.Changed == w.Frame && !rhythmic && e.Interval <= 1 &&
		!c.Form.Chatty && c.Form.MotionLanes > 0 && len(c.Form.Blobs) == 0
	for i, age := range w.shared.ages {
		if !shareable {
			records[i].set(nil, false)
		} else if !w.hasSquads(c.Form) || !w.enlistForAge(c, age, &records[i]) {
			records[i].set(w.codeAhead(e, w.Frame-int64(age), afterGap), afterGap)
		}
	}
}

// codeAhead returns an entity's record for the cohorts at a frame, if it has the history.
func (w *Worker) codeAhead(e *world.Entity, frame int64, afterGap bool) []entropy.Word {
	c, b := &e.Public, &w.basis
	if w.words = w.words[:0]; afterGap || w.hasSquads(c.Form) {
		newest, frames := c.Pushes(frame, codec.MaxBasis)
		return w.codeAgainst(c, wire.Acked{Newest: newest, Frames: frames}, afterGap)
	}
	kind := &w.shared.kinds[e.Kind.Index]
	o := kind.at(e.Rank, frame)
	if o.id != e.ID || o.frame != frame {
		newest, frames := c.Pushes(frame, codec.MaxBasis)
		if !w.gatherBasis(c, newest, frames, false) {
			return nil
		}
		w.coder.Survey(&o.Outlook, c.Form.Layout, b)
		o.id, o.frame, o.newest = e.ID, frame, newest
	}
	if base := c.At(frame); base != history.Lost && c.Form.Usual {
		ticks := w.Cadence.Tick(w.Frame) - w.Cadence.Tick(o.newest)
		if word, ok := codec.Usual(c.Form.Layout, c.Row(c.Newest()), c.Row(base), &o.Outlook, ticks); ok {
			w.words = append(w.words, word)
			return w.words
		}
	}
	if w.gatherBasis(c, o.newest, 1, false) {
		b.Outlook = &o.Outlook
		w.words = w.appendRecord(w.words, c)
	}
	return w.words
}

// codeAgainst returns a record in scratch space, or none if the history has lost the basis.
func (w *Worker) codeAgainst(c *world.Copy, basis wire.Acked, onCourse bool) []entropy.Word {
	if w.words = w.words[:0]; w.gatherBasis(c, basis.Newest, basis.Frames, onCourse) {
		w.words = w.appendRecord(w.words, c)
	}
	return w.words
}
