package codec

// A forecast predicts the axes of one vector from their past, and says how far off it expects to be. It learns
// nothing between records: how smooth the window looks decides how much to trust a straight line, the latest
// velocity or the latest acceleration. All values are in fixed point and relative to the newest sample.
//
// The weights were fitted to generated motion of five kinds (drift, gait, key presses, waypoints and tumbling), over
// speeds from a fraction of a step to hundreds of steps a frame. They are part of the wire format.
type forecast struct {
	axes          int
	past          [4][MaxBasis]int64
	guess, spread [4]int64
}

// Spreads for when the window says nothing about speed.
const (
	spreadWaking = 4 * one  // an axis that had been still
	spreadFresh  = 6 * one  // for each frame since the only sample
	spreadStart  = 20 * one // leaving rest
	spreadJump   = 2000 * one
)

func (f *forecast) predict(w *window) {
	switch {
	case w.count == 1:
		spread := int64(spreadStart)
		if !w.rested {
			spread = spreadFresh * min(max(w.lead, 1), 6)
		}
		for a := range f.axes {
			f.guess[a], f.spread[a] = 0, spread
		}
	case w.sparse:
		f.fromKeyframes(w)
	default:
		if !w.even {
			f.evenOut(w)
		}
		f.fromStream(w.count, w.ahead())
	}
}

// fromKeyframes extrapolates as the client does, and expects to be as wrong as that was before.
func (f *forecast) fromKeyframes(w *window) {
	var misses [4]int64
	var pooled int64
	checks := int64(min(w.count-2, 3))
	for a := range f.axes {
		x := &f.past[a]
		f.guess[a] = -x[1] * min(w.lead*one/w.ages[1], maxAhead) >> oneShift
		for i := range checks {
			ahead := min((w.ages[i+1]-w.ages[i])*one/(w.ages[i+2]-w.ages[i+1]), maxAhead)
			misses[a] += abs(x[i] - x[i+1] - (x[i+1]-x[i+2])*ahead>>oneShift)
		}
		pooled += misses[a]
	}
	for a := range f.axes {
		speed := abs(f.past[a][1]) / w.ages[1]
		f.spread[a] = (misses[a]+pooled/int64(f.axes)+8*one+speed)/(2*checks+2) + one/2
	}
}

// evenOut slides each sample along the window's chord to where it would be if the gaps were equal.
func (f *forecast) evenOut(w *window) {
	last := int64(w.count - 1)
	span := w.ages[last]
	for i := int64(1); i < last; i++ {
		slide := (i*span - w.ages[i]*last) * one / (span * last)
		for a := range f.axes {
			f.past[a][i] += f.past[a][last] * slide >> oneShift
		}
	}
}

// A trend sums up one axis of a steady window.
type trend struct {
	rough int64 // size of the second differences between neighbours, which rounding noise dominates
	bend  int64 // the same across the whole window, which true acceleration dominates
	curve int64 // the latest of those, signed, per gap squared
	line  int64 // where a least-squares line leads
}

func (f *forecast) fromStream(count int, ahead int64) {
	var trends [4]trend
	var rough, bend, speed int64
	shape := &windowShapes[count]
	for a := range f.axes {
		t := &trends[a]
		shape.measure(t, &f.past[a], ahead)
		rough, bend, speed = rough+t.rough, bend+t.bend, speed+abs(f.past[a][1])
	}
	meanRough, meanBend := rough*perAxis[f.axes]>>oneShift, bend*perAxis[f.axes]>>oneShift
	if meanRough > 32*one && count > 3 && f.fromNoise(count, rough) {
		return
	}

	// Noise bends a window no more than it roughens it; steady acceleration bends it nine times as much.
	var toLine, toCurve int64
	if shape.lag > 1 {
		smoothness := (bend + 3*one/4) * one / (rough + 3*one/4)
		if shape.lag == 2 {
			smoothness = 2*smoothness - one
		}
		toLine = min(max((11*one/4-smoothness)>>1, 0), one)
		toCurve = min(max((smoothness-7*one/2)*5>>5, 0), 5*one/8)
	}
	damping := one - bend*(5*one/16)/(4*speed+bend+1)
	accelerated := ahead * (ahead + one) >> (oneShift + 1)
	growth := (accelerated*9>>5 + ahead*3>>3) * (one - toCurve*7>>4) >> oneShift * shape.doubt >> oneShift

	for a := range f.axes {
		t, x := &trends[a], &f.past[a]
		guess := -x[1] * ahead >> oneShift
		guess += (t.line - guess) * toLine >> oneShift
		guess = guess * damping >> oneShift
		if toCurve > 0 {
			latest := x[2] - 2*x[1]
			acceleration := latest + (t.curve-latest)*(2*one*one/(2*one+meanRough))>>oneShift
			guess += acceleration * accelerated >> oneShift * toCurve >> oneShift
		}
		unrest := max((3*t.rough+meanRough)>>2-13*one/16, 0) + (3*t.bend+meanBend)*11>>8 + 3*one/16
		if count == 2 {
			unrest += (2*abs(x[1]) + speed) * 7 >> 7
		}
		f.guess[a], f.spread[a] = guess, 3*one/16+unrest*growth>>oneShift
	}
}

// fromNoise takes over if the past says nothing of the future but its range.
func (f *forecast) fromNoise(count int, rough int64) bool {
	var mean, deviation [4]int64
	var pooled int64
	for a := range f.axes {
		past := f.past[a][:count]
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
	for a := range f.axes {
		f.guess[a], f.spread[a] = mean[a], (deviation[a]+pooled/int64(f.axes))*5>>3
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

func (s *windowShape) measure(t *trend, x *[MaxBasis]int64, ahead int64) {
	var rough, bend, sum, moment int64
	if s.count == MaxBasis { // nearly always, and worth writing out
		rough = 16*abs(x[2]-2*x[1]) + 12*abs(x[1]-2*x[2]+x[3]) + 9*abs(x[2]-2*x[3]+x[4]) +
			7*abs(x[3]-2*x[4]+x[5]) + 5*abs(x[4]-2*x[5]+x[6]) + 4*abs(x[5]-2*x[6]+x[7])
		bend = abs(x[6]-2*x[3]) + abs(x[1]-2*x[4]+x[7])
		sum = x[1] + x[2] + x[3] + x[4] + x[5] + x[6] + x[7]
		moment = 5*(x[1]-x[6]) + 3*(x[2]-x[5]) + x[3] - x[4] - 7*x[7]
	} else {
		for i := range s.count {
			if i+2 < s.count {
				rough += recency[i] * abs(x[i]-2*x[i+1]+x[i+2])
			}
			if i+2*s.lag < s.count {
				bend += abs(x[i] - 2*x[i+s.lag] + x[i+2*s.lag])
			}
			sum += x[i]
			moment += x[i] * int64(s.count-1-2*i)
		}
	}
	t.rough, t.bend = rough*s.perRough>>16, bend*s.perBend>>16
	t.curve = (x[2*s.lag] - 2*x[s.lag]) * s.perCurve >> 16
	slope := moment * s.perMoment >> 16
	t.line = sum*s.perCount>>16 + slope*(ahead+int64(s.count-1)*one/2)>>oneShift
}

func abs(x int64) int64 { return max(x, -x) }
