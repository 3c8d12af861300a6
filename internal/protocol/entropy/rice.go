package entropy

import "math/bits"

// A Mean follows the size of a run of numbers below 2^16, in eighths. It chooses their Rice code, which suits the
// distances between scattered things and takes one step to write.
type Mean uint32

const (
	riceBits = 24
	// After so many zeros, the number follows in plain bits.
	riceEscape = riceBits - 16
)

func (m Mean) lowBits() uint { return uint(min(bits.Len32(uint32(m)/12), 15)) }

func (m *Mean) learn(n uint32) { *m += Mean(n) - *m>>3 }

// Rice appends n: a zero for each 2^k that it holds, a one, and its low k bits.
func (e *Encoder) Rice(mean *Mean, n uint32) {
	k := mean.lowBits()
	code, spare := n, uint(0)
	if zeros := uint(n >> k); zeros < riceEscape {
		code, spare = 1<<k|n&(1<<k-1), (riceBits-1-zeros-k)&31
	}
	unit := e.span >> riceBits << spare
	e.narrow(unit*uint64(code), unit)
	mean.learn(n)
}

// Rice reads a number below 2^18.
func (d *Decoder) Rice(mean *Mean) uint32 {
	k, unit := mean.lowBits(), d.span>>riceBits
	code := uint32(min(d.code/unit, 1<<riceBits-1))
	n, spare := code, uint(0)
	if zeros := uint(riceBits - bits.Len32(code)); zeros < riceEscape {
		spare = riceBits - 1 - zeros - k
		n = uint32(zeros)<<k | code>>spare&(1<<k-1)
	}
	d.narrow(unit*uint64(code>>spare<<spare), unit<<spare)
	mean.learn(n)
	return n
}
