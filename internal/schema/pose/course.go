package pose

import (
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

// Use gives the course its memory: two poses' worth.
func (c *Trajectory) Use(memory []float64) { c.memory = memory }

func (c *Trajectory) parts() (origin, rate []float64) {
	half := len(c.memory) >> 1
	return c.memory[:half], c.memory[half:]
}

func (c *Trajectory) elapsed(t float64) float64 { return max(min(t, c.End)-c.Start, 0) }

// At sets out to the pose at a time.
func (c *Trajectory) At(l *schema.Layout, out []float64, t float64) {
	origin, rate := c.parts()
	Move(l, out, origin, rate, c.elapsed(t))
}

// Set makes the course the same as another, in its own memory.
func (c *Trajectory) Set(l *schema.Layout, other *Trajectory) {
	c.Start, c.End = other.Start, other.End
	origin, rate := c.parts()
	otherOrigin, otherRate := other.parts()
	copy(origin, otherOrigin[:l.PoseLen])
	copy(rate, otherRate[:l.PoseLen])
}

// Hold stays at a sample.
func (c *Trajectory) Hold(l *schema.Layout, s Sample) {
	c.Start, c.End = float64(s.Tick), float64(s.Tick)
	origin, rate := c.parts()
	l.Pose(s.Row, origin)
	clear(rate)
}

// Join goes straight from one sample to a later one.
func (c *Trajectory) Join(l *schema.Layout, from, to Sample) {
	c.Start, c.End = float64(from.Tick), float64(to.Tick)
	origin, rate := c.parts()
	scale := 1 / (c.End - c.Start)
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

// Steer leaves the course at a time, and heads straight for a later sample.
func (c *Trajectory) Steer(l *schema.Layout, t float64, to Sample) {
	origin, rate := c.parts()
	if t > c.Start {
		c.At(l, origin, t)
	}
	c.Start, c.End = t, float64(to.Tick)
	l.Pose(to.Row, rate)
	Between(l, rate, origin, rate, 1/(c.End-c.Start))
}

// A velocity taken from two samples is trusted for this many times the gap between them, and at least for a
// quarter of a second.
const coastGaps = 8

// Coast carries on from a sample as the type's smoothing says: positions and rotations keep their velocity for a
// while, and other values hold. The sample before may be missing.
func (c *Trajectory) Coast(l *schema.Layout, smoothing schema.Smoothing, tickRate int, before, s Sample) {
	c.Hold(l, s)
	if before.Row == nil {
		before = s
	}
	ticks, gap := coasting(l, smoothing, tickRate, before.Row, s.Row, s.Tick-before.Tick)
	if c.End += ticks; ticks == 0 {
		return
	}
	origin, rate := c.parts()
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

// coasting returns for how many ticks a row coasts. It also returns gap, the ticks since the earlier row, or 0 if that
// gives no velocity.
func coasting(l *schema.Layout, smoothing schema.Smoothing, tickRate int, earlier, row []int32, gap int64) (_, _ float64) {
	status := l.Status(row)
	if smoothing.Mode != schema.Extrapolate || status.Resting() {
		return 0, 0
	}
	if gap > 0 && l.Status(earlier).Teleports() != status.Teleports() {
		gap = 0
	}
	limit := smoothing.CoastSeconds * float64(tickRate)
	if l.Velocity < 0 || l.Position < 0 {
		// In quarters of a tick, as comparing integers is quicker.
		if trusted := float64(max(4*coastGaps*gap, int64(tickRate))*min(gap, 1)) / 4; trusted < limit {
			limit = trusted
		}
	}
	return limit, float64(gap)
}

// Blends reports whether a client draws the way between two samples of one layout.
func Blends(l *schema.Layout, smoothing schema.Smoothing, from, to Sample) bool {
	return smoothing.Mode != schema.Snap && l.Status(from.Row).Teleports() == l.Status(to.Row).Teleports()
}
