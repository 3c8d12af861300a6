package rewind

import (
	"math"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/pose"
	"github.com/afterimage/afterimage/internal/server/input"
	"github.com/afterimage/afterimage/internal/server/world"
)

const (
	// A client may say that it drew its own entity this much travel away from where the history puts it.
	leeway      = 50 * time.Millisecond
	leewayTicks = 3
	// Travel is measured at the top speed of this long a time.
	speedMemory = 250 * time.Millisecond
)

// asPredicted gives an entity that the client draws ahead of the rest, mostly within the tick that is being run.
func (r *Rewinder) asPredicted(e *world.Entity, state *world.AudienceState, v *View) (m moment, ok bool) {
	if m, ok = r.asItWas(e, state, v.OwnTime); !ok {
		return m, false
	}
	var speed float64
	if v.OwnTime > m.time {
		speed = r.carryOn(e, &m, v.OwnTime)
	}
	if v.Drawn != nil && e.Access.Owner == v.Client.ID && m.state.Audience.Position >= 0 {
		if i := slices.IndexFunc(*v.Drawn, func(d input.Drawn) bool { return d.Entity == e.ID }); i >= 0 {
			r.moveTowards(&m, (*v.Drawn)[i].Pos, max(speed, r.topSpeed(&m)))
		}
	}
	return m, true
}

// carryOn takes a moment beyond the newest frame: towards the game's value if that is newer, and otherwise
// at its last velocity. It returns the speed.
func (r *Rewinder) carryOn(e *world.Entity, m *moment, t float64) float64 {
	l, newest := m.state.Audience, r.sampleOf(&m.state.Track, m.frame)
	r.row = append(r.row[:0], newest.Row...)
	l.Projection.Quantize(e.Value, r.row, nil)
	from, to := newest, pose.Sample{Tick: max(r.step.Tick-1, newest.Tick+1), Row: r.row}
	if newest.Tick == r.step.Tick-1 && slices.Equal(r.row[:l.MotionLanes], newest.Row[:l.MotionLanes]) {
		from, to = r.sampleOf(&m.state.Track, m.frame-1), newest
	}
	if from.Row == nil || l.Status(from.Row).Teleports() != l.Status(newest.Row).Teleports() ||
		l.Status(newest.Row).Teleports() != schema.NewStatus(e.Teleports(), false).Teleports() {
		return 0
	}
	r.trajectory.Interpolate(l.Layout, from, to)
	r.trajectory.End = t
	r.trajectory.At(l.Layout, m.pose, t)
	return r.speed(l.Layout, from, to)
}

// moveTowards takes the client's word for a position, as far as a fading correction could explain it.
func (r *Rewinder) moveTowards(m *moment, drawn [3]float32, speed float64) {
	l := m.state.Audience.Layout
	position, claimed := &l.Motions[l.Position], r.pose(other, l.PoseLen)
	copy(claimed, m.pose)
	for axis := range position.Dims {
		claimed[position.Pose+axis] = float64(drawn[axis])
	}
	distance := pose.Distance(l, m.pose, claimed)
	if distance == 0 || math.IsNaN(distance) || math.IsInf(distance, 0) {
		return
	}
	pose.Between(l, claimed, m.pose, claimed, 1)
	most := speed * max(r.cadence.Ticks(leeway), leewayTicks)
	pose.Move(l, m.pose, m.pose, claimed, min(most/distance, 1))
}

// topSpeed is in units a tick, and leaves out teleports.
func (r *Rewinder) topSpeed(m *moment) (speed float64) {
	l, track := m.state.Audience.Layout, &m.state.Track
	for frame := m.frame - int64(r.cadence.Frames(speedMemory)); frame <= m.frame; frame++ {
		from, to := r.sampleOf(track, frame), r.sampleOf(track, frame+1)
		if from.Row != nil && to.Row != nil && l.Status(from.Row).Teleports() == l.Status(to.Row).Teleports() {
			speed = max(speed, r.speed(l, from, to))
		}
	}
	return speed
}

func (r *Rewinder) speed(l *schema.Layout, from, to pose.Sample) float64 {
	a, b := r.pose(offset, l.PoseLen), r.pose(written, l.PoseLen)
	l.Pose(from.Row, a)
	l.Pose(to.Row, b)
	return pose.Distance(l, a, b) / float64(to.Tick-from.Tick)
}
