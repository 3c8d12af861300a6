package world

import (
	"bytes"
	"math"
	"slices"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/quantize"
)

// An entity that creeps by less than a step a frame must not keep stopping and starting, so after a move of one step
// it is at rest only when this many frames have passed.
const creepFrames = 4

// A Capturer captures entities. Each goroutine needs its own, and no two may capture the same entity.
type Capturer struct {
	row []int32
	// packed holds each blob, and changed the same or nil where it is as it was.
	packed, changed [][]byte
	refs            []uint64
	news            Changes
}

// Capture records an entity's state for a frame.
func (cr *Capturer) Capture(w *World, e *Entity, frame int64) {
	if e.Dead {
		return
	}
	if cr.news = 0; e.Interval > 1 {
		cr.news = Slowed
	}
	resting := cr.capture(w, e, &e.Public, e.Kind.forms[0], frame)
	cr.news |= e.Public.news(frame, resting) * everyViewer
	for i := 0; e.Kind.hasSpecial && i < len(e.special); i++ {
		viewer := schema.Viewer(i + 1)
		wanted := viewer == schema.Owner && e.Access.Owner != 0 || viewer == schema.Teammate && e.Access.Team != ""
		if e.special[i] == nil && wanted && e.Kind.forms[viewer] != e.Kind.forms[0] {
			e.special[i] = new(AudienceState)
		}
		if c := e.special[i]; c != nil {
			rests := cr.capture(w, e, c, e.Kind.forms[viewer], frame)
			cr.news, resting = cr.news&^((1|Resting)<<viewer)|c.news(frame, rests)<<viewer, resting && rests
		}
	}
	if e.Dormant = e.Asleep && resting; e.Dormant && !w.anySettled.Load() {
		w.anySettled.Store(true)
	}
	w.Changes[e.Index] = cr.news
}

func (c *AudienceState) news(frame int64, resting bool) (news Changes) {
	if c.Changed == frame {
		news = 1
	}
	if resting {
		news |= Resting
	}
	return news
}

func (cr *Capturer) capture(w *World, e *Entity, c *AudienceState, form *AudienceLayout, frame int64) (resting bool) {
	first, last := !c.IsOpen(), form.zero
	if !first {
		last = c.Row(c.Newest())
	}
	cr.row = append(cr.row[:0], last...)
	row := cr.row
	form.Projection.Quantize(e.Value, row, &e.Kind.faults)
	cr.changed = cr.changed[:0]
	blobsChanged := len(form.Blobs) > 0 && cr.captureBlobs(e, c, form)
	if form.MaxRefs > 0 {
		cr.captureRefs(e, c, form)
	}

	var steps uint32
	for i, was := range last[:form.MotionLanes] {
		steps |= uint32(max(row[i]-was, was-row[i]))
	}
	if c == &e.Public && form.Position >= 0 && (steps != 0 || first) {
		e.place(w, form, row, first)
	}
	if first || c.newViewers { // who must not learn whether there were others before
		resting, c.brisk, c.stillFor, c.newViewers = !hasVelocity(form, row), true, 0, false
	} else {
		resting = c.rests(steps, form.Status(last).Resting())
	}
	form.SetStatus(row, schema.NewStatus(e.teleports, resting))

	calm := !blobsChanged && slices.Equal(row[form.MotionLanes:], last[form.MotionLanes:])
	switch {
	case first:
		c.Open(form.pool, frame, row, cr.changed)
		c.Layout, c.statusSince = form, frame
	case !resting || !calm || steps != 0: // a pause short of rest is news too, or clients would extrapolate
		sameStatus, sameFolds := form.Status(row) == form.Status(last), form.sameFolds(row, last)
		c.Push(frame, row, cr.changed)
		if c.noteSteadiness(frame, sameStatus, sameFolds, calm); resting {
			c.Steady = Steadiness{}
		}
	}
	return resting
}

func (c *AudienceState) noteSteadiness(frame int64, sameStatus, sameFolds, calm bool) {
	age := func(frames int64) uint8 { return uint8(min(frames, math.MaxUint8)) }
	was := c.Steady
	s := Steadiness{Other: age(int64(was.Other) + 1)}
	if !sameStatus {
		s.Other, c.statusSince = age(frame-c.statusSince), frame
	}
	if s.Moving = age(frame - c.statusSince); sameFolds {
		s.Held = age(min(int64(was.Held)+1, int64(c.Run())))
	}
	if calm {
		s.Calm = age(int64(was.Calm) + 1)
	}
	c.Steady = s
}

func (f *AudienceLayout) sameFolds(row, last []int32) bool {
	for _, lane := range f.folds {
		if row[lane] != last[lane] {
			return false
		}
	}
	return true
}

// hasVelocity tells of a new entity that it is under way, before there is any move to see.
func hasVelocity(form *AudienceLayout, row []int32) bool {
	var velocity [3]float64
	if form.Velocity >= 0 {
		form.Motions[form.Velocity].Read(row, velocity[:])
	}
	return velocity != [3]float64{}
}

func (c *AudienceState) rests(steps uint32, wasResting bool) bool {
	if steps != 0 {
		c.stillFor, c.brisk = 0, steps > 1
		return false
	}
	if !wasResting {
		c.stillFor++
	}
	return wasResting || c.brisk || c.stillFor >= creepFrames
}

func (cr *Capturer) captureBlobs(e *Entity, c *AudienceState, form *AudienceLayout) (changed bool) {
	for len(cr.packed) < len(form.Blobs) {
		cr.packed = append(cr.packed, []byte{})
	}
	for i := range form.Blobs {
		var last []byte
		if c.IsOpen() {
			last = c.Blobs()[i]
		}
		cr.packed[i] = form.Projection.AppendBlob(cr.packed[i][:0], i, e.Value, last, &e.Kind.faults)
		if cr.changed = append(cr.changed, nil); !bytes.Equal(cr.packed[i], last) {
			cr.changed[i], changed = cr.packed[i], true
		}
	}
	return changed
}

func (cr *Capturer) captureRefs(e *Entity, c *AudienceState, form *AudienceLayout) {
	if cr.refs = form.Projection.AppendRefs(cr.refs[:0], e.Value); !slices.Equal(cr.refs, c.Refs) {
		c.Refs = append(c.Refs[:0], cr.refs...)
		cr.news |= NewRefs
	}
}

// place updates the entity's position, and notices a move too fast to be anything but a teleport.
func (e *Entity) place(w *World, form *AudienceLayout, row []int32, first bool) {
	var at [3]float64
	position := &form.Motions[form.Position]
	if lanes := row[position.Lane:]; position.Encoding == schema.Stepped && position.Dims == 3 {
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
