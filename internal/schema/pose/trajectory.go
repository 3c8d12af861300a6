package pose

import (
	"math"
	"time"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/quantize"
)

// A Sample is a row at a tick. One with no row stands for none.
type Sample struct {
	Tick int64
	Row  []int32
}

// A Trajectory is motion at a steady rate, from one time to another and still after that.
type Trajectory struct {
	Start, End float64
	memory     []float64
}

// Use gives the trajectory its memory: two poses' worth.
func (tr *Trajectory) Use(memory []float64) { tr.memory = memory }

func (tr *Trajectory) parts() (origin, rate []float64) {
	half := len(tr.memory) >> 1
	return tr.memory[:half], tr.memory[half:]
}

// At sets out to the pose at a time.
func (tr *Trajectory) At(l *schema.Layout, out []float64, t float64) {
	origin, rate := tr.parts()
	Move(l, out, origin, rate, max(min(t, tr.End)-tr.Start, 0))
}

// Set makes the trajectory the same as another, in its own memory.
func (tr *Trajectory) Set(l *schema.Layout, other *Trajectory) {
	tr.Start, tr.End = other.Start, other.End
	origin, rate := tr.parts()
	otherOrigin, otherRate := other.parts()
	copy(origin, otherOrigin[:l.PoseLen])
	copy(rate, otherRate[:l.PoseLen])
}

// Hold stays at a pose.
func (tr *Trajectory) Hold(at []float64) {
	origin, rate := tr.parts()
	copy(origin, at)
	clear(rate)
	tr.Start, tr.End = 0, 0
}

// Interpolate goes straight from one sample to a later one.
func (tr *Trajectory) Interpolate(l *schema.Layout, from, to Sample) {
	tr.Start, tr.End = float64(from.Tick), float64(to.Tick)
	origin, rate := tr.parts()
	scale := 1 / (tr.End - tr.Start)
	for i := range l.Motions {
		m := &l.Motions[i]
		if m.Encoding != schema.Stepped || m.Shape == schema.Rotation {
			m.Read(from.Row, origin[m.Pose:])
			m.Read(to.Row, rate[m.Pose:])
			between(m, rate, origin, rate, scale)
			continue
		}
		// The same, written out for the usual kinds.
		if m.Shape == schema.Angle {
			was := quantize.Stepped(from.Row[m.Lane], m.Step, m.Origin)
			origin[m.Pose], rate[m.Pose] = was, arc(was, quantize.Stepped(to.Row[m.Lane], m.Step, m.Origin))*scale
			continue
		}
		starts, step, zero := origin[m.Pose:m.Pose+m.Dims], m.Step, m.Origin
		rates, was, is := rate[m.Pose:][:len(starts)], from.Row[m.Lane:][:len(starts)], to.Row[m.Lane:][:len(starts)]
		for d := range starts {
			start := quantize.Stepped(was[d], step, zero)
			starts[d], rates[d] = start, (quantize.Stepped(is[d], step, zero)-start)*scale
		}
	}
}

// Retarget leaves the trajectory at a time, and heads straight for a later sample.
func (tr *Trajectory) Retarget(l *schema.Layout, t float64, to Sample) {
	origin, rate := tr.parts()
	if t > tr.Start {
		tr.At(l, origin, t)
	}
	tr.Start, tr.End = t, float64(to.Tick)
	l.Pose(to.Row, rate)
	Between(l, rate, origin, rate, 1/(tr.End-tr.Start))
}

// A velocity taken from two samples is trusted for this many times the gap between them, and at least for a
// quarter of a second.
const trustedGaps = 8

// Extrapolate carries on from a sample as the type's smoothing says: positions and rotations keep their velocity for a
// while, and other values hold. The sample before may be missing.
func (tr *Trajectory) Extrapolate(l *schema.Layout, smoothing schema.Smoothing, tickRate int, before, s Sample) {
	origin, rate := tr.parts()
	l.Pose(s.Row, origin)
	clear(rate)
	if before.Row == nil {
		before = s
	}
	ticks, gap := coastLimit(l, smoothing, tickRate, before.Row, s.Row, s.Tick-before.Tick)
	tr.Start, tr.End = float64(s.Tick), float64(s.Tick)+ticks
	if ticks == 0 {
		return
	}
	if gap > 0 {
		l.Pose(before.Row, rate)
		Between(l, rate, rate, origin, 1/gap)
		for i := range l.Motions {
			if m := &l.Motions[i]; m.Shape == schema.Linear && i != l.Position {
				clear(rate[m.Pose:][:m.Dims])
			}
		}
	}
	if l.Velocity >= 0 && l.Position >= 0 {
		position, velocity := &l.Motions[l.Position], &l.Motions[l.Velocity]
		for d := range position.Dims {
			rate[position.Pose+d] = origin[velocity.Pose+d] / float64(tickRate)
		}
	}
}

// coastLimit returns for how many ticks a row may be extrapolated. It also returns gap, the ticks since the earlier
// row, or 0 if that gives no velocity.
func coastLimit(l *schema.Layout, s schema.Smoothing, tickRate int, earlier, row []int32, gap int64) (_, _ float64) {
	status := l.Status(row)
	if s.Mode != schema.Extrapolate || status.Resting() {
		return 0, 0
	}
	if gap > 0 && l.Status(earlier).Teleports() != status.Teleports() {
		gap = 0
	}
	limit := s.CoastSeconds * float64(tickRate)
	if l.Velocity < 0 || l.Position < 0 {
		// In quarters of a tick, as comparing integers is quicker.
		if trusted := float64(max(4*trustedGaps*gap, int64(tickRate))*min(gap, 1)) / 4; trusted < limit {
			limit = trusted
		}
	}
	return limit, float64(gap)
}

// A Leg is the samples of one layout that decide what is drawn from one of them on.
type Leg struct {
	// Before, which gives From its velocity, and To may be missing.
	Before, From, To Sample
	// Turn, unless 0, is the tick up to which extrapolating From was good enough.
	Turn int64
}

// Follow sets the trajectory for a time within a leg. It returns the time up to which that holds, and whether it builds
// on the sample before.
func (tr *Trajectory) Follow(l *schema.Layout, s schema.Smoothing, tickRate int, leg *Leg, t float64) (until float64, coasts bool) {
	blends := leg.To.Row != nil && Blends(l, s, leg.From, leg.To)
	if blends && leg.Turn == 0 {
		tr.Interpolate(l, leg.From, leg.To)
		return float64(leg.To.Tick), false
	}
	tr.Extrapolate(l, s, tickRate, leg.Before, leg.From)
	switch turn := float64(leg.Turn); {
	case leg.To.Row == nil:
		return math.Inf(1), true
	case blends && t < turn:
		return turn, true
	case blends:
		tr.Retarget(l, turn, leg.To)
	}
	return float64(leg.To.Tick), true
}

// A correction fades over the gap between the samples that caused it, within these bounds.
const (
	MinFade = 100 * time.Millisecond
	MaxFade = 600 * time.Millisecond
)

// Blends reports whether a client interpolates between two samples of one layout.
func Blends(l *schema.Layout, smoothing schema.Smoothing, from, to Sample) bool {
	return smoothing.Mode != schema.Snap && l.Status(from.Row).Teleports() == l.Status(to.Row).Teleports()
}
