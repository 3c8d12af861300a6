package entropy

import (
	"math"
	"math/bits"
)

// One is a whole step in the fixed-point guesses and spreads that Near takes.
const One = 1 << fractionBits

// The family of distributions is fixed: one bell with heavy tails, at four widths to the octave and four offsets of
// its centre. Wider spreads drop low bits, which are then coded plainly.
const (
	fractionBits   = 8
	narrowestBits  = fractionBits - 4 // 1/16 of a step
	widestBits     = fractionBits + 2 // 4 steps
	widths         = 4 * (widestBits - narrowestBits)
	offsets        = 4
	nearBits       = 4 // misses below 2^nearBits have a symbol each; larger ones have one to the octave
	nearSymbols    = 2<<nearBits - 1
	residualShapes = nearSymbols + 2*(33-nearBits)
)

// A bell is the bounds of one distribution's symbols.
type bell [residualShapes + 1]uint16

var bells = func() (all [widths * offsets]bell) {
	for width := range widths {
		spread := math.Ldexp(float64(9+2*(width%4))/8, width/4+narrowestBits-fractionBits)
		for offset := range offsets {
			all[width*offsets+offset] = bell(boundsOf(bellWeights(float64(2*offset+1)/(4*offsets), spread)))
		}
	}
	return all
}()

// bellWeights uses only operations that IEEE 754 defines exactly, and rounds each product, so every platform agrees.
func bellWeights(centre, spread float64) []float64 {
	below := func(x float64) float64 { // Student's t with four degrees of freedom, less one half
		t := (x - centre) / spread
		u := t / math.Sqrt(4+float64(t*t))
		return float64(u*(3-float64(u*u))) / 4
	}
	weights := make([]float64, residualShapes)
	for s := range weights {
		least, extraBits := missOf(s)
		from, to := float64(least)-0.5, float64(least+1<<extraBits)-0.5
		// About one miss in twenty is wild, and falls evenly on the octaves, thinning out past 2^6.
		wild := (to - from) / (to + 0.5) / (64 + to) / 4
		if s%2 == 0 {
			from, to = -to, -from
		}
		weights[s] = below(to) - below(from) + wild
	}
	return weights
}

// missOf returns the least size of miss that a symbol stands for. Odd symbols are positive misses.
func missOf(symbol int) (least int64, extraBits uint) {
	if symbol < nearSymbols {
		return int64(symbol+1) / 2, 0
	}
	extraBits = uint(symbol-nearSymbols)/2 + nearBits
	return 1 << extraBits, extraBits
}

// widthOf returns the width of bell for a spread, and how many low bits it leaves to be coded plainly.
func widthOf(spread int64) (width, dropped uint) {
	spread = min(max(spread, 1<<narrowestBits), 1<<(fractionBits+30))
	length := uint(bits.Len64(uint64(spread)))
	kept := min(length, widestBits)
	return 4*(kept-1-narrowestBits) + uint(spread>>((length-3)&63)&3), (length - kept) & 63
}

// aim centres a guess on its bucket of 2^dropped values. mirror is -1 if misses must be negated for the guess to err
// upwards, and otherwise 0.
func aim(guess int64, width, dropped uint) (shape uint, centre, mirror int64) {
	guess = (guess + One/2) >> dropped
	offset := guess&(One-1) - One/2
	mirror = offset >> 63
	return width*offsets + uint(offset^mirror)/(One/2/offsets), guess >> fractionBits, mirror
}

// nearSymbol returns the symbol of a miss, or at least nearSymbols if it has none of its own.
func nearSymbol(miss int64) uint64 { return uint64(-miss<<1 ^ -miss>>63) }

// Near codes v, which is expected to lie within about spread of guess. Both are in units of 1/One.
// v must be within 2^33 of the guess.
func (p *Phrase) Near(v, guess, spread int64) int64 {
	width, dropped := widthOf(spread)
	shape, centre, mirror := aim(guess, width, dropped)
	miss := (v>>dropped - centre) ^ mirror - mirror
	symbol := int(nearSymbol(miss))
	if symbol >= nearSymbols {
		symbol = nearSymbols + 2*(bits.Len64(uint64(max(miss, -miss)))-1-nearBits) + 1 - symbol&1
	}
	symbol = p.Symbol(symbol, bells[shape][:])
	size, extraBits := missOf(symbol)
	if extraBits > 0 {
		size |= int64(p.Bits(uint32(max(miss, -miss)), extraBits))
	}
	mirror ^= int64(symbol&1 - 1)
	bucket := centre + (size ^ mirror - mirror)
	if dropped == 0 {
		return bucket
	}
	return bucket<<dropped | int64(p.Bits(uint32(v), dropped))
}
