package playback

import (
	"bytes"
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/internal/bind"
	"github.com/afterimage/afterimage/internal/pose"
	"github.com/afterimage/afterimage/internal/replica"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/wire"
)

// A driven actor is off the render timeline: prediction or the game moves it, and it comes and goes at once.

// releaseFade is how long a driven actor takes to fall back to the render time.
const releaseFade = 300 * time.Millisecond

// Driven reports whether the actor is driven.
func (a *Actor) Driven() bool { return a.driven }

// Gone reports whether the actor has left the screen for good.
func (a *Actor) Gone() bool { return a.gone }

// Projection returns how the actor's value is bound.
func (a *Actor) Projection() *bind.Projection { return a.projection }

// Drawn returns the pose on screen.
func (a *Actor) Drawn() []float64 { return a.drawn[:a.projection.Layout.PoseLen] }

// Awake returns the actors that have news or are moving, those not yet on screen included. None of them glides.
func (st *Stage) Awake() []*Actor { return st.awake }

// AwaitsParent reports whether an actor's i-th sample names a parent that has yet to come on screen.
func (st *Stage) AwaitsParent(a *Actor, i int) bool {
	extras := a.Samples[i].Extras
	if !a.attachable() || len(extras.Refs) == 0 || extras.Refs[0] == 0 {
		return false
	}
	parent := st.replica.Find(int(extras.Refs[0]-1), extras.RefsFrame)
	return st.Resolve(extras.Refs[0], extras.RefsFrame) == 0 && (parent == nil || parent.Left == 0)
}

// CanDrive reports whether an actor can be shown as of its i-th sample.
func (st *Stage) CanDrive(a *Actor, i int) bool {
	return !a.MustWait() && !st.AwaitsParent(a, i) && (a.ID != 0 || a.Samples[i].Frame >= a.fieldsFrame)
}

// Drive takes an actor off the timeline, and shows its i-th sample, but for the pose of one already on screen.
func (st *Stage) Drive(a *Actor, i int) error {
	if a.ID == 0 {
		st.enter(a)
	}
	st.wakeIfGliding(a)
	a.driven, a.rewritten = true, true
	if a.attachable() {
		st.tieTo(a, &a.Samples[i])
	}
	jumped, err := st.showSample(a, &a.Samples[i])
	if jumped {
		a.projection.Layout.Pose(a.Row(&a.Samples[i]), a.drawn)
		st.noteMoved(a)
	} else {
		a.projection.SetPose(a.Value, a.drawn)
	}
	return err
}

// Jump sets a driven actor's numbers, pose included, to its i-th sample.
func (st *Stage) Jump(a *Actor, i int) {
	a.projection.SetRow(a.Value, st.withReliable(a, a.projection.Layout, a.Row(&a.Samples[i])))
}

// Conjure puts a driven actor on screen that the server has not told of.
func (st *Stage) Conjure(t *replica.Type) *Actor {
	a := newActor(&replica.Entity{Type: t}, st.Casts[t.Index])
	a.driven, a.projection, a.Shown.Viewer = true, a.cast.Binding.For(schema.Owner), schema.Owner
	st.enter(a)
	return a
}

// Merge has a conjured actor stand for the entity of another, which must not be on screen yet.
func (st *Stage) Merge(conjured, arrived *Actor) {
	conjured.Entity, arrived.User = arrived.Entity, conjured
	arrived.Entity, arrived.gone = &replica.Entity{Type: conjured.Type, Left: 1}, true
	conjured.Shown.Extras, conjured.fieldsClosed = nil, arrived.fieldsClosed
	st.Departed(conjured.Entity) // which it may have done already
}

// Dismiss takes a driven actor off the screen.
func (st *Stage) Dismiss(a *Actor) {
	a.Left = 1
	st.wake(a)
}

// Release hands a driven actor back to the timeline.
func (st *Stage) Release(a *Actor) {
	a.driven, a.rewritten, a.Shown.Frame = false, true, 0
	a.stale, a.until = false, math.Inf(-1)
	st.wake(a)
	shown := max(a.Search(st.cadence.Frame(int64(st.Time))), 0)
	if l := a.projection.Layout; a.cast.Binding.For(a.Samples[shown].Viewer).Layout.PoseLen == l.PoseLen {
		st.plan(a, shown, st.Time)
		a.course.At(a.Layout(&a.Samples[shown]), st.scratch, st.Time)
		pose.Between(l, a.offset, st.scratch, a.drawn, 1)
		a.fadeStart, a.fadeEnd, a.until, a.released = st.Time, st.Time+st.cadence.Ticks(releaseFade), math.Inf(-1), true
	}
}

