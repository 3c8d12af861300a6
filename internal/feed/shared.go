package feed

import (
	"slices"

	"github.com/afterimage/afterimage/internal/codec"
	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/world"
)

const (
	// maxSharedAge is the oldest basis, in frames, for which records are coded ahead.
	maxSharedAge = 32
	// outlookDepth is for how many frames a survey is kept.
	outlookDepth = 4
)

// shared holds the records that are coded ahead of the packets. A client on a sound link has the same unbroken basis
// for nearly all that moves in its view, and it differs from other clients' only in age. So while an entity is being
// captured, and its history is in the cache, it is coded once for each age that many clients had in the last frame.
type shared struct {
	ages     []int
	records  [maxSharedAge + 1][]sharedRecord // by age and entity Index; empty for other ages
	outlooks [][outlookDepth][]outlook        // by Kind, frame and Rank
}

// A sharedRecord is valid in a frame in which its entity has changed. It has no words if there is none to share.
type sharedRecord struct {
	words       [3]entropy.Word
	count, cost uint32
}

// An outlook is the survey of the unbroken basis that ends at a frame.
type outlook struct {
	id    uint64
	frame int64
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
		if sh.records[age] = sh.records[age][:0]; 3*slots > moving {
			sh.ages = append(sh.ages, age)
			sh.records[age] = slices.Grow(sh.records[age], s.World.Capacity())[:s.World.Capacity()]
		}
	}
	if len(sh.ages) > 0 {
		sh.makeOutlooks(s.World.Kinds)
	}
}

func (sh *shared) makeOutlooks(kinds []*world.Kind) {
	if sh.outlooks == nil {
		sh.outlooks = make([][outlookDepth][]outlook, len(kinds))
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
	if w.World.Markers[e.Index].Changed == 0 || e.Dead {
		return
	}
	w.moving++
	c := &e.Public
	shareable := c.Changed == w.Frame && e.Interval <= 1 && !c.Form.Chatty && c.Form.MotionLanes > 0 &&
		len(c.Form.Blobs) == 0
	for _, age := range w.shared.ages {
		r := &w.shared.records[age][e.Index]
		if r.count = 0; !shareable || !w.recall(e, w.Frame-int64(age)) {
			continue
		}
		w.words = w.appendRecord(w.words[:0], c)
		if len(w.words) <= len(r.words) {
			r.words = [3]entropy.Word(w.words[:3])
			r.count, r.cost = uint32(len(w.words)), uint32(entropy.Cost(w.words))
		}
	}
}

// recall sets the worker's basis to an entity's unbroken one that ends at a frame, surveyed.
func (w *Worker) recall(e *world.Entity, frame int64) bool {
	c, b := &e.Public, &w.basis
	o := &w.shared.outlooks[e.Kind.Index][uint64(frame)%outlookDepth][e.Rank]
	if o.id == e.ID && o.frame == frame {
		if !w.gatherBasis(c, frame, 1, false) {
			return false
		}
		b.Offered, b.Usable = codec.MaxBasis, codec.MaxBasis
	} else {
		if !w.gatherBasis(c, frame, unbroken, false) || b.Usable < b.Offered {
			return false
		}
		w.coder.Survey(&o.Outlook, c.Form.Layout, b)
		o.id, o.frame = e.ID, frame
	}
	b.Outlook = &o.Outlook
	return true
}
