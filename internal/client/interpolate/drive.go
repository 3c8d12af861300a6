package interpolate

import (
	"bytes"
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

// A driven actor is off the render timeline: prediction or the game moves it, and it comes and goes at once.

// releaseFade is how long a driven actor takes to fall back to the render time.
const releaseFade = 300 * time.Millisecond

// Driven reports whether the actor is driven.
func (a *RenderedEntity) Driven() bool { return a.driven }

// Gone reports whether the actor has left the screen for good.
func (a *RenderedEntity) Gone() bool { return a.gone }

// Projection returns how the actor's value is bound.
func (a *RenderedEntity) Projection() *bind.Projection { return a.projection }

// Drawn returns the pose on screen.
func (a *RenderedEntity) Drawn() []float64 { return a.drawn[:a.projection.Layout.PoseLen] }

// Awake returns the actors that have news or are moving, those not yet on screen included. None of them glides.
func (ip *Interpolator) Awake() []*RenderedEntity { return ip.awake }

// AwaitsParent reports whether an actor's i-th sample names a parent that has yet to come on screen.
func (ip *Interpolator) AwaitsParent(a *RenderedEntity, i int) bool {
	extras := a.Samples[i].Extras
	if !a.attachable() || len(extras.Refs) == 0 || extras.Refs[0] == 0 {
		return false
	}
	parent := ip.replica.Find(int(extras.Refs[0]-1), extras.RefsFrame)
	return ip.Resolve(extras.Refs[0], extras.RefsFrame) == 0 && (parent == nil || parent.Left == 0)
}

// CanDrive reports whether an actor can be shown as of its i-th sample.
func (ip *Interpolator) CanDrive(a *RenderedEntity, i int) bool {
	return !a.MustWait() && !ip.AwaitsParent(a, i) && (a.ID != 0 || a.Samples[i].Frame >= a.fieldsFrame)
}

// Drive takes an actor off the timeline, and shows its i-th sample, but for the pose of one already on screen.
func (ip *Interpolator) Drive(a *RenderedEntity, i int) error {
	if a.ID == 0 {
		ip.enter(a)
	}
	ip.wakeIfGliding(a)
	a.driven, a.rewritten = true, true
	if a.attachable() {
		ip.tieTo(a, &a.Samples[i])
	}
	jumped, err := ip.showSample(a, &a.Samples[i])
	if jumped {
		a.projection.Layout.Pose(a.Row(&a.Samples[i]), a.drawn)
		ip.noteMoved(a)
	} else {
		a.projection.SetPose(a.Value, a.drawn)
	}
	return err
}

// Jump sets a driven actor's numbers, pose included, to its i-th sample.
func (ip *Interpolator) Jump(a *RenderedEntity, i int) {
	a.projection.SetRow(a.Value, ip.withReliable(a, a.projection.Layout, a.Row(&a.Samples[i])))
}

// SpawnPredicted puts a driven actor on screen that the server has not told of.
func (ip *Interpolator) SpawnPredicted(t *replica.Type) *RenderedEntity {
	a := newRenderedEntity(&replica.Entity{Type: t}, ip.Views[t.Index])
	a.driven, a.projection, a.Shown.Viewer = true, a.view.Binding.For(schema.Owner), schema.Owner
	ip.enter(a)
	return a
}

// Merge has a conjured actor stand for the entity of another, which must not be on screen yet.
func (ip *Interpolator) Merge(predicted, arrived *RenderedEntity) {
	predicted.Entity, arrived.User = arrived.Entity, predicted
	arrived.Entity, arrived.gone = &replica.Entity{Type: predicted.Type, Left: 1}, true
	predicted.Shown.Extras, predicted.fieldsClosed = nil, arrived.fieldsClosed
	ip.Departed(predicted.Entity) // which it may have done already
}

// Remove takes a driven actor off the screen.
func (ip *Interpolator) Remove(a *RenderedEntity) {
	a.Left = 1
	ip.wake(a)
}

// Release hands a driven actor back to the timeline.
func (ip *Interpolator) Release(a *RenderedEntity) {
	a.driven, a.rewritten, a.Shown.Frame = false, true, 0
	a.stale, a.until = false, math.Inf(-1)
	ip.wake(a)
	shown := max(a.Search(ip.cadence.Frame(int64(ip.Time))), 0)
	if l := a.projection.Layout; a.view.Binding.For(a.Samples[shown].Viewer).Layout.PoseLen == l.PoseLen {
		ip.plan(a, shown, ip.Time)
		a.course.At(a.Layout(&a.Samples[shown]), ip.scratch, ip.Time)
		pose.Between(l, a.offset, ip.scratch, a.drawn, 1)
		a.fadeStart, a.fadeEnd, a.until, a.released = ip.Time, ip.Time+ip.cadence.Ticks(releaseFade), math.Inf(-1), true
	}
}

// Place sets a driven actor's pose.
func (ip *Interpolator) Place(a *RenderedEntity, at []float64) {
	if !slices.Equal(at, a.Drawn()) || a.movedIn == 0 {
		copy(a.drawn, at)
		a.projection.SetPose(a.Value, at)
		ip.noteMoved(a)
	}
}

// FollowRefs gives a delegated actor the references of its newest sample, which change as targets come into view.
func (ip *Interpolator) FollowRefs(a *RenderedEntity) {
	if newest := &a.Samples[len(a.Samples)-1]; a.referring && newest.OldestBaseline == a.Shown.OldestBaseline {
		a.Shown.Extras = newest.Extras
		ip.relink(a)
	}
}

// Follow notes the pose that the game has itself given a driven actor.
func (ip *Interpolator) Follow(a *RenderedEntity, at []float64) {
	if !slices.Equal(at, a.Drawn()) {
		copy(a.drawn, at)
		ip.noteMoved(a)
	}
}

// hasMoved reports whether an actor is in Moved. One that glides is asked about only in a Draw.
func (ip *Interpolator) hasMoved(a *RenderedEntity) bool { return a.gliding || a.movedIn == ip.updates }

func (ip *Interpolator) noteMoved(a *RenderedEntity) {
	if !ip.hasMoved(a) {
		a.movedIn, a.view.Moved = ip.updates, append(a.view.Moved, a)
	}
}

// Overwrite sets the fields of a driven actor that do not blend. shown holds the blobs that it was last given.
func (ip *Interpolator) Overwrite(a *RenderedEntity, row []int32, blobs, shown [][]byte, refs []uint64) error {
	p, row := a.projection, ip.withReliable(a, a.projection.Layout, row)
	lanes, refs := row[p.Layout.MotionLanes:len(p.Layout.Lanes)], ip.onScreen(refs)
	if slices.Equal(lanes, a.discrete) && slices.EqualFunc(blobs, shown, bytes.Equal) && slices.Equal(refs, a.refs) {
		return nil
	}
	if a.movedIn != 0 {
		a.view.beginChange(a)
		defer a.view.endChange(a)
	}
	a.discrete, a.refs = append(a.discrete[:0], lanes...), append(a.refs[:0], refs...)
	p.SetDiscrete(a.Value, row)
	for i, blob := range blobs {
		if i < len(shown) && bytes.Equal(blob, shown[i]) {
			continue
		}
		if err := p.SetBlob(a.Value, i, blob); err != nil {
			return err
		}
	}
	if p.SetRefs(a.Value, refs); a.attachable() {
		ip.reseat(a, ip.Find(refs[0]))
	}
	return nil
}

// reseat gives a driven actor another parent, and leaves it where it is drawn in the world.
func (ip *Interpolator) reseat(a, parent *RenderedEntity) {
	if place := a.World(); parent != a.parent && ip.adopt(a, parent) && a.movedIn != 0 {
		place.Within(parent.World()).Into(a.projection.Layout, a.drawn)
		a.projection.SetPose(a.Value, a.drawn)
	}
}

// Write sets the fields of a value that travel to one of an actor's samples.
func (ip *Interpolator) Write(a *RenderedEntity, s *replica.Sample, value unsafe.Pointer) error {
	raw := RenderedEntity{Value: value, renderState: &renderState{Shown: *s, projection: a.view.Binding.For(s.Viewer), referring: true}}
	if raw.projection.SetRow(value, a.Row(s)); s.Extras == nil {
		return nil
	}
	return ip.showExtras(&raw, nil)
}

// NetIDOf returns how the server knows the actor with an ID.
func (ip *Interpolator) NetIDOf(id uint64) wire.NetID {
	if a := ip.byID[id]; a != nil {
		return wire.NetID{Slot: a.Slot, Born: a.Born}
	}
	return wire.NetID{}
}

// Reached finds an appearance. It is reached once it is on screen as of a frame, and also once it is over; the actor
// is then nil.
func (ip *Interpolator) Reached(name wire.NetID, frame int64) (a *RenderedEntity, reached bool) {
	e := ip.replica.Find(name.Slot, name.Born)
	if name.Born == 0 || e == nil || e.Born != name.Born {
		latest := ip.replica.Find(name.Slot, math.MaxInt64)
		return nil, name.Born == 0 || latest != nil && latest.Born > name.Born
	}
	a, _ = e.User.(*RenderedEntity)
	switch {
	case a == nil:
		return nil, e.Left != 0
	case a.ID == 0:
		return nil, false
	case a.driven:
		return a, max(a.Shown.Frame, a.Confirmed) >= frame
	}
	ip.wakeIfGliding(a)
	return a, a.Shown.Frame >= frame
}

// Await returns the IDs of a letter's references, once all that it names has been reached.
func (ip *Interpolator) Await(l *wire.Message) (refs []uint64, ready bool) {
	for _, name := range l.Needs {
		if a, reached := ip.Reached(name, l.Frame); !reached || a != nil && a.fieldsLag(l.Frame) {
			return nil, false
		}
	}
	ip.ids = ip.ids[:0]
	for _, name := range l.Refs {
		a, reached := ip.Reached(name, 0)
		if !reached {
			return nil, false
		}
		if ip.ids = append(ip.ids, 0); a != nil {
			ip.ids[len(ip.ids)-1] = a.ID
		}
	}
	return ip.ids, true
}
