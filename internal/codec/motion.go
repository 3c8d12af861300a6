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
	return min(spread, 1<<34) * (inertia + s.missed) / (inertia + s.expected)
}

func (s *surprise) note(miss, spread int64) {
	s.missed += min(abs(miss)*one/spread, one*one)
	s.expected += one
}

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
		// An axis that has just stopped may well stay so, which a wide bell would not see.
		if a.halted && spread > 4*one {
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
		chance := wakeChances[o.count]
		if s.alarmed() || o.sparse {
			chance = max(chance, entropy.Certain/6)
		}
		if c.Flag(row[lane] != base[lane], chance) {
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

func (c *Coder) axis(v, base int32, guess, spread int64, lane *schema.Lane, spare uint, s *surprise) int32 {
	widened := s.widen(spread)
	if widened>>oneShift > int64(spanOf(*lane)/5) {
		return lane.Min + int32(c.Uniform(uint32(v-lane.Min), spanOf(*lane)))
	}
	// Of the steps that wrap to v, take the one nearest to the guess.
	whole := guess >> oneShift
	step := c.Near(whole+int64((v-base-int32(whole))<<spare>>spare), guess, widened)
	s.note(step<<oneShift-guess, spread)
	return c.within(int64((base+int32(step))<<spare>>spare), *lane)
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
