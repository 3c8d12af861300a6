package entropy

import "golang.org/x/sys/cpu"

// Processors with both of these also have LZCNT and MOVBE.
var useBMI = cpu.X86.HasAVX2 && cpu.X86.HasBMI2

func encodeUntilCarry(e *Encoder, intervals []Interval) (taken int) {
	if useBMI {
		return encodeBMI(e, intervals)
	}
	return encodePortable(e, intervals)
}

// encodeBMI is encodePortable in half the instructions. It also stops at the end of the buffer.
//
//go:noescape
func encodeBMI(e *Encoder, intervals []Interval) (taken int)
