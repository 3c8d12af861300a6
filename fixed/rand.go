package fixed

import "math/bits"

// Rand is a seeded random source, by the SplitMix64 method. Keep it in the game's state, so that it is saved and
// rolled back with the rest. It is no good for secrets.
type Rand struct {
	// State is the seed at first. Any value will do.
	State uint64
}

// Uint64 returns 64 random bits.
func (r *Rand) Uint64() uint64 {
	r.State += 0x9e3779b97f4a7c15
	z := (r.State ^ r.State>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// IntN returns a number from 0 up to but not including n, or 0 if n is not positive.
func (r *Rand) IntN(n int) int { return int(r.below(uint64(max(n, 0)))) }

// Range returns a number from low up to but not including high, or low if there is none.
func (r *Rand) Range(low, high Num) Num { return low + Num(r.below(uint64(max(high, low)-low))) }

// below favours no result by more than n parts in 2⁶⁴.
func (r *Rand) below(n uint64) uint64 {
	scaled, _ := bits.Mul64(r.Uint64(), n)
	return scaled
}
