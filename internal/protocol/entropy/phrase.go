package entropy

import (
	"math"
	"math/bits"
)

// Certain is the total of the fixed chances that a Phrase codes with.
const Certain = 1 << chanceBits

const (
	chanceBits = 15
	wholeWord  = 1<<32 - 1
	// A word that is narrower than this closes before the next symbol, so that the rarest still has room.
	minOpenSize = 1 << 16
	// Plain numbers are coded this many bits at a time.
	digitBits = 12
)

// A SymbolCoder is a run of symbols with fixed chances. It works in both directions, so that a model is written once:
// each method takes a value and returns it when writing, and ignores it and returns what it read when reading.
type SymbolCoder struct {
	low, size uint64 // the open word; size is 0 between words

	words []Interval // writing
	from  *Decoder
	point uint64 // reading: where the packet lies within the open word
}

// Write starts a phrase that appends to words.
func (p *SymbolCoder) Write(words []Interval) { *p = SymbolCoder{words: words} }

// Continue starts a phrase as one that has so far been written to an open word.
func (p *SymbolCoder) Continue(open Interval) { p.low, p.size = uint64(open.Low), uint64(open.Size) }

// Read starts a phrase at the decoder's position.
func (p *SymbolCoder) Read(from *Decoder) { *p = SymbolCoder{from: from} }

// Reading reports the direction.
func (p *SymbolCoder) Reading() bool { return p.from != nil }

// Failed reports whether what is being read is damaged.
func (p *SymbolCoder) Failed() bool { return p.from != nil && p.from.failed }

// Fail marks what is being read as damaged.
func (p *SymbolCoder) Fail() {
	if p.from != nil {
		p.from.failed = true
	}
}

// Position returns how many bits of the packet have been read, fractions included.
func (p *SymbolCoder) Position() float64 {
	position := float64(8*p.from.pos) - math.Log2(float64(p.from.span))
	if p.size != 0 {
		position += 32 - math.Log2(float64(p.size))
	}
	return position
}

// End finishes the phrase. When writing, it returns the words.
func (p *SymbolCoder) End() []Interval {
	if p.size != 0 {
		p.closeWord()
	}
	return p.words
}

// open sees to it that the word is at least so wide.
func (p *SymbolCoder) open(width uint64) {
	if p.size < width {
		p.nextWord()
	}
}

func (p *SymbolCoder) nextWord() {
	p.End()
	p.low, p.size = 0, wholeWord
	if d := p.from; d != nil {
		p.point = min(d.code/(d.span>>32), wholeWord-1)
	}
}

func (p *SymbolCoder) closeWord() {
	if d := p.from; d != nil {
		unit := d.span >> 32
		d.narrow(unit*p.low, unit*p.size)
	} else {
		p.words = append(p.words, Interval{uint32(p.low), uint32(p.size)})
	}
	p.size = 0
}

// keep narrows the open word to [from, to).
func (p *SymbolCoder) keep(from, to uint64) {
	p.low, p.point, p.size = p.low+from, p.point-from, to-from
}

// Flag codes a bit that is set with the given chance, from 1 to Certain-1.
func (p *SymbolCoder) Flag(set bool, chance uint32) bool {
	p.open(minOpenSize)
	split := p.size * uint64(chance) >> chanceBits
	if p.from != nil {
		set = p.point < split
	}
	if set {
		p.keep(0, split)
	} else {
		p.keep(split, p.size)
	}
	return set
}

// symbol codes s, whose chance is bounds[s+1]-bounds[s]. The bounds rise from 0 to Certain, likely symbols first.
func (p *SymbolCoder) symbol(s int, bounds []uint16) int {
	p.open(minOpenSize)
	if p.from != nil {
		s = 0
		for p.size*uint64(bounds[s+1])>>chanceBits <= p.point {
			s++
		}
	}
	p.keep(p.size*uint64(bounds[s])>>chanceBits, p.size*uint64(bounds[s+1])>>chanceBits)
	return s
}

// Bits codes the low n bits of v, for n up to 32.
func (p *SymbolCoder) Bits(v uint32, n uint) uint32 {
	var out uint32
	for n > 0 {
		take := min(n, digitBits)
		n -= take
		p.open(minOpenSize)
		digit := uint64(v >> n & (1<<take - 1))
		if p.from != nil {
			digit = ((p.point+1)<<take - 1) / p.size
		}
		p.keep(p.size*digit>>take, p.size*(digit+1)>>take)
		out = out<<take | uint32(digit)
	}
	return out
}

// Uniform codes v from 0 to most, all equally likely.
func (p *SymbolCoder) Uniform(v, most uint32) uint32 {
	lowBits := uint(max(bits.Len32(most)-digitBits, 0))
	count, digit := uint64(most>>lowBits)+1, uint64(v>>lowBits)
	p.open(minOpenSize)
	if p.from != nil {
		digit = ((p.point+1)*count - 1) / p.size
	}
	p.keep(p.size*digit/count, p.size*(digit+1)/count)
	if v = uint32(digit)<<lowBits | p.Bits(v, lowBits); v > most {
		p.Fail()
		return most
	}
	return v
}

// Natural codes any v, in fewer bits the smaller it is.
func (p *SymbolCoder) Natural(v uint32) uint32 {
	length := uint(p.symbol(bits.Len32(v), lengthBounds))
	if length == 0 {
		return 0
	}
	return 1<<(length-1) | p.Bits(v, length-1)
}

// Bounded is Natural for a v that must not pass most.
func (p *SymbolCoder) Bounded(v, most int) int {
	read := p.Natural(uint32(v))
	if uint64(read) > uint64(most) {
		p.Fail()
		return 0
	}
	return int(read)
}

// Signed codes any v, in fewer bits the nearer to zero it is.
func (p *SymbolCoder) Signed(v int32) int32 { return unfold(p.Natural(fold(v))) }

// Bytes codes n bytes. When reading, it appends them to data.
func (p *SymbolCoder) Bytes(data []byte, n int) []byte {
	for i := 0; i < n && !p.Failed(); i++ {
		if p.from != nil {
			data = append(data, byte(p.Bits(0, 8)))
		} else {
			p.Bits(uint32(data[i]), 8)
		}
	}
	return data
}

// CostUnit is how many units of Cost make a bit.
const CostUnit = 8

// Cost is at least what words take in a packet, and at most a third of a bit more for each.
func Cost(words []Interval) int {
	cost := 0
	for _, w := range words {
		cost += w.Cost()
	}
	return cost
}

// Cost is that of one word.
func (w Interval) Cost() int {
	// The chord under log2 between powers of two errs on the safe side.
	size := w.Size - w.Size>>8
	zeros := bits.LeadingZeros32(size)
	return CostUnit*(1+zeros) - int(size<<(zeros&31)>>28&7)
}

var lengthBounds = func() []uint16 {
	weights := make([]float64, 33)
	for length := range weights {
		weights[length] = 1 / float64(length+2)
	}
	return boundsOf(weights)
}()

// boundsOf shares Certain out by weight. Every symbol gets a chance, and the first gets what rounding leaves.
func boundsOf(weights []float64) []uint16 {
	total := 0.0
	for _, w := range weights {
		total += w
	}
	bounds := make([]uint16, len(weights)+1)
	bounds[len(weights)] = Certain
	for s := len(weights) - 1; s > 0; s-- {
		bounds[s] = bounds[s+1] - 1 - uint16(weights[s]/total*float64(Certain-len(weights)))
	}
	return bounds
}
