package codec

import (
	"math"

	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/schema"
)

const (
	one      = entropy.One
	oneShift = 8
	// maxAhead and maxStep keep every product of a forecast below 2^53.
	maxAhead = 64 * one
	maxStep  = 1 << 22
)

// An Outlook is all that a basis says about where an entity is going. It does not depend on how far ahead one looks,
// so one survey serves every frame that builds on the same samples.
type Outlook struct {
	// Axes has one element for each motion lane. Survey grows it if it must.
	Axes []Axis
	// Time ahead is measured in gaps, of which there are this many in span ticks.
	span  int64
	gaps  int8
	count int8 // samples that showed the present motion
	// sparse samples came at odd times, when the client's picture had gone wrong. Others form a steady stream.
	sparse bool
}

// An Axis is the forecast for one lane, relative to its newest sample and in fixed point.
type Axis struct {
	at, slope, curve int64
	// The forecast is expected to be off by spread, and by unrest times a growth that depends on the lead.
	spread, unrest int32
	moving         bool
	// halted is set if the axis did not move between the newest two samples.
	halted bool
}

// A lead is how far past the newest sample a record lies.
type lead struct{ gaps, accelerated, growth int64 }

func (o *Outlook) lead(ticks int64) lead {
	gaps := min(ticks, 1<<30) * one
	if o.span != int64(o.gaps) {
		gaps = gaps * int64(o.gaps) / o.span
	}
	gaps = min(gaps, maxAhead)
	accelerated := gaps * (gaps + one) >> (oneShift + 1)
	return lead{gaps, accelerated, accelerated*9>>5 + gaps*3>>3}
}

func (a *Axis) forecast(l *lead) (guess, spread int64) {
	guess = a.at + (a.slope*l.gaps+a.curve*l.accelerated)>>oneShift
	return guess, int64(a.spread) + int64(a.unrest)*l.growth>>oneShift
}

func (a *Axis) set(at, slope, curve, spread, unrest int64) {
	a.at, a.slope, a.curve = at, slope, curve
	a.spread, a.unrest = int32(min(spread, math.MaxInt32)), int32(min(unrest, math.MaxInt32))
}

// Survey works out the Outlook of a basis's usable samples.
func (c *Coder) Survey(o *Outlook, l *schema.Layout, b *Basis) {
	if len(o.Axes) < l.MotionLanes {
		o.Axes = make([]Axis, l.MotionLanes)
	}
	w := &c.window
	w.frame(l, b)
	o.count, o.sparse = int8(w.count), w.sparse
	switch {
	case w.count == 1:
		o.gaps, o.span = 1, 1
	case w.sparse:
		o.gaps, o.span = 1, w.ages[1]
	default:
		o.gaps, o.span = int8(w.count-1), w.ages[w.count-1]
	}
	for i := range l.Motions {
		if m := &l.Motions[i]; isFolded(m) {
			w.surveyRotation(o.Axes[m.Lane:][:4], b, m.Lane, unitOf(l, m))
		} else {
			w.surveyVector(o.Axes, b, m)
		}
	}
}

// A window is the part of a basis that tells how the entity is moving now: it ends at a rest or a teleport.
type window struct {
	count  int
	ages   [MaxBasis]int64 // ticks before the newest sample
	sparse bool
	even   bool // all gaps are equal
	rested bool // the newest sample is at rest

	// The moving axes of one vector, their past relative to the newest sample, and where their forecasts go.
	axes int
	past [4][MaxBasis]int64
	into [4]*Axis
}

func (w *window) frame(l *schema.Layout, b *Basis) {
	newest := l.Status(b.Rows[0])
	count, shortest, longest := 1, int64(1<<62), int64(0)
	w.rested, w.sparse, w.even = newest.Resting(), b.OnCourse, true
	if b.isSteady(l) {
		w.count, w.ages[1], w.ages[MaxBasis-1] = MaxBasis, b.Ticks[0]-b.Ticks[1], b.Ticks[0]-b.Ticks[MaxBasis-1]
		return
	}
	for status := newest; count < b.Usable && !status.Resting(); count++ {
		if status = l.Status(b.Rows[count]); status.Teleports() != newest.Teleports() {
			break
		}
		gap := b.Ticks[count-1] - b.Ticks[count]
		shortest, longest = min(shortest, gap), max(longest, gap)
		if longest > 3*shortest && !w.sparse {
			if count > 2 {
				break
			}
			w.sparse = true
		}
		w.even = shortest == longest
		w.ages[count] = b.Ticks[0] - b.Ticks[count]
	}
	w.count = count
}

// isSteady reports whether the basis is the usual one: full, evenly spaced and all of one motion.
func (b *Basis) isSteady(l *schema.Layout) bool {
	if b.Usable < MaxBasis || b.OnCourse || l.Status(b.Rows[0]).Resting() {
		return false
	}
	status, gap := l.Status(b.Rows[0]), b.Ticks[0]-b.Ticks[1]
	for i := 1; i < MaxBasis; i++ {
		if l.Status(b.Rows[i]) != status || b.Ticks[i-1]-b.Ticks[i] != gap {
			return false
		}
	}
	return true
}

// strideOf returns the lanes to each component, and the spare bits to shift out so that differences wrap.
func strideOf(m *schema.Motion) (stride int, spare uint) {
	if m.Grain == schema.Float64 {
		return 2, 0
	}
	if m.Grain == schema.Stepped && m.Shape == schema.Angle {
		return 1, uint(32 - m.Bits)
	}
	return 1, 0
}

func (w *window) surveyVector(axes []Axis, b *Basis, m *schema.Motion) {
	stride, spare := strideOf(m)
	w.axes = 0
	for lane := m.Lane; lane < m.Lane+m.Lanes; lane += stride {
		past, a := &w.past[w.axes], &axes[lane]
		if a.moving = gather(past, b, w.count, lane, spare) || w.count == 1; a.moving {
			a.halted = w.count == 1 || past[1] == 0
			w.into[w.axes] = a
			w.axes++
		}
	}
	if w.axes > 0 {
		w.predict()
	}
}

// gather fills in a lane's past relative to its newest sample, and reports whether it moved.
func gather(past *[MaxBasis]int64, b *Basis, count, lane int, spare uint) bool {
	newer := b.Rows[0][lane]
	if count == MaxBasis { // nearly always, and worth writing out
		r := &b.Rows
		x1, x2, x3, x4 := r[1][lane]-newer, r[2][lane]-newer, r[3][lane]-newer, r[4][lane]-newer
		x5, x6, x7 := r[5][lane]-newer, r[6][lane]-newer, r[7][lane]-newer
		if x1|x2|x3|x4|x5|x6|x7 == 0 {
			return false
		}
		// Samples this close to the newest have no step between them that wraps or is too long.
		near := min(int32(1<<30)>>(spare&31), maxStep/2)
		if uint32((x1+near)|(x2+near)|(x3+near)|(x4+near)|(x5+near)|(x6+near)|(x7+near)) < uint32(2*near) {
			past[1], past[2], past[3], past[4] = int64(x1)*one, int64(x2)*one, int64(x3)*one, int64(x4)*one
			past[5], past[6], past[7] = int64(x5)*one, int64(x6)*one, int64(x7)*one
			return true
		}
	}
	var at, moved int64
	for i := 1; i < count && i < MaxBasis; i++ {
		older := b.Rows[i][lane]
		step := int64(wrap(older-newer, spare))
		at += min(max(step, -maxStep), maxStep) << oneShift
		past[i], moved, newer = at, moved|step, older
	}
	return moved != 0
}
