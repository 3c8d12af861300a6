package interpolate

import (
	"bytes"
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/schema"
)

// A controlled entity is off the render timeline: prediction or the game moves it, and it enters and exits at once.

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

// HasReached reports whether an entity can be given to the game as of its i-th sample, which delegates it, without a
// leap: the timeline has brought it there, or it is not on screen.
func (ip *Interpolator) HasReached(e *RenderedEntity, i int) bool {
	s := &e.Samples[i]
	if e.projection == nil || e.Shown.Delegated {
		return true
	}
	if e.batched || e.handover != nil || !e.sameLayout(s, &e.Shown) {
		return false
	}
	at := ip.scratch[:e.projection.Layout.PoseLen]
	e.projection.Layout.Pose(e.Row(s), at)
	return slices.Equal(at, e.Drawn())
}

// TakeControl takes an entity off the timeline, and shows its i-th sample. One that is on screen begins a handover.
func (ip *Interpolator) TakeControl(e *RenderedEntity, i int) error {
	s := &e.Samples[i]
	if e.ID == 0 {
		ip.enter(e)
	}
	if e.batched {
		ip.wake(e)
	}
	e.controlled, e.rewritten = true, true
	if e.projection != nil && e.teleportsAt(s) {
		ip.EndHandover(e)
	} else if e.projection != nil {
		ip.beginHandover(e, e.parent, e.Drawn())
	}
	if e.attachable() {
		ip.attach(e, s)
	}
	_, err := ip.showSample(e, s)
	e.projection.Layout.Pose(e.Row(s), e.drawn)
	ip.noteMoved(e)
	return err
}

// Confirm notes that a controlled entity has been checked against a frame, whose sample is s. It reports whether that
// brings a teleport.
func (e *RenderedEntity) Confirm(frame int64, s *replica.Sample) (teleported bool) {
	teleported = e.teleportsAt(s)
	e.Confirmed, e.teleports = frame, e.Teleports(s)
	return teleported
}

// SnapTo sets a controlled entity's numbers, pose included, to its i-th sample.
func (ip *Interpolator) SnapTo(e *RenderedEntity, i int) {
	ip.EndHandover(e)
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
	predicted.ShownAs = predicted.ID
	predicted.view.Version++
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
	e.controlled, e.rewritten, e.released, e.Shown.Frame = false, true, true, 0
	e.stale, e.until, e.fadeEnd = false, math.Inf(-1), 0
	e.trajectory.Hold(e.Drawn())
	ip.wake(e)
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
	if was, parent := e.parent, ip.Find(refs[0]); parent != was && ip.setParent(e, parent) && e.movedIn != 0 {
		ip.beginHandover(e, was, e.Drawn())
	}
	return nil
}
