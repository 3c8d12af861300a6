package world

import (
	"bytes"
	"math"
	"slices"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/quantize"
	"github.com/afterimage/afterimage/internal/server/history"
)

// An entity that moves by less than a step a frame must not keep stopping and starting, so after a move of one step
// it is at rest only when this many frames have passed.
const creepFrames = 4

// A Capturer captures entities. Each goroutine needs its own, and no two may capture the same entity.
type Capturer struct {
	row []int32
	// packed holds each blob, and changed the same or nil where it is as it was.
	packed, changed [][]byte
	refs            []uint64
	packedRefs      []byte
	changes         Changes
}

// Capture records an entity's state for a frame.
func (c *Capturer) Capture(w *World, e *Entity, frame int64) {
	if e.Dead {
		return
	}
	c.changes = 0
	if e.Interval > 1 {
		c.changes = Slowed
	}
	resting := c.capture(w, e, &e.Public, e.Kind.layouts[0], frame, nil)
	c.changes |= e.Public.changes(frame, resting) * everyViewer
	if e.Kind.hasAudiences {
		resting = c.captureAudiences(w, e, frame) && resting
		c.capturePredicted(w, e, frame)
	}
	if e.Kind.withheld != nil {
		c.captureWithheld(e, frame)
	}
	e.Dormant = e.Asleep && resting
	if e.Dormant && !w.anyDormant.Load() {
		w.anyDormant.Store(true)
	}
	w.Changes[e.Index] = c.changes
}

func (c *Capturer) captureAudiences(w *World, e *Entity, frame int64) (resting bool) {
	resting = true
	for i, viewer := range audienceViewers[:audienceIndex[schema.PredictingStranger]] {
		wanted := viewer == schema.Owner && e.Access.Owner != 0 || viewer == schema.Teammate && e.Access.Team != ""
		if e.audiences[i] == nil && wanted && e.Kind.layouts[viewer] != e.Kind.layouts[0] {
			e.audiences[i] = new(AudienceState)
		}
		if state := e.audiences[i]; state != nil {
			rests := c.capture(w, e, state, e.Kind.layouts[viewer], frame, nil)
			c.changes, resting = c.changes&^((1|Resting)<<viewer)|state.changes(frame, rests)<<viewer, resting && rests
		}
	}
	return resting
}

// capturePredicted gives each state the rest of its audience's. One of its own would tell a client for how long others
// have predicted the entity.
func (c *Capturer) capturePredicted(w *World, e *Entity, frame int64) {
	for i := audienceIndex[schema.PredictingStranger]; i < len(e.audiences); i++ {
		state, viewer := e.audiences[i], audienceViewers[i]
		if state == nil {
			continue
		}
		if state.lease--; state.lease == 0 {
			state.Close()
			e.audiences[i] = nil
			continue
		}
		c.capture(w, e, state, e.Kind.layouts[viewer], frame, e.For(viewer.Audience()))
	}
}

func (state *AudienceState) changes(frame int64, resting bool) (changes Changes) {
	if state.Changed == frame {
		changes = 1
	}
	if resting {
		changes |= Resting
	}
	return changes
}

// capture records one state, which rests when another does, if that is given.
func (c *Capturer) capture(w *World, e *Entity, state *AudienceState, layout *AudienceLayout, frame int64, restsWith *AudienceState) (resting bool) {
	first, last := !state.IsOpen(), layout.zero
	if !first {
		last = state.Row(state.Newest())
	}
	c.row = append(c.row[:0], last...)
	row := c.row
	layout.Projection.Quantize(e.Value, row, &e.Kind.faults)
	c.changed = c.changed[:0]
	blobsChanged := len(layout.Blobs) > 0 && c.captureBlobs(e, &state.Track, layout.Projection, &e.Kind.faults)
	if layout.MaxRefs > 0 {
		c.captureRefs(e, state, layout)
	}

	var steps uint32
	for i, was := range last[:layout.MotionLanes] {
		steps |= uint32(max(row[i]-was, was-row[i]))
	}
	if state == &e.Public && layout.Position >= 0 && (steps != 0 || first) {
		e.updatePosition(w, layout, row, first)
	}
	switch {
	case restsWith != nil:
		resting = restsWith.Audience.Status(restsWith.Row(restsWith.Newest())).Resting()
	case first || state.newViewers: // new viewers must not learn whether there were others before
		resting, state.movedFar, state.stillFor, state.newViewers = !hasVelocity(layout, row), true, 0, false
	default:
		resting = state.rests(steps, layout.Status(last).Resting())
	}
	layout.SetStatus(row, schema.NewStatus(e.teleports, resting))

	onlyMotion := !blobsChanged && slices.Equal(row[layout.MotionLanes:], last[layout.MotionLanes:])
	switch {
	case first:
		state.Open(layout.pool, frame, row, c.changed)
		state.Audience, state.statusSince = layout, frame
	case !resting || !onlyMotion || steps != 0: // a pause short of rest is a change too, or clients would extrapolate
		sameStatus, sameFolds := layout.Status(row) == layout.Status(last), layout.sameFolds(row, last)
		state.Push(frame, row, c.changed)
		state.updateSteady(frame, sameStatus, sameFolds, onlyMotion)
		if resting {
			state.Steady = SteadyAges{}
		}
	}
	return resting
}

