package codec

// This file forecasts the axes of one vector from their past. It learns nothing between records: how smooth the
// window looks decides how much to trust a straight line, the latest velocity or the latest acceleration.
//
// The weights were fitted to generated motion of five kinds (drift, gait, key presses, waypoints and tumbling), over
// speeds from a fraction of a step to about a hundred steps a frame. They are part of the wire format.

// Spreads for when the window says nothing about speed.
const (
	spreadWaking = 4 * one  // an axis that had been still
	spreadFresh  = 12 * one // a moving entity's only sample
	spreadStart  = 20 * one // leaving rest
	spreadJump   = 2000 * one
)

func (w *window) predict() {
	switch {
	case w.count == 1:
		spread := int64(spreadFresh)
		if w.rested {
			spread = spreadStart
		}
		for _, a := range w.into[:w.axes] {
			a.set(0, 0, 0, spread, 0)
		}
	case w.sparse:
		w.fromKeyframes()
	default:
		if !w.even {
			w.evenOut()
		}
		w.fromStream()
	}
}

// fromKeyframes extrapolates as the client does, and expects to be as wrong as that was before.
func (w *window) fromKeyframes() {
	var misses [4]int64
	var pooled int64
	checks := int64(min(w.count-2, 3))
	for a := range w.axes {
		x := &w.past[a]
		for i := range checks {
			ahead := min((w.ages[i+1]-w.ages[i])*one/(w.ages[i+2]-w.ages[i+1]), maxAhead)
			misses[a] += abs(x[i] - x[i+1] - (x[i+1]-x[i+2])*ahead>>oneShift)
		}
		pooled += misses[a]
	}
	for a := range w.axes {
		step := -w.past[a][1]
		spread := (misses[a]+pooled/int64(w.axes)+8*one+abs(step)/w.ages[1])/(2*checks+2) + one/2
		w.into[a].set(0, step, 0, spread, 0)
	}
}

// evenOut slides each sample along the window's chord to where it would be if the gaps were equal.
func (w *window) evenOut() {
	last := int64(w.count - 1)
	span := w.ages[last]
	for i := int64(1); i < last; i++ {
		slide := (i*span - w.ages[i]*last) * one / (span * last)
		for a := range w.axes {
			w.past[a][i] += w.past[a][last] * slide >> oneShift
		}
	}
}

// A trend sums up one axis of a steady window.
type trend struct {
	rough int64 // size of the second differences between neighbours, which rounding noise dominates
	bend  int64 // the same across the whole window, which true acceleration dominates
	curve int64 // the latest of those, signed, per gap squared
	// A least-squares line, at the newest sample.
	at, slope int64
}

func (w *window) fromStream() {
	var trends [4]trend
	var rough, bend, speed int64
	shape := &windowShapes[w.count]
	for a := range trends[:w.axes] {
		t := &trends[a]
		if w.count == MaxBasis {
			measureFull(t, &w.past[a])
		} else {
			shape.measure(t, &w.past[a])
		}
		rough, bend, speed = rough+t.rough, bend+t.bend, speed+abs(w.past[a][1])
	}
	meanRough, meanBend := rough*perAxis[w.axes]>>oneShift, bend*perAxis[w.axes]>>oneShift
	if meanRough > 32*one && w.count > 3 && w.fromNoise(rough) {
		return
	}

	// Noise bends a window no more than it roughens it; steady acceleration bends it nine times as much.
	var toLine, toCurve int64
	if shape.lag > 1 {
		smoothness := quotient((bend+3*one/4)*one, rough+3*one/4)
		if shape.lag == 2 {
			smoothness = 2*smoothness - one
		}
		toLine = min(max((11*one/4-smoothness)>>1, 0), one)
		toCurve = min(max((smoothness-7*one/2)*5>>5, 0), 5*one/8)
	}
	damping := one - quotient(bend*(5*one/16), 4*speed+bend+1)
	doubt := (one - toCurve*7>>4) * shape.doubt >> oneShift

	for a := range trends[:w.axes] {
		t, x := &trends[a], &w.past[a]
		var curve int64
		if toCurve > 0 {
			latest := x[2] - 2*x[1]
			curve = (latest + (t.curve-latest)*quotient(2*one*one, 2*one+meanRough)>>oneShift) * toCurve >> oneShift
		}
		unrest := max((3*t.rough+meanRough)>>2-13*one/16, 0) + (3*t.bend+meanBend)*11>>8 + 3*one/16
		if w.count == 2 {
			unrest += (2*abs(x[1]) + speed) * 7 >> 7
		}
		slope := (t.slope+x[1])*toLine>>oneShift - x[1]
		at := t.at * toLine * damping >> (2 * oneShift)
		w.into[a].set(at, slope*damping>>oneShift, curve, 3*one/16, unrest*doubt>>oneShift)
	}
}

