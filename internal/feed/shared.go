package feed

import (
	"math/bits"

	"github.com/afterimage/afterimage/internal/codec"
	"github.com/afterimage/afterimage/internal/history"
	"github.com/afterimage/afterimage/internal/wire"
	"github.com/afterimage/afterimage/internal/world"
)

const (
	// maxSharedAge is the oldest basis, in frames, for which records are coded ahead.
	maxSharedAge = 32
	// outlookDepth is for how many frames a survey is kept.
	outlookDepth = 4
)

// shared holds the records that are coded ahead of the packets. A cohort's basis for an entity differs from other
// cohorts' only in age. So while an entity is being captured, and its history is in the cache, it is coded once for
// each age that many clients had in the last frame.
type shared struct {
	ages     []int
	batches  [maxSharedAge + 1]batch   // by age; empty for other ages
	outlooks [][outlookDepth][]outlook // by Kind, frame and Rank
	usual    []bool                    // by Kind: see codec.HasUsual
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
		moving += w.moving
		for age, slots := range w.demand {
			demand[age] += slots
		}
		w.moving, w.demand = 0, [maxSharedAge + 1]int{}
	}
	sh := &s.shared
	sh.ages = sh.ages[:0]
	for age, slots := range demand {
		// A record coded ahead costs about a third of one coded on demand.
		if sh.batches[age].resize(0); 3*slots > moving {
			sh.ages = append(sh.ages, age)
			sh.batches[age].resize(s.World.Capacity())
		}
	}
	if len(sh.ages) > 0 {
		sh.makeOutlooks(s.World.Kinds)
	}
}

func (sh *shared) makeOutlooks(kinds []*world.Kind) {
	if sh.outlooks == nil {
		sh.outlooks = make([][outlookDepth][]outlook, len(kinds))
		for _, k := range kinds {
			sh.usual = append(sh.usual, codec.HasUsual(k.Public().Layout))
		}
	}
	for _, k := range kinds {
		lanes, count := k.Public().MotionLanes, len(k.All)
		if lanes == 0 || count <= len(sh.outlooks[k.Index][0]) {
			continue
		}
		count += count / 8
		for depth := range outlookDepth {
			list, axes := make([]outlook, count), make([]codec.Axis, count*lanes)
			for i := range list {
				list[i].Axes = axes[i*lanes:][:lanes]
			}
			sh.outlooks[k.Index][depth] = list
		}
	}
}

// CodeAhead follows the capture of an entity.
func (w *Worker) CodeAhead(e *world.Entity) {
	if w.World.Changed[e.Index] == 0 || e.Dead {
		return
	}
	w.moving++
	c := &e.Public
	// An entity whose news keeps a rhythm is left to each feed, which can expect it.
	_, frames := c.Pushes(w.Frame, 3)
	gap := bits.TrailingZeros64(frames>>1) + 1
	rhythmic := gap > 1 && gap <= wire.MaxBeat && frames>>(2*gap)&1 != 0
	shareable := c.Changed == w.Frame && !rhythmic && e.Interval <= 1 &&
		!c.Form.Chatty && c.Form.MotionLanes > 0 && len(c.Form.Blobs) == 0
	for _, age := range w.shared.ages {
		if w.words = w.words[:0]; shareable {
			w.codeAhead(e, w.Frame-int64(age), gap > 1)
		}
		w.shared.batches[age].put(e.Index, w.words, gap > 1)
	}
}

// codeAhead leaves in w.words an entity's record for the cohorts at a frame, if it has the history.
func (w *Worker) codeAhead(e *world.Entity, frame int64, afterGap bool) {
	c, b := &e.Public, &w.basis
	if afterGap {
		if newest, frames := c.Pushes(frame, codec.MaxBasis); w.gatherBasis(c, newest, frames, true) {
			w.words = w.appendRecord(w.words, c)
		}
		return
	}
	o := &w.shared.outlooks[e.Kind.Index][uint64(frame)%outlookDepth][e.Rank]
	if o.id != e.ID || o.frame != frame {
		newest, frames := c.Pushes(frame, codec.MaxBasis)
		if !w.gatherBasis(c, newest, frames, false) {
			return
		}
		w.coder.Survey(&o.Outlook, c.Form.Layout, b)
		o.id, o.frame, o.newest = e.ID, frame, newest
	}
	if base := c.At(frame); base != history.Lost && w.shared.usual[e.Kind.Index] {
		ticks := w.Cadence.Tick(w.Frame) - w.Cadence.Tick(o.newest)
		if word, ok := codec.Usual(c.Form.Layout, c.Row(c.Newest()), c.Row(base), &o.Outlook, ticks); ok {
			w.words = append(w.words, word)
			return
		}
	}
	if w.gatherBasis(c, o.newest, 1, false) {
		b.Outlook = &o.Outlook
		w.words = w.appendRecord(w.words, c)
	}
}
