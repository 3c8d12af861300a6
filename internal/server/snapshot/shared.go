package snapshot

import (
	"math/bits"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/codec"
	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/history"
	"github.com/afterimage/afterimage/internal/server/world"
)

// maxSharedAge is the oldest basis, in frames, for which records are made ahead.
const maxSharedAge = 63

// shared holds the Deltas that are made before any client asks. Between two losses a client's basis is unbroken, and
// differs from another's only in age. So while an entity is captured, and its history is in the cache, it is encoded
// once for each age that many had in the last frame.
type shared struct {
	ages []int64
	// column is one more than an age's index in ages, or 0.
	column [maxSharedAge + 1]uint8
	// records goes by entity Index and then by age. Only those of entities that have changed in this frame count.
	records   []record
	intervals intervalStore
}

// PlanSharing starts a frame, before its capture.
func (src *Source) PlanSharing(workers []*Worker) {
	var moving int
	var demand [maxSharedAge + 1]int
	for _, w := range workers {
		for age, slots := range w.demand {
			demand[age] += slots
		}
		moving += w.moving
		w.moving, w.demand, w.aheadIntervals, w.aheadLong = 0, [maxSharedAge + 1]int{}, w.aheadIntervals[:0], w.aheadLong[:0]
	}
	sh := &src.shared
	sh.ages, sh.column = sh.ages[:0], [maxSharedAge + 1]uint8{}
	for age, slots := range demand {
		// A record made ahead costs about half of one made on demand.
		if 2*slots > moving {
			sh.ages = append(sh.ages, int64(age))
			sh.column[age] = uint8(len(sh.ages))
		}
	}
	size := src.World.Capacity() * len(sh.ages)
	sh.records = slices.Grow(sh.records[:0], size)[:size]
}

// EncodeAhead follows the capture of some entities.
func (w *Worker) EncodeAhead(entities []*world.Entity) {
	sh := &w.shared
	for _, e := range entities {
		state := &e.Public
		if e.Dead || state.Changed != w.Frame {
			continue
		}
		w.moving++
		at, ages := int32(int(e.Index)*len(sh.ages)), sh.ages
		// Most have done nothing but move, for longer than any basis.
		maxAge := int64(min(state.Steady.Moving, state.Steady.Contiguous, state.Steady.OnlyMotion)) - codec.MaxBasis + 1
		if maxAge > 0 && !w.unevenFrames {
			for to := w.batchOf(state.Audience); len(ages) > 0 && ages[0] <= maxAge && to.onlyMotion[0].Size != 0; at, ages = at+1, ages[1:] {
				spacing := codec.Spacing{Lead: int32(ages[0]), Gaps: unbroken}
				to.Add(state.Ring(), spacing, spacing, false, to.onlyMotion[0])
				w.added(to, at)
			}
		}
		for i, age := range ages {
			switch b, steady := (basis{age, unbroken}).trim(&state.Steady); {
			case steady && w.enqueue(state, b, 0, at+int32(i)):
			case i > 0 && sameRest(state, w.Frame-ages[i-1], w.Frame-age):
				w.storeAhead(at+int32(i), w.scratch)
			default:
				w.encodeUnsteadyAhead(state, basis{age, unbroken}, at+int32(i))
			}
		}
	}
}

// sameRest reports whether two frames find an entity in one state of rest, so that the same record builds on either.
func sameRest(state *world.AudienceState, frame, other int64) bool {
	version := state.At(frame)
	return version != history.Lost && state.Audience.Status(state.Row(version)).Resting() && version == state.At(other)
}

// encodeUnsteadyAhead leaves the record in scratch.
func (w *Worker) encodeUnsteadyAhead(state *world.AudienceState, b basis, at int32) {
	var samples codec.Basis
	// Blobs may be large, and seen by no one. A record that forgets samples counts on how many the client holds.
	w.scratch = w.scratch[:0]
	if !state.BlobsChangedAfter(w.Frame-b.age) && w.gather(&samples, state, b) && samples.Usable == samples.Offered {
		w.scratch = w.appendGathered(w.scratch, state, &samples)
	}
	w.storeAhead(at, w.scratch)
}

// PrefetchAhead asks for what EncodeAhead will need of an entity, whose Hot part must be there.
func (w *Worker) PrefetchAhead(e *world.Entity) {
	var frames int32
	if ages := w.shared.ages; len(ages) > 0 && e.Public.Steady.Moving > 0 {
		frames = min(int32(ages[len(ages)-1])+6, int32(e.Public.Steady.Moving))
	}
	e.Public.Prefetch(&w.Prefetch, frames)
}

func (w *Worker) storeAhead(at int32, intervals []entropy.Interval) {
	r := w.aheadIntervals.add(intervals)
	if r.cost > costPerByte*wire.InlineBytes {
		r = record{}
	} else if r.count > 1 {
		w.aheadLong = append(w.aheadLong, at)
	}
	w.shared.records[at] = r
}

// FinishSharing follows the capture. It gathers the workers' intervals.
func (src *Source) FinishSharing(workers []*Worker) {
	sh := &src.shared
	sh.intervals = sh.intervals[:0]
	for _, w := range workers {
		w.flushBatches()
		for i := 0; len(sh.intervals) > 0 && i < len(w.aheadLong); i++ {
			sh.records[w.aheadLong[i]].rest += uint32(len(sh.intervals))
		}
		sh.intervals = append(sh.intervals, w.aheadIntervals...)
	}
}

// take gives a set of strangers' gapless slots their records. It returns their cost, and the slots that have none.
func (sh *shared) take(w *Worker, age int64, subjects *[64]subject, records *[64]record, set uint64) (cost int, missed uint64) {
	if age > maxSharedAge {
		return 0, set
	}
	w.demand[age] += bits.OnesCount64(set)
	if sh.column[age] == 0 {
		return 0, set
	}
	return copyRecords(records, sh.records[sh.column[age]-1:], len(sh.ages), subjects, set)
}

func copyRecordsPortably(to *[64]record, from []record, stride int, subjects *[64]subject, set uint64) (cost int, missed uint64) {
	for i := range members(0, set) {
		r := &from[int(subjects[i])*stride]
		to[i], cost, missed = *r, cost+int(r.cost), missed|oneIf(r.count == 0)<<i
	}
	return cost, missed
}
