package pose

import (
	"math"

	"github.com/afterimage/afterimage/internal/schema"
)

// A Sample is a row at a tick. One with no row stands for none.
type Sample struct {
	Tick int64
	Row  []int32
}

// A Course is motion at a steady rate, from one time to another and still after that.
type Course struct {
	Start, End float64
	origin     []float64
	rate       []float64
}

// Use gives the course its memory: two poses' worth.
func (c *Course) Use(memory []float64) {
	c.origin, c.rate = memory[:len(memory)/2], memory[len(memory)/2:]
}

// At sets out to the pose at a time.
func (c *Course) At(l *schema.Layout, out []float64, t float64) {
	Move(l, out, c.origin, c.rate, max(min(t, c.End)-c.Start, 0))
}

// Hold stays at a sample.
func (c *Course) Hold(l *schema.Layout, s Sample) {
	c.Start, c.End = float64(s.Tick), float64(s.Tick)
	l.Pose(s.Row, c.origin)
	clear(c.rate)
}

// Steer leaves the course at a time, and heads straight for a later sample.
func (c *Course) Steer(l *schema.Layout, t float64, to Sample) {
	if t > c.Start {
		c.At(l, c.origin, t)
	}
	c.Start, c.End = t, float64(to.Tick)
	l.Pose(to.Row, c.rate)
	Between(l, c.rate, c.origin, c.rate, 1/(c.End-c.Start))
}

// A velocity taken from two samples is trusted for this many times the gap between them, and at least a moment.
const (
	coastGaps      = 8
	minCoastSecond = 0.25
)

// Coast carries on from a sample as the type's smoothing says: positions and rotations keep their velocity for a
// while, and other values hold. The sample before may be missing.
func (c *Course) Coast(l *schema.Layout, smoothing schema.Smoothing, tickRate int, before, s Sample) {
	c.Hold(l, s)
	status := l.Status(s.Row)
	if smoothing.Mode != schema.Extrapolate || status.Resting() {
		return
	}
	limit := smoothing.CoastSeconds * float64(tickRate)
	if before.Row != nil && l.Status(before.Row).Teleports() == status.Teleports() {
		gap := float64(s.Tick - before.Tick)
		l.Pose(before.Row, c.rate)
		Between(l, c.rate, c.rate, c.origin, 1/gap)
		for i := range l.Motions {
			if m := &l.Motions[i]; m.Shape == schema.Linear && i != l.Position {
				clear(c.rate[m.Pose:][:m.Dims])
			}
		}
		c.End += min(limit, math.Max(coastGaps*gap, minCoastSecond*float64(tickRate)))
	}
	if l.Velocity >= 0 && l.Position >= 0 {
		position, velocity := &l.Motions[l.Position], &l.Motions[l.Velocity]
		for d := range position.Dims {
			c.rate[position.Pose+d] = c.origin[velocity.Pose+d] / float64(tickRate)
		}
		c.End = c.Start + limit
	}
}

// Blends reports whether a client draws the way between two samples of one layout.
func Blends(l *schema.Layout, smoothing schema.Smoothing, from, to Sample) bool {
	return smoothing.Mode != schema.Snap && l.Status(from.Row).Teleports() == l.Status(to.Row).Teleports()
}
