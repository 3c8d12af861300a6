package snapshot

import (
	"github.com/afterimage/afterimage/internal/protocol/codec"
	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A batch holds the steady Deltas of one Form that wait to be encoded together.
type batch struct {
	*codec.Batch
	// calm is how a record begins if nothing but motions have changed, by whether it is on course.
	calm [2]entropy.Interval
	// targets are indexes of the misses, or of the shared records while those are made.
	targets [codec.BatchSize]int32
	begun   bool
}

// encodeMisses marks as a plan's own those that it cannot make, or that may not fit a packet.
func (w *Worker) encodeMisses() {
	w.unsteady = w.unsteady[:0]
	for i := range w.misses {
		r := &w.misses[i]
		c := w.copyOf(r.key.subject())
		if b, steady := r.key.basis().trim(&c.Steady); !steady || !w.enqueue(c, b, r.key.onCourse(), int32(i)) {
			c.Prefetch(&w.Prefetch, int32(min(r.key.basis().age+codec.MaxBasis, 16)))
			w.unsteady = append(w.unsteady, int32(i))
		}
	}
	w.Prefetch.Fetch()
	w.flushBatches()
	for _, i := range w.unsteady {
		key := w.misses[i].key
		w.line = w.appendDelta(w.line[:0], w.copyOf(key.subject()), key.basis(), key.onCourse() != 0)
		w.store(&w.misses[i], w.line)
	}
	w.misses = w.misses[:0]
}

// appendDelta is the reference coder's way, for any basis. It appends nothing if that cannot be used.
func (w *Worker) appendDelta(words []entropy.Interval, c *world.AudienceState, b basis, onCourse bool) []entropy.Interval {
	samples := codec.Basis{OnCourse: onCourse}
	if !w.gather(&samples, c, b) {
		return words
	}
	return w.appendGathered(words, c, &samples)
}

func (w *Worker) appendGathered(words []entropy.Interval, c *world.AudienceState, samples *codec.Basis) []entropy.Interval {
	w.copyState(c)
	w.coder.Write(words)
	w.coder.Delta(c.Layout.Layout, w.row, w.blobs, samples)
	return w.coder.End()
}

func (w *Worker) copyState(c *world.AudienceState) {
	w.row, w.blobs = append(w.row[:0], c.Row(c.Newest())...), append(w.blobs[:0], c.Blobs()...)
}

func (w *Worker) store(r *request, words []entropy.Interval) {
	made := w.words.add(words)
	if w.records[r.slot] = made; made.count == 0 || made.cost > costPerByte*wire.InlineBytes {
		p, bit := w.planOf(r.slot)
		p.own |= bit
	} else if w.cache.inUse {
		*w.cache.at(r.key.hash()) = cacheEntry{r.key, made}
	}
}

// enqueue adds a steady Delta to its Form's batch, if that can take it.
func (w *Worker) enqueue(c *world.AudienceState, b basis, onCourse uint64, target int32) bool {
	to := w.batchOf(c.Layout)
	rows := codec.Spacing{Lead: int32(b.age), Gaps: b.gaps}
	ticks, start, ok := rows, to.calm[onCourse&1], true
	if w.unevenFrames {
		ticks, ok = w.inTicks(b)
	}
	if ok && b.age > int64(c.Steady.Calm) {
		start, ok = w.coder.Start(c.Layout.Layout, c.Row(c.Newest()), c.Row(c.Back(rows.Lead)), onCourse != 0)
		ok = ok && !c.BlobsChangedAfter(w.Frame-b.age)
	}
	if !ok || to.calm[0].Size == 0 {
		return false
	}
	to.Add(c.Ring(), rows, ticks, onCourse != 0, start)
	w.added(to, target)
	return true
}

func (w *Worker) added(to *batch, target int32) {
	if to.targets[uint(to.Len()-1)%codec.BatchSize] = target; to.Len() == codec.BatchSize {
		w.encodeBatch(to)
	}
}

func (w *Worker) batchOf(form *world.AudienceLayout) *batch {
	if form.Index < len(w.batches) {
		if b := w.batches[form.Index]; b != nil && b.begun {
			return b
		}
	}
	return w.beginBatch(form)
}

func (w *Worker) beginBatch(form *world.AudienceLayout) *batch {
	w.batches = append(w.batches, make([]*batch, len(w.World.Kinds)*schema.Viewers-len(w.batches))...)
	b := w.batches[form.Index]
	if b == nil {
		b = &batch{Batch: codec.NewBatch(form.Layout)}
		moving := make([]int32, form.Width())
		for i := range b.calm {
			if start, ok := w.coder.Start(form.Layout, moving, moving, i == 1); ok {
				b.calm[i] = start
			} else {
				b.calm = [2]entropy.Interval{} // it has hundreds of rotations
				break
			}
		}
		w.batches[form.Index] = b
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
	w.line = b.Encode(w.line[:0], &ends, onDemand)
	for i, target := range targets {
		if onDemand {
			w.store(&w.misses[target], w.line[from:ends[i]])
		} else {
			w.storeAhead(target, w.line[from:ends[i]])
		}
		from = ends[i]
	}
}
