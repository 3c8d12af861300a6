package entropy

import (
	"math"
	"math/bits"
)

// Certain is the total of the fixed chances that a SymbolCoder codes with.
const Certain = 1 << chanceBits

const (
	chanceBits   = 15
	fullInterval = 1<<32 - 1
	// An interval that is narrower than this closes before the next symbol, so that the rarest still has room.
	minOpenSize = 1 << 16
	// Plain numbers are coded this many bits at a time.
	digitBits = 12
)

// A SymbolCoder codes a group of symbols with fixed chances. It serves both directions, so a model is written once:
// each method takes a value and returns it when writing, and ignores it and returns what it read when reading.
type SymbolCoder struct {
	low, size uint64 // the open interval; size is 0 between intervals

	intervals []Interval // writing
	from      *Decoder
	point     uint64 // reading: where the packet lies within the open interval
}

// Write starts a symbol group that appends to intervals.
func (c *SymbolCoder) Write(intervals []Interval) { *c = SymbolCoder{intervals: intervals} }

// Continue takes up a symbol group whose symbols so far are in one open interval.
func (c *SymbolCoder) Continue(open Interval) { c.low, c.size = uint64(open.Low), uint64(open.Size) }

// Read starts a symbol group at the decoder's position.
func (c *SymbolCoder) Read(from *Decoder) { *c = SymbolCoder{from: from} }

// Reading reports the direction.
func (c *SymbolCoder) Reading() bool { return c.from != nil }

// Failed reports whether what is being read is damaged.
func (c *SymbolCoder) Failed() bool { return c.from != nil && c.from.failed }

// Fail marks what is being read as damaged.
func (c *SymbolCoder) Fail() {
	if c.from != nil {
		c.from.failed = true
	}
}

// Position returns how many bits of the packet have been read, fractions included.
func (c *SymbolCoder) Position() float64 {
	position := float64(8*c.from.pos) - math.Log2(float64(c.from.span))
	if c.size != 0 {
		position += 32 - math.Log2(float64(c.size))
	}
	return position
}

// End finishes the symbol group. When writing, it returns the intervals.
func (c *SymbolCoder) End() []Interval {
	if c.size != 0 {
		c.closeInterval()
	}
	return c.intervals
}

// open starts a new interval if the open one is narrower than width.
func (c *SymbolCoder) open(width uint64) {
	if c.size < width {
		c.nextInterval()
	}
}

func (c *SymbolCoder) nextInterval() {
	c.End()
	c.low, c.size = 0, fullInterval
	if d := c.from; d != nil {
		c.point = min(d.code/(d.span>>32), fullInterval-1)
	}
}

func (c *SymbolCoder) closeInterval() {
	if d := c.from; d != nil {
		unit := d.span >> 32
		d.narrow(unit*c.low, unit*c.size)
	} else {
		c.intervals = append(c.intervals, Interval{uint32(c.low), uint32(c.size)})
	}
	c.size = 0
}

// keep narrows the open interval to [from, to).
func (c *SymbolCoder) keep(from, to uint64) {
	c.low, c.point, c.size = c.low+from, c.point-from, to-from
}

// Flag codes a bit that is set with the given chance, from 1 to Certain-1.
func (c *SymbolCoder) Flag(set bool, chance uint32) bool {
	c.open(minOpenSize)
	split := c.size * uint64(chance) >> chanceBits
	if c.from != nil {
		set = c.point < split
	}
	if set {
		c.keep(0, split)
	} else {
		c.keep(split, c.size)
	}
	return set
}

// symbol codes s, whose chance is bounds[s+1]-bounds[s]. The bounds rise from 0 to Certain, likely symbols first.
func (c *SymbolCoder) symbol(s int, bounds []uint16) int {
	c.open(minOpenSize)
	if c.from != nil {
		s = 0
		for c.size*uint64(bounds[s+1])>>chanceBits <= c.point {
			s++
		}
	}
	c.keep(c.size*uint64(bounds[s])>>chanceBits, c.size*uint64(bounds[s+1])>>chanceBits)
	return s
}

// Bits codes the low n bits of v, for n up to 32.
func (c *SymbolCoder) Bits(v uint32, n uint) uint32 {
	var out uint32
	for n > 0 {
		take := min(n, digitBits)
		n -= take
		c.open(minOpenSize)
		digit := uint64(v >> n & (1<<take - 1))
		if c.from != nil {
			digit = ((c.point+1)<<take - 1) / c.size
		}
		c.keep(c.size*digit>>take, c.size*(digit+1)>>take)
		out = out<<take | uint32(digit)
	}
	return out
}

// Uniform codes v from 0 to most, all equally likely.
func (c *SymbolCoder) Uniform(v, most uint32) uint32 {
	lowBits := uint(max(bits.Len32(most)-digitBits, 0))
	count, digit := uint64(most>>lowBits)+1, uint64(v>>lowBits)
	c.open(minOpenSize)
	if c.from != nil {
		digit = ((c.point+1)*count - 1) / c.size
	}
	c.keep(c.size*digit/count, c.size*(digit+1)/count)
	if v = uint32(digit)<<lowBits | c.Bits(v, lowBits); v > most {
		c.Fail()
		return most
	}
	return v
}

// Natural codes any v, in fewer bits the smaller it is.
func (c *SymbolCoder) Natural(v uint32) uint32 {
	length := uint(c.symbol(bits.Len32(v), lengthBounds))
	if length == 0 {
		return 0
	}
	return 1<<(length-1) | c.Bits(v, length-1)
}

// Bounded is Natural for a v that must not pass most.
func (c *SymbolCoder) Bounded(v, most int) int {
	read := c.Natural(uint32(v))
	if uint64(read) > uint64(most) {
		c.Fail()
		return 0
	}
	return int(read)
}

// Signed codes any v, in fewer bits the nearer to zero it is.
func (c *SymbolCoder) Signed(v int32) int32 { return unfold(c.Natural(fold(v))) }

// Bytes codes n bytes. When reading, it appends them to data.
func (c *SymbolCoder) Bytes(data []byte, n int) []byte {
	for i := 0; i < n && !c.Failed(); i++ {
		if c.from != nil {
			data = append(data, byte(c.Bits(0, 8)))
		} else {
			c.Bits(uint32(data[i]), 8)
		}
	}
	return data
}

// CostUnit is how many units of Cost make a bit.
const CostUnit = 8

// Cost is at least what intervals take in a packet, and at most a third of a bit more for each.
func Cost(intervals []Interval) int {
	cost := 0
	for _, iv := range intervals {
		cost += iv.Cost()
	}
	return cost
}

// Cost is that of one interval.
func (iv Interval) Cost() int {
	// The chord under log2 between powers of two errs on the safe side.
	size := iv.Size - iv.Size>>8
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
