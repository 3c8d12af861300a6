package codec

import "math"

// This file forecasts the axes of one motion from their past. It learns nothing between records: how smooth the basis
// looks decides how much to trust a fitted line, the latest velocity or the acceleration, and how wide the spread is.
//
// All of it is float32, and each product is rounded by itself (see mul), so every platform agrees. The order of the
// operations and the constants are part of the wire format, and the kernel in asm/ repeats them.

// A class is a kind of basis, with weights of its own.
type class int32

const (
	afterJump class = iota
	single
	sparsePair // sparse samples came at odd times, when the client's picture had gone wrong
	sparse
	pair
	short
	long
	full
	classes
)

func classOf(samples int, onCourse bool) class {
	if onCourse {
		return min(class(samples), sparse)
	}
	return streamClasses[samples]
}

var streamClasses = [MaxBasis + 1]class{1: single, pair, short, short, long, long, long, full}

type byClass = [classes]float32

// A weightTable says how a forecast follows from a trend.
type weightTable struct {
	// The spread is floor, plus the unrest times its growth. That of an axis that has not moved is still.
	floor, still byClass
	// The growth is base, and more with the lead and its square.
	base, linear, squared byClass
	// The unrest is made of these parts of a trend.
	rough, latest, bend, pooledBend, pooledSpeed byClass
	// line and curve are the most that the fitted line and the acceleration count.
	line, curve byClass
	// noiseAbove is the roughness from which motion may be mere noise.
	noiseAbove byClass
}

const never = math.MaxFloat32

// The weights were fitted to generated motion of five kinds (drift, gait, key presses, waypoints and tumbling), at
// speeds from a fraction of a step to about a hundred steps a frame.
var weights = weightTable{
	floor:       byClass{2000, 30, 6, 4.6, 4.3, 0.44, 0.24, 0.11},
	still:       byClass{0, 0, 0.16, 0.06, 0.6, 0.29, 0.15, 0.016},
	base:        byClass{0, 0, 0.064, 0.4, 0.24, 0.05, 0.075, 0.23},
	linear:      byClass{0, 0, 0.026, 0.24, 0.017, 0.8, 0.1, 0.26},
	squared:     byClass{0, 0, 0, 0, 0.19, 0.28, 0.22, 0.28},
	rough:       byClass{0, 0, 0, 0.48, 0, 1.28, 0.36, 0.67},
	latest:      byClass{0, 0, 0, 0.55, 0, 0.41, 0.92, 0.15},
	bend:        byClass{0, 0, 0, 0, 0, 0.027, 0.056, 0.06},
	pooledBend:  byClass{0, 0, 0, 0, 0, 0.06, 0.025, 0.127},
	pooledSpeed: byClass{0, 0, 0.01, 0.004, 0.09, 0, 0.006, 0},
	line:        byClass{0, 0, 0, 0, 0, 0.59, 1, 1},
	curve:       byClass{0, 0, 0, 0, 0, 0.018, 0.004, 0.05},
	noiseAbove:  byClass{never, never, never, never, never, never, never, 32},
}

// mul keeps the compiler from fusing a product with a sum.
func mul(a, b float32) float32 { return float32(a * b) }

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

// clamp is quicker than min and max, which look out for NaNs.
func clamp(x, least, most float32) float32 {
	if x < least {
		return least
	}
	if x > most {
		return most
	}
	return x
}

// A timing is what the gaps of a basis say. Its unit of time is the gap between the newest two samples.
type timing struct {
	// perGap turns a step into a velocity. It is 0 where the basis has ended.
	perGap [MaxBasis]float32
	// The record is lead ahead, over which a steady acceleration adds up to accelerated.
	lead, accelerated, growth float32
}

func (t *timing) set(b *Basis) {
	unit := float32(max(b.Gaps[1], 1))
	for i := 1; i < MaxBasis && b.Gaps[i] != 0; i++ {
		t.perGap[i] = unit / float32(b.Gaps[i])
	}
	t.lead = clamp(float32(b.Gaps[0])/unit, 0, 64)
	t.accelerated = mul(mul(t.lead, t.lead+1), 0.5)
	w, c := &weights, b.class&(classes-1)
	t.growth = w.base[c] + mul(w.linear[c], t.lead) + mul(w.squared[c], t.accelerated)
}

// A trend sums up the past of one axis, relative to its newest sample.
type trend struct {
	velocity, latest float32 // the newest, and the size of its last change
	rough            float32 // the usual size of those changes, which rounding noise dominates
	curve, bend      float32 // the change across the whole basis and its size, which true acceleration dominates
	mean, slope      float32 // of a least-squares line
	still            bool
}

