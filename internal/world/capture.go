package world

import (
	"bytes"
	"math"
	"slices"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/quantize"
	"github.com/afterimage/afterimage/internal/schema"
)

// An entity that creeps by less than a step a frame must not keep stopping and starting, so after a move of one step
// it is at rest only when this many frames have passed.
const creepFrames = 4

// A Camera captures entities. Each goroutine needs its own, and no two may capture the same entity.
type Camera struct {
	row    []int32
	blobs  [][]byte
	packed []byte
}

// Capture records an entity's state for a frame.
func (cam *Camera) Capture(w *World, e *Entity, frame int64) {
	if e.Dead {
		return
	}
	resting := cam.capture(w, e, &e.Public, e.Kind.forms[0], frame)
	changed := e.Public.Changed == frame
	for i := 0; e.Kind.hasSpecial && i < len(e.special); i++ {
		viewer := schema.Viewer(i + 1)
		wanted := viewer == schema.Owner && e.Access.Owner != 0 || viewer == schema.Teammate && e.Access.Team != ""
		if e.special[i] == nil && wanted && e.Kind.forms[viewer] != e.Kind.forms[0] {
			e.special[i] = new(Copy)
		}
		if e.special[i] != nil {
			resting = cam.capture(w, e, e.special[i], e.Kind.forms[viewer], frame) && resting
			changed = changed || e.special[i].Changed == frame
		}
	}
	if e.Dormant = e.Asleep && resting; e.Dormant && !w.anySettled.Load() {
		w.anySettled.Store(true)
	}
	if w.Changed[e.Index] = 0; changed {
		w.Changed[e.Index] = 1
	}
}

func (cam *Camera) capture(w *World, e *Entity, c *Copy, form *Form, frame int64) (resting bool) {
	first, last := !c.IsOpen(), form.zero
	if !first {
		last = c.Row(c.Newest())
	}
	cam.row = append(cam.row[:0], last...)
	row := cam.row
	form.Projection.Quantize(e.Value, row, &e.Kind.faults)
	cam.blobs = cam.blobs[:0]
	blobsChanged := len(form.Blobs) > 0 && cam.captureBlobs(e, c, form)
	if form.MaxRefs > 0 {
		c.Refs = form.Projection.AppendRefs(c.Refs[:0], e.Value)
	}

	var steps uint32
	for i, was := range last[:form.MotionLanes] {
		steps |= uint32(max(row[i]-was, was-row[i]))
	}
	if c == &e.Public && form.Position >= 0 && (steps != 0 || first) {
		e.place(w, form, row, first)
	}
	if first {
		resting, c.brisk = !hasVelocity(form, row), true
	} else {
		resting = c.rests(steps, form.Status(last).Resting())
	}
	form.SetStatus(row, schema.NewStatus(e.teleports, resting))

	switch {
	case first:
		c.Open(form.pool, frame, row, cam.blobs)
		c.Form, c.Changed, c.underWay = form, frame, 0
	case !resting || blobsChanged || !slices.Equal(row[form.MotionLanes:], last[form.MotionLanes:]):
		if resting || c.Changed != frame-1 || form.Status(row) != form.Status(last) {
			c.underWay = 0
		}
		c.Push(frame, row, cam.blobs) // a pause short of rest is news too, or clients would extrapolate
		c.Changed = frame
	}
	if !resting && c.underWay < math.MaxInt16 {
		c.underWay++
	}
	return resting
}

// hasVelocity tells of a new entity that it is under way, before there is any move to see.
func hasVelocity(form *Form, row []int32) bool {
	var velocity [3]float64
	if form.Velocity >= 0 {
		form.Motions[form.Velocity].Read(row, velocity[:])
	}
	return velocity != [3]float64{}
}

func (c *Copy) rests(steps uint32, wasResting bool) bool {
	if steps != 0 {
		c.stillFor, c.brisk = 0, steps > 1
		return false
	}
	if !wasResting {
		c.stillFor++
	}
	return wasResting || c.brisk || c.stillFor >= creepFrames
}

// captureBlobs fills cam.blobs, sharing each blob that is as it was.
func (cam *Camera) captureBlobs(e *Entity, c *Copy, form *Form) (changed bool) {
	for i := range form.Blobs {
		var blob []byte
		if c.IsOpen() {
			blob = c.Blobs(c.Newest())[i]
		}
		cam.packed = form.Projection.AppendBlob(cam.packed[:0], i, e.Value, blob, &e.Kind.faults)
		if !bytes.Equal(cam.packed, blob) {
			blob, changed = slices.Clone(cam.packed), true
		}
		cam.blobs = append(cam.blobs, blob)
	}
	return changed
}

// place updates the entity's position, and notices a move too fast to be anything but a teleport.
func (e *Entity) place(w *World, form *Form, row []int32, first bool) {
	var at [3]float64
	position := &form.Motions[form.Position]
	if lanes := row[position.Lane:]; position.Grain == schema.Stepped && position.Dims == 3 {
		step, origin := position.Step, position.Origin
		at[0], at[1] = quantize.Stepped(lanes[0], step, origin), quantize.Stepped(lanes[1], step, origin)
		at[2] = quantize.Stepped(lanes[2], step, origin)
	} else {
		position.Read(row, at[:])
	}
	if speed := form.Projection.TeleportSpeed; speed > 0 && !first && !e.reattached() {
		var was [3]float64
		position.Read(e.Public.Row(e.Public.Newest()), was[:])
		cadence := w.config.Cadence
		if vec(&at).Distance(vec(&was)) > float32(speed*float64(cadence.LongestGap())/float64(cadence.TickRate)) {
			e.teleports++
		}
	}
	w.mark(e, &at)
}

func (w *World) mark(e *Entity, at *[3]float64) {
	if w.config.IgnoreHeight {
		at[1] = 0
	}
	w.Markers[e.Index].Pos = vec(at)
}

// vec keeps coordinates where squared distances cannot overflow.
func vec(at *[3]float64) geom.Vec3 {
	const far = Everywhere / 8
	bounded := func(v float64) float32 {
		if v > far {
			return far
		} else if v < -far {
			return -far
		}
		return float32(v)
	}
	return geom.Vec3{X: bounded(at[0]), Y: bounded(at[1]), Z: bounded(at[2])}
}
