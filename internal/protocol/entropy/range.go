// Package entropy is a range coder on two levels. A Phrase folds many symbols into a few Words, once; an Encoder
// then appends a Word to any number of packets for one multiplication each. That is how records are shared between
// clients without rounding each to whole bits, as prefix codes would.
//
// No intermediate value passes 2^53, so a JavaScript decoder needs no big integers.
package entropy

import "math/bits"

const (
	windowBytes = 6
	windowBits  = 8 * windowBytes
	// heldBytes stay in the encoder's register above the window, so that a carry rarely reaches the buffer.
	heldBytes = 8 - windowBytes
)

// A Interval is an interval within [0, 2^32): a run of symbols, coded.
type Interval struct{ Low, Size uint32 }

func settledBits(span uint64) uint { return uint(bits.LeadingZeros64(span|1)-(64-windowBits)) & 56 }
