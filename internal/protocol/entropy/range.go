// Package entropy is a range coder that lets many packets share one coded record, without rounding it to whole bits.
// A SymbolCoder folds a group of symbols into a few Intervals, once. An Encoder then appends an Interval to any number
// of packets, for one multiplication each. Start reading at SymbolCoder.Flag, and then at Encoder.Intervals.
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

// An Interval lies within [0, 2^32): a run of symbols, coded.
type Interval struct{ Low, Size uint32 }

func settledBits(span uint64) uint { return uint(bits.LeadingZeros64(span|1)-(64-windowBits)) & 56 }
