package interpolate

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

// A controlled entity is off the render timeline: prediction or the game moves it, and it enters and exits at once.

// releaseFade is how long a controlled entity takes to fall back to the render time.
const releaseFade = 300 * time.Millisecond

// Controlled reports whether the entity is controlled.
func (e *RenderedEntity) Controlled() bool { return e.controlled }

// AwaitsParent reports whether an entity's i-th sample names a parent that has yet to come on screen.
func (ip *Interpolator) AwaitsParent(e *RenderedEntity, i int) bool {
	extras := e.Samples[i].Extras
	if !e.attachable() || len(extras.Refs) == 0 || extras.Refs[0] == 0 {
		return false
	}
	parent := ip.replica.Find(int(extras.Refs[0]-1), extras.RefsFrame)
	return ip.resolve(extras.Refs[0], extras.RefsFrame) == 0 && (parent == nil || parent.Left == 0)
}

// CanTakeControl reports whether an entity can be shown as of its i-th sample.
func (ip *Interpolator) CanTakeControl(e *RenderedEntity, i int) bool {
	return !e.mustWait() && !ip.AwaitsParent(e, i) && (e.ID != 0 || e.Samples[i].Frame >= e.fieldsFrame)
}

// TakeControl takes an entity off the timeline, and shows its i-th sample. One that is on screen already keeps its pose.
func (ip *Interpolator) TakeControl(e *RenderedEntity, i int) error {
	if e.ID == 0 {
		ip.enter(e)
	}
	if e.batched {
		ip.wake(e)
	}
	e.controlled, e.rewritten = true, true
	if e.attachable() {
		ip.attach(e, &e.Samples[i])
	}
	jumped, err := ip.showSample(e, &e.Samples[i])
	if jumped {
		e.projection.Layout.Pose(e.Row(&e.Samples[i]), e.drawn)
		ip.noteMoved(e)
	} else {
		e.projection.SetPose(e.Value, e.drawn)
	}
	return err
}

// SnapTo sets a controlled entity's numbers, pose included, to its i-th sample.
func (ip *Interpolator) SnapTo(e *RenderedEntity, i int) {
	e.projection.SetRow(e.Value, ip.withReliable(e, e.projection.Layout, e.Row(&e.Samples[i])))
}

// SpawnPredicted puts a controlled entity on screen before the server has sent it.
func (ip *Interpolator) SpawnPredicted(t *replica.Type) *RenderedEntity {
	e := newRenderedEntity(&replica.Entity{Type: t}, ip.Views[t.Index])
	e.controlled, e.projection, e.Shown.Viewer = true, e.view.Binding.For(schema.Owner), schema.Owner
	ip.enter(e)
	return e
}

// Merge has a predicted spawn stand for the server's entity, which must not be on screen yet.
func (ip *Interpolator) Merge(predicted, arrived *RenderedEntity) {
	predicted.Entity, arrived.User = arrived.Entity, predicted
	arrived.Entity, arrived.gone = &replica.Entity{Type: predicted.Type, Left: 1}, true
	predicted.Shown.Extras, predicted.fieldsClosed = nil, arrived.fieldsClosed
	ip.Departed(predicted.Entity) // in case it has left already
}

// Remove takes a controlled entity off the screen.
func (ip *Interpolator) Remove(e *RenderedEntity) {
	e.Left = 1
	ip.wake(e)
}

// ReleaseControl hands a controlled entity back to the timeline.
func (ip *Interpolator) ReleaseControl(e *RenderedEntity) {
	e.controlled, e.rewritten, e.Shown.Frame = false, true, 0
	e.stale, e.until = false, math.Inf(-1)
	ip.wake(e)
	shown := max(e.Search(ip.cadence.Frame(int64(ip.Time))), 0)
	if l := e.projection.Layout; e.view.Binding.For(e.Samples[shown].Viewer).Layout.PoseLen == l.PoseLen {
		ip.plan(e, shown, ip.Time)
		e.trajectory.At(e.Layout(&e.Samples[shown]), ip.scratch, ip.Time)
		pose.Between(l, e.offset, ip.scratch, e.drawn, 1)
		e.fadeStart, e.fadeEnd, e.until, e.released = ip.Time, ip.Time+ip.cadence.Ticks(releaseFade), math.Inf(-1), true
	}
}

// SetPose sets a controlled entity's pose.
func (ip *Interpolator) SetPose(e *RenderedEntity, at []float64) {
	if !slices.Equal(at, e.Drawn()) || e.movedIn == 0 {
		copy(e.drawn, at)
		e.projection.SetPose(e.Value, at)
		ip.noteMoved(e)
	}
}

// RefreshRefs gives a delegated entity the references of its newest sample, which change as targets come into view.
func (ip *Interpolator) RefreshRefs(e *RenderedEntity) {
	if newest := &e.Samples[len(e.Samples)-1]; e.referring && newest.OldestBaseline == e.Shown.OldestBaseline {
		e.Shown.Extras = newest.Extras
		ip.updateRefs(e)
	}
}

// NotePose notes the pose that the game has itself given a controlled entity.
func (ip *Interpolator) NotePose(e *RenderedEntity, at []float64) {
	if !slices.Equal(at, e.Drawn()) {
		copy(e.drawn, at)
		ip.noteMoved(e)
	}
}

// SetDiscrete sets the fields of a controlled entity that do not blend. shown holds the blobs that it was last given.
func (ip *Interpolator) SetDiscrete(e *RenderedEntity, row []int32, blobs, shown [][]byte, refs []uint64) error {
	p, row := e.projection, ip.withReliable(e, e.projection.Layout, row)
	lanes, refs := row[p.Layout.MotionLanes:len(p.Layout.Lanes)], ip.onScreen(refs)
	if slices.Equal(lanes, e.discrete) && slices.EqualFunc(blobs, shown, bytes.Equal) && slices.Equal(refs, e.refs) {
		return nil
	}
	if e.movedIn != 0 {
		e.view.beginChange(e)
		defer e.view.endChange(e)
	}
	e.discrete, e.refs = append(e.discrete[:0], lanes...), append(e.refs[:0], refs...)
	p.SetDiscrete(e.Value, row)
	for i, blob := range blobs {
		if i < len(shown) && bytes.Equal(blob, shown[i]) {
			continue
		}
		if err := p.SetBlob(e.Value, i, blob); err != nil {
			return err
		}
	}
	p.SetRefs(e.Value, refs)
	if !e.attachable() {
		return nil
	}
	// With another parent, it stays where it is drawn in the world.
	if world, parent := e.World(), ip.Find(refs[0]); parent != e.parent && ip.setParent(e, parent) && e.movedIn != 0 {
		world.Within(parent.World()).Into(p.Layout, e.drawn)
		p.SetPose(e.Value, e.drawn)
	}
	return nil
}
