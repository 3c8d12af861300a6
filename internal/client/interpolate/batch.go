package interpolate

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

// Most entities that move have only Plain samples ahead of them, at even gaps. These are batched: they are drawn from
// arrays in the order of slots, as packets are, with the same result and a fraction of the memory traffic.
//
// A batched entity is not awake, and moves in every Draw. Its trajectory, drawn pose and Shown fall behind until it is
// woken, which takes it out of the batch.

// maxBatchedPose keeps one large type from spreading out the trajectories of all.
const maxBatchedPose = 12

// batch is the part of an Interpolator that draws batched entities.
type batch struct {
	// By slot:
	batchedSlots []uint64 // a bit set
	entries      []batchEntry
	runs         []sampleRun
	trajectories []float64

	trajectoryLen int // in floats
	batchSize     int
	lastDraw      int64 // the update that last had a Draw
	current       pose.Trajectory
}

// A batchEntry is what every Draw reads of a batched entity.
type batchEntry struct {
	entity     *RenderedEntity
	value      unsafe.Pointer
	projection *bind.Projection
	view       *TypeView
	start, end float64
	poseLen    int32
	rotates    bool
}

// A sampleRun is a batched entity's samples, from the one shown to the newest.
type sampleRun struct {
	entity              *RenderedEntity // again, so that a packet need not read the batchEntry
	rows                []int32
	shown, newest       int64 // frames
	gap, samples, width int32
}

// trajectoryOf points the scratch trajectory at a slot's.
func (b *batch) trajectoryOf(slot int) *pose.Trajectory {
	tr := &b.current
	tr.Start, tr.End = b.entries[slot].start, b.entries[slot].end
	tr.Use(b.trajectories[slot*b.trajectoryLen:][:b.trajectoryLen])
	return tr
}

// tryBatch moves an entity that has just been drawn into the batch, if it can.
func (ip *Interpolator) tryBatch(e *RenderedEntity, t float64) {
	moving := e.movedIn == ip.updates && !e.stale && t >= e.trajectory.Start && t >= e.fadeEnd && e.handover == nil
	if !moving || e.Left != 0 || e.Shown.Delegated || e.Type.Smoothing.Mode == schema.Snap {
		return
	}
	samples := e.Samples[max(e.Search(e.Shown.Frame), 0):]
	gap := plainGap(samples)
	if gap == 0 || samples[0].Frame != e.Shown.Frame || 2*len(e.drawn) > ip.trajectoryLen || !ip.growBatch(e.Slot) {
		return
	}
	rows := e.NewestRows(len(samples))
	ip.entries[e.Slot] = batchEntry{
		entity: e, value: e.Value, projection: e.projection, view: e.view,
		poseLen: int32(e.projection.Layout.PoseLen), rotates: pose.Rotates(e.projection.Layout),
	}
	ip.runs[e.Slot] = sampleRun{
		entity: e, rows: rows, shown: e.Shown.Frame, newest: samples[len(samples)-1].Frame,
		gap: gap, samples: int32(len(samples)), width: int32(len(rows) / len(samples)),
	}
	if !ip.setSpan(e.Slot, 0) {
		ip.entries[e.Slot], ip.runs[e.Slot] = batchEntry{}, sampleRun{}
		return
	}
	ip.batchedSlots[e.Slot/64] |= 1 << (e.Slot % 64)
	e.batched, e.awake = true, false
	ip.batchSize++
}

// plainGap returns the frames between samples, or 0 unless all but the first are Plain and evenly spaced.
func plainGap(samples []replica.Sample) int32 {
	if len(samples) < 2 {
		return 0
	}
	gap := int32(min(samples[1].Frame-samples[0].Frame, math.MaxInt32))
	for i := len(samples) - 1; i > 0; i-- {
		if !samples[i].Plain || samples[i].Frame-samples[i-1].Frame != int64(gap) {
			return 0
		}
	}
	return gap
}

// growBatch fails for a slot that is out of all proportion to the entities on screen.
func (ip *Interpolator) growBatch(slot int) bool {
	if slot >= max(2*len(ip.byID)+64, len(ip.entries)) {
		return false
	}
	for slot >= len(ip.entries) {
		ip.batchedSlots = append(ip.batchedSlots, 0)
		ip.entries, ip.runs = append(ip.entries, make([]batchEntry, 64)...), append(ip.runs, make([]sampleRun, 64)...)
		ip.trajectories = append(ip.trajectories, make([]float64, 64*ip.trajectoryLen)...)
	}
	return true
}