func (t *trend) set(b *Basis, tm *timing, lane int, spare uint) {
	lanes := b.Lanes[lane:]
	x0, x1, x2, x3 := lanes[b.At[0]], lanes[b.At[1]], lanes[b.At[2]], lanes[b.At[3]]
	x4, x5, x6, x7 := lanes[b.At[4]], lanes[b.At[5]], lanes[b.At[6]], lanes[b.At[7]]
	if (x0^x1)|(x0^x2)|(x0^x3)|(x0^x4)|(x0^x5)|(x0^x6)|(x0^x7) == 0 { // the same, but sooner
		*t = trend{still: b.Gaps[1] != 0}
		return
	}
	velocity := func(i int, step int32, newer float32) float32 {
		if b.Gaps[i] == 0 {
			return newer
		}
		return mul(float32(wrap(step, spare)), tm.perGap[i])
	}
	v1 := velocity(1, x0-x1, 0)
	v2 := velocity(2, x1-x2, v1)
	v3 := velocity(3, x2-x3, v2)
	v4 := velocity(4, x3-x4, v3)
	v5 := velocity(5, x4-x5, v4)
	v6 := velocity(6, x5-x6, v5)
	v7 := velocity(7, x6-x7, v6)
	t.velocity, t.latest = v1, abs(v1-v2)
	t.rough = mul(t.latest, 0.3) + mul(abs(v2-v3), 0.23) + mul(abs(v3-v4), 0.17) +
		mul(abs(v4-v5), 0.13) + mul(abs(v5-v6), 0.095) + mul(abs(v6-v7), 0.075)
	middle := (v2 - v5) + (v3 - v6)
	t.curve = middle + (v1 - v4)
	t.bend = mul(abs(t.curve)+abs(middle+(v4-v7)), 0.5)
	t.slope = mul(mul(v1+v7, 7)+mul(v2+v6, 12)+mul(v3+v5, 15)+mul(v4, 16), 1.0/84)
	sum := mul(v1, 7) + mul(v2, 6) + mul(v3, 5) + mul(v4, 4) + mul(v5, 3) + mul(v6, 2) + v7
	t.mean = mul(sum, -0.125)
	t.still = t.rough+abs(t.velocity) == 0 && b.Gaps[1] != 0
}

// A blend is what the axes of one motion share.
type blend struct {
	line, curve float32
	// rough is their mean roughness, and unrest the part of each one's that they have in common.
	rough, unrest float32
	// noise is set if the past says nothing of the future but its range.
	noise bool
}

func blendOf(trends []trend, c class) (bl blend) {
	var bend, speed, moving float32
	for i := range trends {
		t := &trends[i]
		bl.rough, bend, speed = bl.rough+t.rough, bend+t.bend, speed+abs(t.velocity)
		if !t.still {
			moving++
		}
	}
	if moving == 0 {
		return bl // a still axis does not use it
	}
	bl.rough, bend, speed = bl.rough/moving, bend/moving, speed/moving

	// Noise bends a basis no more than it roughens it; steady acceleration bends it nine times as much.
	w, smoothness := &weights, (bend+0.51)/(bl.rough+0.51)
	bl.line = mul(clamp(mul(2.75-smoothness, 0.53), 0, 1), w.line[c])
	bl.curve = mul(clamp(mul(smoothness-0.42, 0.74), 0, 1), w.curve[c])
	// Rounding can hide how slow motion wavers, but fast motion that looks straight is.
	bl.unrest = mul(w.pooledBend[c], bend) + mul(w.pooledSpeed[c], speed) + 3.65/(mul(speed, speed)+9.7)
	bl.noise = bl.rough > w.noiseAbove[c] && mul(bl.rough, 1.6) > bend && bl.rough > mul(speed, 0.8)
	return bl
}

// forecast returns how far an axis will have moved, and by about how much that will be off.
func (t *trend) forecast(tm *timing, bl *blend, c class) (guess, spread float32) {
	w, c := &weights, c&(classes-1)
	switch {
	case t.still:
		return 0, w.still[c]
	case bl.noise:
		return t.mean, mul(t.rough+bl.rough, 0.24)
	}
	offset := mul(t.mean+mul(t.slope, 3.5), bl.line)
	velocity := t.velocity + mul(t.slope-t.velocity, bl.line)
	guess = offset + mul(velocity, tm.lead) + mul(mul(t.curve, bl.curve), tm.accelerated)

	const rounding = 0.83 // roughness that a straight line has too
	unrest := clamp(mul(w.rough[c], t.rough)+mul(w.latest[c], t.latest)-rounding, 0, never)
	unrest = unrest + mul(w.bend[c], t.bend) + bl.unrest
	return guess, w.floor[c] + mul(unrest, tm.growth)
}
