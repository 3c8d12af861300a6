package pose

import (
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/schema"
)

// A Deviation is how far an extrapolated pose is from the truth.
type Deviation struct {
	// Distance is that of the position, and Radians the most of any angle or rotation.
	Distance, Radians float32
	// Other is set if a motion differs that has neither unit, the velocity aside.
	Other bool
}

// An ErrorEstimator measures the Deviations of one layout. A server asks for that of every entity that it holds back,
// so it works on the lanes where it can.
type ErrorEstimator struct {
	layout    *schema.Layout
	smoothing schema.Smoothing
	tickRate  int
	// position is set if that is rounded, and has no velocity. rest are the motions that are neither it nor angles.
	position *schema.Motion
	angles   []schema.Motion // rounded ones
	rest     []int
}

// NewErrorEstimator returns the estimator of a layout.
func NewErrorEstimator(l *schema.Layout, smoothing schema.Smoothing, tickRate int) ErrorEstimator {
	est := ErrorEstimator{layout: l, smoothing: smoothing, tickRate: tickRate}
	for i, m := range l.Motions {
		switch stepped := m.Encoding == schema.Stepped; {
		case stepped && i == l.Position && l.Velocity < 0:
			est.position = &l.Motions[i]
		case stepped && m.Shape == schema.Angle:
			est.angles = append(est.angles, m)
		case i != l.Velocity:
			est.rest = append(est.rest, i)
		}
	}
	return est
}

// Measure extrapolates by ticks from the row was, and from the one gap ticks earlier, and compares the result with the
// true row, is. If gap is 0 there is no earlier row, and earlier must be was.
func (est *ErrorEstimator) Measure(earlier, was, is []int32, gap, ticks int64) (dev Deviation) {
	limit, span := coastLimit(est.layout, est.smoothing, est.tickRate, earlier, was, gap)
	var gaps float64
	elapsed := float64(ticks)
	if elapsed > limit {
		elapsed = limit
	}
	if span > 0 {
		gaps = elapsed / span
	}
	if m := est.position; m != nil {
		var sum float64
		for lane := m.Lane; lane < m.Lane+m.Lanes; lane++ {
			at := int64(was[lane])
			off := float64(at-int64(is[lane])) + float64(at-int64(earlier[lane]))*gaps
			sum += off * off
		}
		dev.Distance = float32(math.Sqrt(sum) * m.Step)
	}
	for i := range est.angles {
		m := &est.angles[i]
		// Half a turn either way counts as backwards, as in arc.
		spare := uint(32-m.Bits) & 31
		turned, toGo := (was[m.Lane]-earlier[m.Lane])<<spare>>spare, (is[m.Lane]-was[m.Lane])<<spare>>spare
		off := math.Abs(float64(turned)*gaps-float64(toGo)) * m.Step
		if off > math.Pi {
			off = math.Abs(arc(0, off))
		}
		dev.Radians = max(dev.Radians, float32(off))
	}
	for _, i := range est.rest {
		est.measureMotion(&dev, i, earlier, was, is, gaps, elapsed)
	}
	return dev
}

func (est *ErrorEstimator) measureMotion(dev *Deviation, i int, earlierRow, wasRow, isRow []int32, gaps, elapsed float64) {
	l, m := est.layout, &est.layout.Motions[i]
	same := func(a, b []int32) bool { return slices.Equal(a[m.Lane:][:m.Lanes], b[m.Lane:][:m.Lanes]) }
	if i != l.Position && same(wasRow, isRow) && (m.Shape == schema.Linear || same(earlierRow, wasRow)) {
		return
	}
	var earlier, was, is quat
	m.Read(earlierRow, earlier[:])
	m.Read(wasRow, was[:])
	m.Read(isRow, is[:])
	switch {
	case i == l.Position:
		shift := quat{was[0] - earlier[0], was[1] - earlier[1], was[2] - earlier[2]}
		if l.Velocity >= 0 {
			l.Motions[l.Velocity].Read(wasRow, shift[:])
			gaps = elapsed / float64(est.tickRate)
		}
		var sum float64
		for axis := range m.Dims {
			off := was[axis] + shift[axis]*gaps - is[axis]
			sum += off * off
		}
		dev.Distance = float32(math.Sqrt(sum))
	case m.Shape == schema.Linear:
		dev.Other = true
	case m.Shape == schema.Angle:
		dev.Radians = max(dev.Radians, float32(math.Abs(arc(was[0]+arc(earlier[0], was[0])*gaps, is[0]))))
	default:
		turn := turnBetween(&earlier, &was, 1)
		drawn := turned(&was, &turn, gaps)
		cosine := drawn[0]*is[0] + drawn[1]*is[1] + drawn[2]*is[2] + drawn[3]*is[3]
		dev.Radians = max(dev.Radians, float32(2*math.Acos(min(math.Abs(cosine), 1))))
	}
}
