package codec

import (
	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/schema"
)

func (c *Coder) motions(l *schema.Layout, row []int32, b *Basis, resting, jumped bool) {
	o := b.Outlook
	if o == nil {
		o = &c.outlook
		c.Survey(o, l, b)
	}
	ticks := b.Tick - b.Ticks[0]
	if resting {
		ticks = b.Previous - b.Ticks[0] // it did not move in the last frame
	}
	ahead := o.lead(ticks)
	for i := range l.Motions {
		m := &l.Motions[i]
		if isFolded(m) {
			c.rotation(l, m, row, b.Rows[0], o, &ahead)
		} else {
			c.vector(l, m, row, b.Rows[0], o, &ahead, jumped && i == l.Position)
		}
		c.charge(l.Lanes[m.Lane].Field)
	}
}

// A surprise tracks how much worse than expected the axes of one vector have been, and warns the next.
type surprise struct{ missed, expected int64 }

func (s *surprise) widen(spread int64) int64 {
	const inertia = 4 * one
	if s.expected == 0 {
		return spread
	}
	return quotient(min(spread, 1<<34)*(inertia+s.missed), inertia+s.expected)
}

func (s *surprise) note(miss, spread int64) {
	s.missed += min(quotient(abs(miss)*one, spread), one*one)
	s.expected += one
}

// quotient divides numbers that are not negative, which takes fewer checks.
func quotient(a, b int64) int64 { return int64(uint64(a) / uint64(b)) }

func (s *surprise) alarmed() bool { return s.missed > 3*s.expected+one }

// vector codes the axes that have been moving, and then the rest, which will probably stay still.
func (c *Coder) vector(l *schema.Layout, m *schema.Motion, row, base []int32, o *Outlook, ahead *lead, jumped bool) {
	stride, spare := strideOf(m)
	var s surprise
	anyStill := false
	for lane := m.Lane; lane < m.Lane+m.Lanes; lane += stride {
		a := &o.Axes[lane]
		if !a.moving {
			anyStill = true
			continue
		}
		guess, spread := a.forecast(ahead)
		if jumped {
			guess, spread = 0, spreadJump
		}
		if a.mayHalt(spread) {
			if !c.Flag(row[lane] != base[lane], chanceEven*5/4) {
				row[lane] = base[lane]
				continue
			}
			guess = 0
		}
		row[lane] = c.axis(row[lane], base[lane], guess, spread, &l.Lanes[lane], spare, &s)
	}
	for lane := m.Lane; anyStill && lane < m.Lane+m.Lanes; lane += stride {
		if o.Axes[lane].moving {
			continue
		}
		if c.Flag(row[lane] != base[lane], o.wakeChance(s)) {
			row[lane] = c.axis(row[lane], base[lane], 0, spreadWaking, &l.Lanes[lane], spare, &s)
		} else {
			row[lane] = base[lane]
		}
	}
	if stride == 2 {
		c.lowHalves(m, row, base)
	}
}

// wakeChances is the chance that an axis moves, by how many samples it has been still.
var wakeChances = [MaxBasis + 1]uint32{1: 16384, 8192, 5461, 4096, 3277, 2731, 2341, 1200}

func (o *Outlook) wakeChance(s surprise) uint32 {
	if s.alarmed() || o.sparse {
		return max(wakeChances[o.count], entropy.Certain/6)
	}
	return wakeChances[o.count]
}

// mayHalt is true of an axis that has just stopped. It may well stay so, which a wide bell would not see.
func (a *Axis) mayHalt(spread int64) bool { return spread > 4*one && a.halted }

// isHopeless reports whether a forecast says less than the lane's bounds do.
func isHopeless(spread int64, lane *schema.Lane) bool {
	return spread>>oneShift*5 > int64(spanOf(*lane))
}

// nearestStep returns, of the steps that wrap to the same value, the one nearest to the guess.
func nearestStep(step int32, guess int64, spare uint) int64 {
	whole := guess >> oneShift
	return whole + int64(wrap(step-int32(whole), spare))
}

func wrap(v int32, spare uint) int32 { return v << (spare & 31) >> (spare & 31) }

func (c *Coder) axis(v, base int32, guess, spread int64, lane *schema.Lane, spare uint, s *surprise) int32 {
	widened := s.widen(spread)
	if isHopeless(widened, lane) {
		return lane.Min + int32(c.Uniform(uint32(v-lane.Min), spanOf(*lane)))
	}
	step := c.Near(nearestStep(v-base, guess, spare), guess, widened)
	s.note(step<<oneShift-guess, spread)
	return c.within(int64(wrap(base+int32(step), spare)), *lane)
}

// lowHalves codes the low lanes of exact float64s, which are noise if they change at all.
func (c *Coder) lowHalves(m *schema.Motion, row, base []int32) {
	for lane := m.Lane + 1; lane < m.Lane+m.Lanes; lane += 2 {
		if c.Flag(row[lane] != base[lane], chanceIf(row[lane-1] == base[lane-1], chanceUnusual, chanceEven*7/4)) {
			row[lane] = int32(c.Bits(uint32(row[lane]), 32))
		} else {
			row[lane] = base[lane]
		}
	}
}
