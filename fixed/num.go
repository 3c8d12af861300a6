// Package fixed does arithmetic that gives the same bits on every processor, for games that simulate in lockstep.
//
// A [Num] is an int64 with 16 bits after the point: steps of 1/65,536, up to about ±1.4e14. Add, subtract, negate and
// compare with Go's operators, and scale by a whole number with * and /. Those wrap on overflow, as integers do.
// Multiply and divide two Nums with Mul and Div, which stop at ±Max instead. No arithmetic panics.
//
// Num, the vectors and Rand work as replicated fields and as inputs, and travel exactly.
package fixed

import (
	"math"
	"math/bits"
	"strconv"
)

// A Num is a fixed-point number. The constant 1 is its smallest step, so write 3*One or Int(3) for three.
type Num int64

const fractionBits = 16

// Pi is the nearest Num to π.
const (
	One  Num = 1 << fractionBits
	Half Num = One / 2
	Pi   Num = 205887
	Max  Num = math.MaxInt64
)

// Int returns n, or ±Max if it does not fit.
func Int(n int64) Num { return Ratio(n, 1) }

// Ratio returns a/b, as Div does. Write Ratio(3, 10) for 0.3.
func Ratio(a, b int64) Num { return Num(a).Div(Num(b)) }

// FromFloat returns the nearest Num to f, ±Max if it does not fit, and 0 for NaN. The conversion is the same
// everywhere, but a float that was computed may not be: use it for constants and loaded data.
func FromFloat(f float64) Num {
	steps := math.Round(math.Abs(f) * float64(One))
	switch {
	case math.IsNaN(f):
		return 0
	case steps >= 1<<63:
		return signed(math.MaxInt64, f < 0)
	}
	return signed(uint64(steps), f < 0)
}

// Float returns x for drawing. It is exact below 2³⁷.
func (x Num) Float() float64 { return float64(x) / float64(One) }

// String returns x in decimal, to five places, which tell neighbours apart wherever Float is exact.
func (x Num) String() string { return strconv.FormatFloat(x.Float(), 'f', 5, 64) }

// Floor returns the greatest whole number that is not above x.
func (x Num) Floor() int64 { return int64(x >> fractionBits) }

// Round returns the nearest whole number. Halves go away from zero.
func (x Num) Round() int64 { return int64(x.Mul(1)) }

// Abs returns the size of x.
func (x Num) Abs() Num { return signed(x.magnitude(), false) }

// Mul returns x times y, to the nearest step. Halves go away from zero, so a mirrored game stays mirrored.
func (x Num) Mul(y Num) Num {
	high, low := bits.Mul64(x.magnitude(), y.magnitude())
	low, carry := bits.Add64(low, uint64(Half), 0)
	high += carry
	if high>>fractionBits != 0 {
		return signed(math.MaxInt64, x^y < 0)
	}
	return signed(high<<(64-fractionBits)|low>>fractionBits, x^y < 0)
}

// Div returns x over y, rounded as Mul does. Dividing by zero gives ±Max, or 0 if x is 0 too.
func (x Num) Div(y Num) Num {
	if x == 0 {
		return 0
	}
	return signed(scaledQuotient(x.magnitude(), y.magnitude(), fractionBits), x^y < 0)
}

// Sqrt returns the square root, to the nearest step, or 0 if x is negative.
func (x Num) Sqrt() Num { return root(bits.Mul64(uint64(max(x, 0)), uint64(One))) }

func (x Num) magnitude() uint64 {
	if x < 0 {
		return -uint64(x)
	}
	return uint64(x)
}

func signed(magnitude uint64, negative bool) Num {
	x := Num(min(magnitude, math.MaxInt64))
	if negative {
		return -x
	}
	return x
}

// scaledQuotient returns a<<shift over b, rounded, or the greatest uint64 if that does not fit.
func scaledQuotient(a, b uint64, shift uint) uint64 {
	low, carry := bits.Add64(a<<shift, b/2, 0)
	high := a>>(64-shift) + carry
	if high >= b {
		return math.MaxUint64
	}
	quotient, _ := bits.Div64(high, low, b)
	return quotient
}

// root returns the nearest integer to the square root of a 128-bit number.
func root(high, low uint64) Num {
	length := bits.Len64(low)
	switch {
	case high >= 1<<62:
		return Max
	case high > 0:
		length = 64 + bits.Len64(high)
	case low == 0:
		return 0
	}
	// Newton's method falls from above to the root's floor.
	for r := uint64(1) << ((length + 1) / 2); ; {
		quotient, remainder := bits.Div64(high, low, r)
		if quotient < r {
			r = quotient + (r-quotient)/2
			continue
		}
		if quotient > r+1 || quotient == r+1 && remainder > 0 { // beyond r² + r
			r++
		}
		return signed(r, false)
	}
}
