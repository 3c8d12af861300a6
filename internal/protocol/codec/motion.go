package codec

import (
	"math"
	"math/bits"

	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/schema"
)

// axes says which lanes of a motion are forecast, and what they hold.
type axes struct {
	first, count, stride int
	// spare is the bits to shift out so that differences wrap.
	spare uint
	// least and bits describe the lanes' bounds. A spread above hopeless says less than those do.
	least, bits int32
	hopeless    float32
}

const maxAxes = 4

func (a *axes) set(l *schema.Layout, m *schema.Motion) {
	a.first, a.count, a.stride, a.spare = m.Lane, m.Dims, 1, 0
	switch {
	case m.Encoding == schema.Float64:
		a.stride = 2
	case m.IsFolded():
		a.first, a.count = m.Lane+1, 3
	case m.Encoding == schema.Stepped && m.Shape == schema.Angle:
		a.spare = uint(32 - m.Bits)
	}
	span := spanOf(l.Lanes[a.first])
	a.least, a.bits, a.hopeless = l.Lanes[a.first].Min, int32(bits.Len32(span)), float32(span/5)
}

func wrap(v int32, spare uint) int32 { return v << (spare & 31) >> (spare & 31) }

// A missTracker tracks how much worse than expected the axes of a record have been, and widens the spread of the next.
type missTracker struct{ missed, expected float32 }

func (m *missTracker) widen(spread float32) float32 {
	const inertia, narrowest, widest = 2.25, 1.0 / (1 << -entropy.NarrowestOctave), 1 << entropy.WidestOctave
	return clamp(mul(spread, inertia+m.missed)/(inertia+m.expected), narrowest, widest)
}

func (m *missTracker) addMiss(miss, spread float32) {
	m.missed, m.expected = m.missed+clamp(abs(miss)/spread, 0, 100), m.expected+1
}

// fade follows a motion, which says little about the next.
func (m *missTracker) fade() { m.missed, m.expected = mul(m.missed, 0.135), mul(m.expected, 0.135) }

// widthOf counts quarter octaves, which a float's top bits do.
func widthOf(spread float32) int32 {
	return int32(math.Float32bits(spread)>>21) - 4*(127+entropy.NarrowestOctave)
}

func (c *Coder) motions(l *schema.Layout, row []int32, b *Basis) {
	var tm timing
	var misses missTracker
	var a axes
	var trends [maxAxes]trend
	tm.set(b)
	base, class := b.row(0), b.class&(classes-1)
	for i := range l.Motions {
		a.set(l, &l.Motions[i])
		for n := range trends[:a.count] {
			trends[n].set(b, &tm, a.first+n*a.stride, a.spare)
		}
		bl := blendOf(trends[:a.count], class)
		for n := range trends[:a.count] {
			t, lane := &trends[n], a.first+n*a.stride
			guess, spread := t.forecast(&tm, &bl, class)
			v := c.axis(&a, row[lane], base[lane], guess, misses.widen(spread), t.velocity == 0)
			row[lane] = c.within(int64(v), l.Lanes[lane])
			if !t.still {
				misses.addMiss(float32(wrap(v-base[lane], a.spare))-guess, spread)
			}
		}
		misses.fade()
		c.attribute(l.Lanes[a.first].Field)
	}
}

func (c *Coder) axis(a *axes, v, base int32, guess, spread float32, halted bool) int32 {
	const farthest, spikeAbove = 1 << 27, 4.4
	// An axis that has just stopped may well stay so, which a wide bell would not see.
	spiked := halted && spread > spikeAbove
	guess = clamp(guess, -farthest, farthest)
	if spiked {
		guess = 0
	}
	eighths := int32(math.Floor(float64(mul(guess, entropy.Offsets)))) + entropy.Offsets/2
	step, width := eighths>>3, widthOf(spread)
	switch centre := base + step; {
	case spread > a.hopeless:
		v = a.least + c.Residual(v-a.least, entropy.Plain(a.bits))
	case spiked:
		v = wrap(centre+c.Residual(wrap(v-centre, a.spare), entropy.Spike(width)), a.spare)
	default:
		shape, plain := entropy.Bell(width, eighths&(entropy.Offsets-1))
		half := int32(1) << (plain & 31) >> 1
		v = wrap(centre+c.Residual(wrap(v-centre, a.spare)+half, shape)-half, a.spare)
	}
	return v
}

// lowHalves codes the low lanes of exact float64s, which are noise if they change at all.
func (c *Coder) lowHalves(l *schema.Layout, row, base []int32) {
	for i := range l.Motions {
		m := &l.Motions[i]
		for lane := m.Lane + 1; m.Encoding == schema.Float64 && lane < m.Lane+m.Lanes; lane += 2 {
			if c.Flag(row[lane] != base[lane], chanceIf(row[lane-1] == base[lane-1], chanceUnusual, chanceLikely)) {
				row[lane] = int32(c.Bits(uint32(row[lane]), 32))
			} else {
				row[lane] = base[lane]
			}
			c.attribute(l.Lanes[lane].Field)
		}
	}
}
