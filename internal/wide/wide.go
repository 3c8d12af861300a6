// Package wide is the common ground of the routines that work on many records at once, in vector registers.
// They are written for AVX-512, and each has a counterpart in Go that gives the same result one record at a time.
package wide

import (
	"iter"
	"math/bits"

	"golang.org/x/sys/cpu"
)

// Size is how many members a routine takes at most. It goes through them eight at a time.
const Size = 32

// A Column holds one number for each member.
type Column [Size]int64

// A Set has a bit for each member.
type Set uint32

// Supported says whether the routines may be called. GODEBUG=cpu.avx512f=off turns them off.
var Supported = cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512CD && cpu.X86.HasAVX512VL

// Members yields the members of a set.
func (s Set) Members() iter.Seq[int] {
	return func(yield func(int) bool) {
		for s != 0 && yield(bits.TrailingZeros32(uint32(s))%Size) {
			s &= s - 1
		}
	}
}
