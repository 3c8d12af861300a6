package snapshot

import (
	"math"
	"math/bits"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/codec"
	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/history"
	"github.com/afterimage/afterimage/internal/server/overload"
	"github.com/afterimage/afterimage/internal/server/world"
)

// maxSharedAge is the oldest basis, in frames, for which records are made ahead.
const maxSharedAge = 63

// shared holds the Deltas that are made before any client asks. Between two losses a client's basis is all the full
// frames up to one, and differs from another's only in age. So while an entity is captured, and its history is in the
// cache, it is encoded once for each age that many had in the last.
type shared struct {
	// fullFrames lists the latest frames in which nothing was shed, newest first, each with those before it.
	fullFrames [maxSharedAge + 1]wire.Acked
	bases      []sharedBasis // youngest first
	// By age: back is the index in fullFrames, and column one more than the index in bases. Either may be 0, for none.
	back, column [maxSharedAge + 1]uint8
	// records goes by entity Index and then by basis. Only those of entities that have changed since the last full frame count.
	records   []record
	intervals intervalStore
}

type sharedBasis struct {
	basis
	oldest int64 // the age of its oldest sample, or more than any SteadyAges if it lacks some
}

// PlanSharing starts a frame, before its capture.
func (src *Source) PlanSharing(workers []*Worker) {
	sh := &src.shared
	sh.bases, sh.back, sh.column = sh.bases[:0], [maxSharedAge + 1]uint8{}, [maxSharedAge + 1]uint8{}
	for _, w := range workers {
		w.aheadIntervals, w.aheadLong = w.aheadIntervals[:0], w.aheadLong[:0]
	}
	if src.Shed.Frame != overload.Full {
		return
	}
	copy(sh.fullFrames[1:], sh.fullFrames[:])
	sh.fullFrames[0].Add(src.Frame)
	for back, wanted := range sh.wanted(workers) {
		b := src.basisAt(sh.fullFrames[back])
		if b.age <= 0 || b.age > maxSharedAge {
			continue
		}
		sh.back[b.age] = uint8(back)
		if wanted {
			sh.bases = append(sh.bases, sharedBasis{b, b.oldest()})
			sh.column[b.age] = uint8(len(sh.bases))
		}
	}
	size := src.World.Capacity() * len(sh.bases)
	sh.records = slices.Grow(sh.records[:0], size)[:size]
	if sh.since() != src.Frame-1 {
		clear(sh.records) // an entity that has changed and then gone dormant is not captured
	}
}

// since returns the full frame before this one.
func (sh *shared) since() int64 { return sh.fullFrames[1].Newest }

// wanted reports which of the fullFrames will be the basis of many slots, going by the last full frame.
func (sh *shared) wanted(workers []*Worker) (wanted [maxSharedAge + 1]bool) {
	var moving, furthest int
	var demand [maxSharedAge + 1]int
	for _, w := range workers {
		for back, slots := range w.demand {
			demand[back] += slots
		}
		moving += w.moving
		w.moving, w.demand = 0, [maxSharedAge + 1]int{}
	}
	for back, slots := range demand {
		// A record made ahead costs about half of one made on demand.
		if 2*slots > moving {
			wanted[back], furthest = true, back
		}
	}
	// When the pace of full frames has just changed, a round trip spans more of them than it did, or fewer.
	gaps := uint32(sh.fullFrames[0].Gaps)
	if furthest > 0 && gaps != bits.RotateLeft32(gaps, 8) {
		for back := range min(furthest+2, len(wanted)) {
			wanted[back] = true
		}
	}
	return wanted
}

func (b basis) oldest() int64 {
	var ages [codec.MaxBasis]int64
	if b.ages(&ages) < len(ages) {
		return math.MaxInt64
	}
	return ages[len(ages)-1]
}

// EncodeAhead follows the capture of some entities.
func (w *Worker) EncodeAhead(entities []*world.Entity) {
	if w.Shed.Frame != overload.Full {
		return
	}
	sh := &w.shared
	for _, e := range entities {
		state := &e.Public
		if e.Dead || state.Changed <= sh.since() {
			continue
		}
		w.moving++
		at, bases := int32(int(e.Index)*len(sh.bases)), sh.bases
		// Most have done nothing but move, for longer than any basis.
		steadyFor := int64(min(state.Steady.Moving, state.Steady.Contiguous, state.Steady.OnlyMotion))
		if steadyFor >= codec.MaxBasis && !w.unevenFrames {
			for to := w.batchOf(state.Audience); len(bases) > 0 && bases[0].oldest <= steadyFor && to.onlyMotion[0].Size != 0; at, bases = at+1, bases[1:] {
				spacing := codec.Spacing{Lead: int32(bases[0].age), Gaps: bases[0].gaps}
				to.Add(state.Ring(), spacing, spacing, false, to.onlyMotion[0])
				w.added(to, at)
			}
		}
		for i := range bases {
			switch b, steady := bases[i].trim(&state.Steady); {
			case steady && w.enqueue(state, b, 0, at+int32(i)):
			case i > 0 && sameRest(state, w.Frame-bases[i-1].age, w.Frame-bases[i].age):
				w.storeAhead(at+int32(i), w.scratch)
			default:
				w.encodeUnsteadyAhead(state, bases[i].basis, at+int32(i))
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
	if bases := w.shared.bases; len(bases) > 0 && e.Public.Steady.Moving > 0 {
		frames = int32(min(bases[len(bases)-1].oldest-1, int64(e.Public.Steady.Moving)))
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
	if age > maxSharedAge || sh.back[age] == 0 {
		return 0, set
	}
	w.demand[sh.back[age]] += bits.OnesCount64(set)
	if sh.column[age] == 0 {
		return 0, set
	}
	return copyRecords(records, sh.records[sh.column[age]-1:], len(sh.bases), subjects, set)
}

func copyRecordsPortably(to *[64]record, from []record, stride int, subjects *[64]subject, set uint64) (cost int, missed uint64) {
	for i := range members(0, set) {
		r := &from[int(subjects[i])*stride]
		to[i], cost, missed = *r, cost+int(r.cost), missed|oneIf(r.count == 0)<<i
	}
	return cost, missed
}