// fromNoise takes over if the past says nothing of the future but its range.
func (w *window) fromNoise(rough int64) bool {
	count := w.count
	var mean, deviation [4]int64
	var pooled int64
	for a := range w.axes {
		past := w.past[a][:count]
		for _, x := range past {
			mean[a] += x
		}
		mean[a] /= int64(count)
		for _, x := range past {
			deviation[a] += abs(x - mean[a])
		}
		deviation[a] /= int64(count)
		pooled += deviation[a]
	}
	if 2*rough < 3*pooled {
		return false
	}
	for a := range w.axes {
		w.into[a].set(mean[a], 0, 0, (deviation[a]+pooled/int64(w.axes))*5>>3, 0)
	}
	return true
}

// A windowShape holds the weights for steady windows of one length. Those named per… are reciprocals, out of 2^16.
type windowShape struct {
	count, lag                            int
	perRough, perBend, perCurve, perCount int64
	perMoment                             int64
	doubt                                 int64 // widens the spread of a short window
}

var (
	perAxis = [...]int64{0, one, one / 2, one / 3, one / 4}
	// recency weighs second differences, the latest first.
	recency = [MaxBasis - 2]int64{16, 12, 9, 7, 5, 4}

	windowShapes = func() (shapes [MaxBasis + 1]windowShape) {
		for count := 2; count <= MaxBasis; count++ {
			n, lag := int64(count), []int{2: 1, 1, 1, 2, 2, 2, 3}[count]
			var weight int64
			for _, w := range recency[:count-2] {
				weight += w
			}
			shapes[count] = windowShape{
				count: count, lag: lag, doubt: one + 3*one/16*(MaxBasis-n),
				perRough: 1 << 16 / max(weight, 1), perBend: 1 << 16 / int64(max(count-2*lag, 1)),
				perCurve: 1 << 16 / int64(lag*lag), perCount: 1 << 16 / n, perMoment: 6 << 16 / (n * (n*n - 1)),
			}
		}
		return shapes
	}()
)

// measureFull is measure written out for a full window, which nearly all are.
func measureFull(t *trend, x *[MaxBasis]int64) {
	const n, perRough = MaxBasis, 1 << 16 / (16 + 12 + 9 + 7 + 5 + 4)
	d1, d2, d3, d4, d5, d6, d7 := x[1], x[2]-x[1], x[3]-x[2], x[4]-x[3], x[5]-x[4], x[6]-x[5], x[7]-x[6]
	rough := 16*abs(d2-d1) + 12*abs(d3-d2) + 9*abs(d4-d3) + 7*abs(d5-d4) + 5*abs(d6-d5) + 4*abs(d7-d6)
	t.rough = rough * perRough >> 16
	curve := x[6] - 2*x[3]
	t.bend, t.curve = (abs(curve)+abs(x[1]-2*x[4]+x[7]))>>1, curve*(1<<16/9)>>16
	t.slope = (5*(x[1]-x[6]) + 3*(x[2]-x[5]) - d4 - 7*x[7]) * (6 << 16 / (n * (n*n - 1))) >> 16
	t.at = (x[1]+x[2]+x[3]+x[4]+x[5]+x[6]+x[7])>>3 + t.slope*(n-1)>>1
}

func (s *windowShape) measure(t *trend, x *[MaxBasis]int64) {
	var rough, bend, sum, moment int64
	past := x[:s.count]
	for i, v := range past {
		sum, moment = sum+v, moment+v*int64(len(past)-1-2*i)
		if i >= 2 {
			rough += recency[i-2] * abs(past[i-2]-2*past[i-1]+v)
		}
	}
	for i := 2 * s.lag; i < len(past); i++ {
		bend += abs(past[i-2*s.lag] - 2*past[i-s.lag] + past[i])
	}
	t.rough, t.bend = rough*s.perRough>>16, bend*s.perBend>>16
	t.curve = (x[2*s.lag] - 2*x[s.lag]) * s.perCurve >> 16
	t.slope = moment * s.perMoment >> 16
	t.at = sum*s.perCount>>16 + t.slope*int64(s.count-1)>>1
}

func abs(x int64) int64 { return max(x, -x) }