func (state *AudienceState) updateSteady(frame int64, sameStatus, sameFolds, onlyMotion bool) {
	age := func(frames int64) uint8 { return uint8(min(frames, math.MaxUint8)) }
	was := state.Steady
	s := SteadyAges{OtherStatus: age(int64(was.OtherStatus) + 1)}
	if !sameStatus {
		s.OtherStatus, state.statusSince = age(frame-state.statusSince), frame
	}
	s.Moving = age(frame - state.statusSince)
	if sameFolds {
		s.Contiguous = age(min(int64(was.Contiguous)+1, int64(state.Run())))
	}
	if onlyMotion {
		s.OnlyMotion = age(int64(was.OnlyMotion) + 1)
	}
	state.Steady = s
}

func (l *AudienceLayout) sameFolds(row, last []int32) bool {
	for _, lane := range l.folds {
		if row[lane] != last[lane] {
			return false
		}
	}
	return true
}

// hasVelocity reports whether a new entity is moving, before there are two positions to compare.
func hasVelocity(layout *AudienceLayout, row []int32) bool {
	var velocity [3]float64
	if layout.Velocity >= 0 {
		layout.Motions[layout.Velocity].Read(row, velocity[:])
	}
	return velocity != [3]float64{}
}

func (state *AudienceState) rests(steps uint32, wasResting bool) bool {
	if steps != 0 {
		state.stillFor, state.movedFar = 0, steps > 1
		return false
	}
	if !wasResting {
		state.stillFor++
	}
	return wasResting || state.movedFar || state.stillFor >= creepFrames
}

func (c *Capturer) captureBlobs(e *Entity, track *history.Track, p *bind.Projection, faults bind.Faults) (changed bool) {
	for len(c.packed) < len(p.Layout.Blobs) {
		c.packed = append(c.packed, []byte{})
	}
	for i := range p.Layout.Blobs {
		var last []byte
		if track.IsOpen() {
			last = track.Blobs()[i]
		}
		c.packed[i] = p.AppendBlob(c.packed[i][:0], i, e.Value, last, faults)
		c.changed = append(c.changed, nil)
		if !bytes.Equal(c.packed[i], last) {
			c.changed[i], changed = c.packed[i], true
		}
	}
	return changed
}

func (c *Capturer) captureRefs(e *Entity, state *AudienceState, layout *AudienceLayout) {
	c.refs = layout.Projection.AppendRefs(c.refs[:0], e.Value)
	if !slices.Equal(c.refs, state.Refs) {
		state.Refs = append(state.Refs[:0], c.refs...)
		c.changes |= NewRefs
	}
}

// updatePosition updates the entity's position, and notices a move too fast to be anything but a teleport.
func (e *Entity) updatePosition(w *World, layout *AudienceLayout, row []int32, first bool) {
	var at [3]float64
	position := &layout.Motions[layout.Position]
	if lanes := row[position.Lane:]; position.Encoding == schema.Stepped && position.Dims == 3 {
		step, origin := position.Step, position.Origin
		at[0], at[1] = quantize.Stepped(lanes[0], step, origin), quantize.Stepped(lanes[1], step, origin)
		at[2] = quantize.Stepped(lanes[2], step, origin)
	} else {
		position.Read(row, at[:])
	}
	if speed := layout.Projection.TeleportSpeed; speed > 0 && !first && !e.reattached() {
		var was [3]float64
		position.Read(e.Public.Row(e.Public.Newest()), was[:])
		cadence := w.config.Cadence
		if vec(&at).Distance(vec(&was)) > float32(speed*float64(cadence.LongestGap())/float64(cadence.TickRate)) {
			e.teleports++
		}
	}
	w.setPosition(e, &at)
}

func (w *World) setPosition(e *Entity, at *[3]float64) {
	if w.config.IgnoreHeight {
		at[1] = 0
	}
	info, to := &w.CullInfo[e.Index], vec(at)
	if move := to.Sub(info.Pos); move != (geom.Vec3{}) {
		info.lastMove2 = uint16(math.Float32bits(move.Dot(move)) >> 16)
	}
	info.Pos = to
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
