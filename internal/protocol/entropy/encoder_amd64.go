package entropy

import "golang.org/x/sys/cpu"

// Processors with both of these also have LZCNT and MOVBE.
var hasShortShifts = cpu.X86.HasAVX2 && cpu.X86.HasBMI2

func wordsUntilCarry(e *Encoder, words []Interval) (taken int) {
	if hasShortShifts {
		return brisklyUntilCarry(e, words)
	}
	return portablyUntilCarry(e, words)
}

// brisklyUntilCarry is portablyUntilCarry in half the instructions. It also stops at the end of the buffer.
//
//go:noescape
func brisklyUntilCarry(e *Encoder, words []Interval) (taken int)
