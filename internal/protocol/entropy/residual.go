package entropy

import (
	"math"
	"math/bits"
)

// A Shape is the distribution that a residual is coded with: a table, and how many low bits go plainly beside it.
type Shape int32

// The tables are fixed. Each is a bell with heavy tails; a spike adds a good chance of exactly zero.
const (
	// Widths go four to the octave, from 2^NarrowestOctave to 2^WidestOctave. Above dropFromWidth they repeat, with
	// one more plain bit for each octave.
	NarrowestOctave = -4
	WidestOctave    = 28
	dropFromWidth   = 20
	// Offsets is how many places within one step a bell's centre can have.
	Offsets = 8
	// firstSpike is the table after the bells. Spikes go one to the octave.
	firstSpike = (dropFromWidth + 4) * Offsets
	// plainBits is the room in a Shape for its count of plain bits.
	plainBits = 5

	nearBits        = 5 // folded residuals below 2^nearBits have a symbol each; larger ones have one to the octave
	nearSymbols     = 1 << nearBits
	residualSymbols = nearSymbols + 32 - nearBits
	spikeChance     = 0.3
)

// Bell returns the Shape for a width and an offset, and how many bits it leaves plain.
func Bell(width, offset int32) (shape Shape, plain int32) {
	plain = max(width-dropFromWidth, 0) >> 2
	return Shape(((width-4*plain)*Offsets+offset)<<plainBits | plain), plain
}

// Spike returns the Shape for a residual that is often zero, and otherwise of about a width.
func Spike(width int32) Shape { return Shape((firstSpike + width>>2) << plainBits) }

// Plain returns the Shape for a residual of which nothing is known but that it has so many bits, up to 31.
func Plain(bits int32) Shape { return Shape(Offsets/2<<plainBits | bits) }

// Tables holds the bounds of each symbol, by a Shape's table. It is for vector routines to read.
var Tables = func() (all [256][64]uint16) {
	for width := range firstSpike / Offsets {
		spread := math.Ldexp(float64(9+2*(width%4))/8, width/4+NarrowestOctave)
		for offset := range Offsets {
			centre := float64(2*offset+1-Offsets) / (2 * Offsets)
			copy(all[width*Offsets+offset][:], boundsOf(bellWeights(centre, spread, 1)))
		}
	}
	for octave := range WidestOctave - NarrowestOctave + 1 {
		spread := math.Ldexp(1.5, octave+NarrowestOctave)
		weights := bellWeights(0, spread, spread/3)
		weights[0] += spikeChance / (1 - spikeChance)
		copy(all[firstSpike+octave][:], boundsOf(weights))
	}
	return all
}()

// bellWeights uses only operations that IEEE 754 defines exactly, and rounds each product, so every platform agrees.
func bellWeights(centre, spread, tailScale float64) []float64 {
	below := func(x float64) float64 { // Student's t with four degrees of freedom, less one half
		t := (x - centre) / spread
		u := t / math.Sqrt(4+float64(t*t))
		return float64(u*(3-float64(u*u))) / 4
	}
	between := func(from, to float64) float64 {
		// About one residual in seventy is wild, and falls evenly on the octaves, thinning out past 2^6.
		far := max(to, -from) / tailScale
		return below(to) - below(from) + (to-from)/tailScale/(far+0.5)/(far+64)/10
	}
	weights := make([]float64, residualSymbols)
	for s := range weights {
		if s < nearSymbols {
			residual := float64(unfold(uint32(s)))
			weights[s] = between(residual-0.5, residual+0.5)
		} else {
			least := math.Ldexp(1, s-nearSymbols+nearBits-1)
			weights[s] = between(least-0.5, 2*least-0.5) + between(-2*least-0.5, -least-0.5)
		}
	}
	return weights
}

// Residual codes any v, in fewer bits the likelier it is under a shape.
func (c *SymbolCoder) Residual(v int32, shape Shape) int32 {
	plain := uint(shape) % (1 << plainBits)
	folded := fold(v >> plain)
	symbol := int(folded)
	if folded >= nearSymbols {
		symbol = nearSymbols + bits.Len32(folded) - 1 - nearBits
	}
	// A few plain bits share the symbol's step. More go after it.
	joint := plain
	if plain > digitBits {
		joint = 0
	}
	symbol, low := c.symbolAndDigit(symbol, uint32(v)&(1<<joint-1), joint, &Tables[uint8(shape>>plainBits)])
	if symbol < nearSymbols {
		folded = uint32(symbol)
	} else {
		extra := uint(symbol - nearSymbols + nearBits)
		folded = 1<<extra | c.Bits(folded, extra)
	}
	if joint != plain {
		low = c.Bits(uint32(v), plain)
	}
	return unfold(folded)<<plain | int32(low)
}

// minUnit keeps what rounding an interval down to whole units wastes small.
const minUnit = 4

func (c *SymbolCoder) symbolAndDigit(symbol int, digit uint32, digitBits uint, bounds *[64]uint16) (int, uint32) {
	shift := (chanceBits + digitBits) & 31
	c.open(minUnit << shift)
	unit := uint32(c.size) >> shift
	if c.from != nil {
		point := uint32(c.point) / unit
		if point>>shift != 0 {
			c.Fail()
			c.point, point = 0, 0
		}
		for symbol = 0; uint32(bounds[(symbol+1)&63]) <= point>>digitBits; {
			symbol++
		}
		digit = (point - uint32(bounds[symbol])<<digitBits) / uint32(bounds[symbol+1]-bounds[symbol])
	}
	size := uint32(bounds[symbol+1] - bounds[symbol])
	start := uint32(bounds[symbol])<<digitBits + digit*size
	c.keep(uint64(unit*start), uint64(unit*(start+size)))
	return symbol, digit
}

// fold maps 0, -1, 1, -2… to 0, 1, 2, 3….
func fold(v int32) uint32 { return uint32(v<<1 ^ v>>31) }

func unfold(v uint32) int32 { return int32(v>>1) ^ -int32(v&1) }