// Place sets a driven actor's pose.
func (st *Stage) Place(a *Actor, at []float64) {
	if !slices.Equal(at, a.Drawn()) || a.movedIn == 0 {
		copy(a.drawn, at)
		a.projection.SetPose(a.Value, at)
		st.noteMoved(a)
	}
}

// FollowRefs gives a delegated actor the references of its newest sample, which change as targets come into view.
func (st *Stage) FollowRefs(a *Actor) {
	if newest := &a.Samples[len(a.Samples)-1]; a.referring && newest.Floor == a.Shown.Floor {
		a.Shown.Extras = newest.Extras
		st.relink(a)
	}
}

// Follow notes the pose that the game has itself given a driven actor.
func (st *Stage) Follow(a *Actor, at []float64) {
	if !slices.Equal(at, a.Drawn()) {
		copy(a.drawn, at)
		st.noteMoved(a)
	}
}

// hasMoved reports whether an actor is in Moved. One that glides is asked about only in a Draw.
func (st *Stage) hasMoved(a *Actor) bool { return a.gliding || a.movedIn == st.updates }

func (st *Stage) noteMoved(a *Actor) {
	if !st.hasMoved(a) {
		a.movedIn, a.cast.Moved = st.updates, append(a.cast.Moved, a)
	}
}

// Overwrite sets the fields of a driven actor that do not blend. shown holds the blobs that it was last given.
func (st *Stage) Overwrite(a *Actor, row []int32, blobs, shown [][]byte, refs []uint64) error {
	p, row := a.projection, st.withReliable(a, a.projection.Layout, row)
	lanes, refs := row[p.Layout.MotionLanes:len(p.Layout.Lanes)], st.onScreen(refs)
	if slices.Equal(lanes, a.discrete) && slices.EqualFunc(blobs, shown, bytes.Equal) && slices.Equal(refs, a.refs) {
		return nil
	}
	if a.movedIn != 0 {
		a.cast.Values.Changing(a)
		defer a.cast.Values.Changed(a)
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
		st.reseat(a, st.Find(refs[0]))
	}
	return nil
}

// reseat gives a driven actor another parent, and leaves it where it is drawn in the world.
func (st *Stage) reseat(a, parent *Actor) {
	if place := a.World(); parent != a.parent && st.adopt(a, parent) && a.movedIn != 0 {
		place.Within(parent.World()).Into(a.projection.Layout, a.drawn)
		a.projection.SetPose(a.Value, a.drawn)
	}
}

// Write sets the fields of a value that travel to one of an actor's samples.
func (st *Stage) Write(a *Actor, s *replica.Sample, value unsafe.Pointer) error {
	raw := Actor{Value: value, role: &role{Shown: *s, projection: a.cast.Binding.For(s.Viewer), referring: true}}
	if raw.projection.SetRow(value, a.Row(s)); s.Extras == nil {
		return nil
	}
	return st.showExtras(&raw, nil)
}

// NameOf returns how the server knows the actor with an ID.
func (st *Stage) NameOf(id uint64) wire.Name {
	if a := st.byID[id]; a != nil {
		return wire.Name{Slot: a.Slot, Born: a.Born}
	}
	return wire.Name{}
}

// Reached finds an appearance. It is reached once it is on screen as of a frame, and also once it is over; the actor
// is then nil.
func (st *Stage) Reached(name wire.Name, frame int64) (a *Actor, reached bool) {
	e := st.replica.Find(name.Slot, name.Born)
	if name.Born == 0 || e == nil || e.Born != name.Born {
		latest := st.replica.Find(name.Slot, math.MaxInt64)
		return nil, name.Born == 0 || latest != nil && latest.Born > name.Born
	}
	a, _ = e.User.(*Actor)
	switch {
	case a == nil:
		return nil, e.Left != 0
	case a.ID == 0:
		return nil, false
	case a.driven:
		return a, max(a.Shown.Frame, a.Confirmed) >= frame
	}
	st.wakeIfGliding(a)
	return a, a.Shown.Frame >= frame
}

// Await returns the IDs of a letter's references, once all that it names has been reached.
func (st *Stage) Await(l *wire.Letter) (refs []uint64, ready bool) {
	for _, name := range l.Needs {
		if a, reached := st.Reached(name, l.Frame); !reached || a != nil && a.fieldsLag(l.Frame) {
			return nil, false
		}
	}
	st.ids = st.ids[:0]
	for _, name := range l.Refs {
		a, reached := st.Reached(name, 0)
		if !reached {
			return nil, false
		}
		if st.ids = append(st.ids, 0); a != nil {
			st.ids[len(st.ids)-1] = a.ID
		}
	}
	return st.ids, true
}