// setSpan skips some of a slot's samples, and heads for the next. It fails if there is none, or that is no move.
func (ip *Interpolator) setSpan(slot int, skip int32) bool {
	entry, run := &ip.entries[slot], &ip.runs[slot]
	if skip+2 > run.samples {
		return false
	}
	l, rows, shown := entry.projection.Layout, run.rows[skip*run.width:], run.shown+int64(skip)*int64(run.gap)
	from := pose.Sample{Tick: ip.cadence.Tick(shown), Row: rows}
	to := pose.Sample{Tick: ip.cadence.Tick(shown + int64(run.gap)), Row: rows[run.width:]}
	if slices.Equal(from.Row[:l.MotionLanes], to.Row[:l.MotionLanes]) {
		return false
	}
	tr := ip.trajectoryOf(slot)
	tr.Interpolate(l, from, to)
	entry.start, entry.end, run.rows, run.shown, run.samples = tr.Start, tr.End, rows, shown, run.samples-skip
	return true
}

// extendRun adds a sample to the run of a batched entity, if it fits there. It does not read the RenderedEntity.
func (ip *Interpolator) extendRun(e *RenderedEntity, src *replica.Entity, frame int64) bool {
	if src.Slot >= len(ip.runs) || ip.runs[src.Slot].entity != e {
		return false
	}
	const lookAhead = 16
	prefetch.Slice(ip.runs[min(src.Slot+lookAhead, len(ip.runs)-2):][:2]) // two, as some slots have no record
	run, last := &ip.runs[src.Slot], &src.Samples[len(src.Samples)-1]
	if frame != run.newest+int64(run.gap) || frame != last.Frame || !last.Plain || int(run.samples) >= len(src.Samples) {
		return false
	}
	run.newest, run.samples = frame, run.samples+1
	run.rows = src.NewestRows(int(run.samples))
	return true
}

// unbatch takes an entity out of the batch, and brings it up to date, as of the last Draw.
func (ip *Interpolator) unbatch(e *RenderedEntity) {
	run, tr := &ip.runs[e.Slot], ip.trajectoryOf(e.Slot)
	if i := e.Search(run.shown); i >= 0 {
		e.Shown = e.Samples[i]
	}
	e.trajectory.Set(e.projection.Layout, tr)
	e.trajectory.At(e.projection.Layout, e.drawn, ip.Time)
	e.until, e.beforeFrame, e.nextFrame = tr.End, run.shown, run.shown+int64(run.gap)
	e.Shown.Frame, e.movedIn, e.batched = run.shown, max(e.movedIn, ip.lastDraw), false

	ip.entries[e.Slot], *run = batchEntry{}, sampleRun{}
	ip.batchedSlots[e.Slot/64] &^= 1 << (e.Slot % 64)
	ip.batchSize--
}

// drawBatch draws the batched entities, and wakes those that cannot go on.
func (ip *Interpolator) drawBatch(t float64, frame int64) {
	for word := range ip.batchedSlots {
		if word+1 < len(ip.batchedSlots) {
			ip.prefetchSpans(word+1, t)
		}
		ip.drawWord(word, t, frame)
	}
}

func (ip *Interpolator) prefetchSpans(word int, t float64) {
	for slots := ip.batchedSlots[word]; slots != 0; slots &= slots - 1 {
		slot := 64*word + bits.TrailingZeros64(slots)
		if run := &ip.runs[slot]; t >= ip.entries[slot].end && run.samples > 2 {
			prefetch.Slice(run.rows[run.width : 3*run.width])
		}
	}
}

func (ip *Interpolator) drawWord(word int, t float64, frame int64) {
	for slots := ip.batchedSlots[word]; slots != 0; slots &= slots - 1 {
		slot := 64*word + bits.TrailingZeros64(slots)
		entry := &ip.entries[slot]
		if t == ip.Time || t >= entry.end && !ip.nextSpan(slot, frame) {
			ip.wake(entry.entity)
			continue
		}
		now := ip.scratch[:entry.poseLen]
		if entry.rotates {
			ip.trajectoryOf(slot).At(entry.projection.Layout, now, t)
		} else {
			trajectory := ip.trajectories[slot*ip.trajectoryLen:]
			pose.Slide(now, trajectory, trajectory[ip.trajectoryLen>>1:], t-entry.start)
		}
		entry.projection.SetPose(entry.value, now)
		entry.view.Moved = append(entry.view.Moved, entry.entity)
	}
}

func (ip *Interpolator) nextSpan(slot int, frame int64) bool {
	run := &ip.runs[slot]
	return frame < run.newest && ip.setSpan(slot, int32((frame-run.shown)/int64(run.gap)))
}
