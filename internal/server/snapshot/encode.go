package snapshot

import (
	"github.com/afterimage/afterimage/internal/protocol/codec"
	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A batch holds the steady Deltas of one layout that wait to be encoded together.
type batch struct {
	*codec.Batch
	// onlyMotion is how a record begins if nothing but motions have changed, by whether it is on course.
	onlyMotion [2]entropy.Interval
	// targets are indexes of the misses, or of the shared records while those are made.
	targets [codec.BatchSize]int32
	begun   bool
}

// encodeMisses encodes the Deltas that no cache had. Those that it cannot make, or that may not fit a packet, it marks
// as their plan's own.
func (w *Worker) encodeMisses() {
	w.unsteady = w.unsteady[:0]
	for i := range w.misses {
		r := &w.misses[i]
		state := w.stateOf(r.key.subject())
		if b, steady := r.key.basis().trim(&state.Steady); !steady || !w.enqueue(state, b, r.key.onCourse(), int32(i)) {
			state.Prefetch(&w.Prefetch, int32(min(r.key.basis().age+codec.MaxBasis, 16)))
			w.unsteady = append(w.unsteady, int32(i))
		}
	}
	w.Prefetch.Fetch()
	w.flushBatches()
	for _, i := range w.unsteady {
		key := w.misses[i].key
		w.scratch = w.appendDelta(w.scratch[:0], w.stateOf(key.subject()), key.basis(), key.onCourse() != 0)
		w.store(&w.misses[i], w.scratch)
	}
	w.misses = w.misses[:0]
}

// appendDelta uses the reference coder, which takes any basis. It appends nothing if the basis cannot be used.
func (w *Worker) appendDelta(dst []entropy.Interval, state *world.AudienceState, b basis, onCourse bool) []entropy.Interval {
	samples := codec.Basis{OnCourse: onCourse}
	if !w.gather(&samples, state, b) {
		return dst
	}
	return w.appendGathered(dst, state, &samples)
}

func (w *Worker) appendGathered(dst []entropy.Interval, state *world.AudienceState, samples *codec.Basis) []entropy.Interval {
	w.copyState(state)
	w.coder.Write(dst)
	w.coder.Delta(state.Audience.Layout, w.row, w.blobs, samples)
	return w.coder.End()
}

func (w *Worker) copyState(state *world.AudienceState) {
	w.row, w.blobs = append(w.row[:0], state.Row(state.Newest())...), append(w.blobs[:0], state.Blobs()...)
}

func (w *Worker) store(r *request, intervals []entropy.Interval) {
	made := w.intervals.add(intervals)
	w.records[r.slot] = made
	if made.count == 0 || made.cost > costPerByte*wire.InlineBytes {
		p, bit := w.planOf(r.slot)
		p.own |= bit
	} else if w.cache.inUse {
		*w.cache.at(r.key.hash()) = cacheEntry{r.key, made}
	}
}

// enqueue adds a steady Delta to its layout's batch, if that can take it.
func (w *Worker) enqueue(state *world.AudienceState, b basis, onCourse uint64, target int32) bool {
	to := w.batchOf(state.Audience)
	rows := codec.Spacing{Lead: int32(b.age), Gaps: b.gaps}
	ticks, start, ok := rows, to.onlyMotion[onCourse&1], true
	if w.unevenFrames {
		ticks, ok = w.inTicks(b)
	}
	if ok && b.age > int64(state.Steady.OnlyMotion) {
		start, ok = w.coder.Start(state.Audience.Layout, state.Row(state.Newest()), state.Row(state.Back(rows.Lead)), onCourse != 0)
		ok = ok && !state.BlobsChangedAfter(w.Frame-b.age)
	}
	if !ok || to.onlyMotion[0].Size == 0 {
		return false
	}
	to.Add(state.Ring(), rows, ticks, onCourse != 0, start)
	w.added(to, target)
	return true
}

func (w *Worker) added(to *batch, target int32) {
	to.targets[uint(to.Len()-1)%codec.BatchSize] = target
	if to.Len() == codec.BatchSize {
		w.encodeBatch(to)
	}
}

func (w *Worker) batchOf(layout *world.AudienceLayout) *batch {
	if layout.Index < len(w.batches) {
		if b := w.batches[layout.Index]; b != nil && b.begun {
			return b
		}
	}
	return w.beginBatch(layout)
}

func (w *Worker) beginBatch(layout *world.AudienceLayout) *batch {
	w.batches = append(w.batches, make([]*batch, len(w.World.Kinds)*schema.Viewers-len(w.batches))...)
	b := w.batches[layout.Index]
	if b == nil {
		b = &batch{Batch: codec.NewBatch(layout.Layout)}
		moving := make([]int32, layout.Width())
		for i := range b.onlyMotion {
			var ok bool
			if b.onlyMotion[i], ok = w.coder.Start(layout.Layout, moving, moving, i == 1); !ok {
				b.onlyMotion = [2]entropy.Interval{} // it has hundreds of rotations
				break
			}
		}
		w.batches[layout.Index] = b
	}
	b.begun, w.begun = true, append(w.begun, b)
	return b
}

func (w *Worker) flushBatches() {
	for _, b := range w.begun {
		w.encodeBatch(b)
		b.begun = false
	}
	w.begun = w.begun[:0]
}

func (w *Worker) encodeBatch(b *batch) {
	var ends [codec.BatchSize]int
	targets, from, onDemand := b.targets[:b.Len()], 0, len(w.misses) > 0
	w.scratch = b.Encode(w.scratch[:0], &ends, onDemand)
	for i, target := range targets {
		if onDemand {
			w.store(&w.misses[target], w.scratch[from:ends[i]])
		} else {
			w.storeAhead(target, w.scratch[from:ends[i]])
		}
		from = ends[i]
	}
}
