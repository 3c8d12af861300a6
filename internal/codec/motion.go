package codec

import (
	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/schema"
)

func (c *Coder) motions(l *schema.Layout, row []int32, b *Basis, resting, jumped bool) {
	c.window.frame(l, b, resting)
	for i := range l.Motions {
		m := &l.Motions[i]
		if m.Shape == schema.Rotation && m.Grain == schema.Stepped {
			c.rotation(m, l.Lanes[m.Lane+1], row, b)
		} else {
			c.vector(l, m, row, b, jumped && i == l.Position)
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
func (c *Coder) vector(l *schema.Layout, m *schema.Motion, row []int32, b *Basis, jumped bool) {
	w, f := &c.window, &c.forecast
	stride, spare := 1, uint(0) // spare bits are shifted out, so that differences wrap
	if m.Grain == schema.Float64 {
		stride = 2
	} else if m.Grain == schema.Stepped && m.Shape == schema.Angle {
		spare = uint(32 - m.Bits)
	}

	var moving, still [4]int
	var stillAxes int
	f.axes = 0
	for lane := m.Lane; lane < m.Lane+m.Lanes; lane += stride {
		if gather(&f.past[f.axes], b, w.count, lane, spare) || w.count == 1 {
			moving[f.axes] = lane
			f.axes++
		} else {
			still[stillAxes] = lane
			stillAxes++
		}
	}
	if f.axes > 0 {
		f.predict(w)
	}

	var s surprise
	for a, lane := range moving[:f.axes] {
		guess, spread, base := f.guess[a], f.spread[a], b.Rows[0][lane]
		if jumped {
			guess, spread = 0, spreadJump
		}
		// An axis that has just stopped may well stay so, which a wide bell would not see.
		if w.count == 1 || f.past[a][1] == 0 && spread > 4*one {
			if !c.Flag(row[lane] != base, chanceEven*5/4) {
				row[lane] = base
				continue
			}
			guess = 0
		}
		row[lane] = c.axis(row[lane], base, guess, spread, l.Lanes[lane], spare, &s)
	}
	for _, lane := range still[:stillAxes] {
		chance := wakeChances[w.count]
		if s.alarmed() || w.sparse {
			chance = max(chance, entropy.Certain/6)
		}
		if base := b.Rows[0][lane]; c.Flag(row[lane] != base, chance) {
			row[lane] = c.axis(row[lane], base, 0, spreadWaking, l.Lanes[lane], spare, &s)
		} else {
			row[lane] = base
		}
	}
	if stride == 2 {
		c.lowHalves(m, row, b.Rows[0])
	}
}

// wakeChances is the chance that an axis moves, by how many samples it has been still.
var wakeChances = [MaxBasis + 1]uint32{2: 8192, 5461, 4096, 3277, 2731, 2341, 1200}

// gather fills in a lane's past relative to its newest sample, and reports whether it moved.
func gather(past *[MaxBasis]int64, b *Basis, count, lane int, spare uint) bool {
	var at, moved int64
	newer := b.Rows[0][lane]
	for i, row := range b.Rows[1:count] {
		older := row[lane]
		step := int64((older - newer) << (spare & 31) >> (spare & 31))
		at += min(max(step, -maxStep), maxStep) << oneShift
		past[(i+1)%MaxBasis], moved, newer = at, moved|step, older
	}
	return moved != 0
}

func (c *Coder) axis(v, base int32, guess, spread int64, lane schema.Lane, spare uint, s *surprise) int32 {
	widened := s.widen(spread)
	if widened>>oneShift > int64(spanOf(lane)/5) {
		return lane.Min + int32(c.Uniform(uint32(v-lane.Min), spanOf(lane)))
	}
	// Of the steps that wrap to v, take the one nearest to the guess.
	whole := guess >> oneShift
	step := c.Near(whole+int64((v-base-int32(whole))<<spare>>spare), guess, widened)
	s.note(step<<oneShift-guess, spread)
	return c.within(int64((base+int32(step))<<spare>>spare), lane)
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
