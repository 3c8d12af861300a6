package fixed

import "math/bits"

// Series are summed with more bits after the point than a Num has, and rounded once.
const (
	fineBits = 30
	fineOne  = 1 << fineBits
	finePi   = 3373259426

	// turnsPerStep is 2¹¹² / 2π. With this many digits, even the largest angle keeps its accuracy.
	turnsPerStepHigh, turnsPerStepLow = 0x28be60db9391, 0x54a7f09d5f47d4d

	quarterTurn = 1 << 62
)

// Sin returns the sine of any angle in radians, within 0.51 steps.
func (x Num) Sin() Num {
	if x < 0 {
		return -sine(x.phase())
	}
	return sine(x.phase())
}

// Cos returns the cosine of any angle in radians, within 0.51 steps.
func (x Num) Cos() Num { return sine(x.phase() + quarterTurn) }

// phase returns the size of an angle in units of which 2⁶⁴ make a turn, so that whole turns overflow away.
func (x Num) phase() uint64 {
	carry, _ := bits.Mul64(x.magnitude(), turnsPerStepLow)
	return x.magnitude()*turnsPerStepHigh + carry
}

func sine(phase uint64) Num {
	quadrant, within := phase/quarterTurn, phase%quarterTurn
	if quadrant%2 == 1 {
		within = quarterTurn - within
	}
	angle := int64(within>>32) * finePi >> (fineBits + 1)
	square, sum := angle*angle>>fineBits, int64(fineOne)
	for n := int64(14); n > 0; n -= 2 {
		sum = fineOne - square*sum>>fineBits/(n*(n+1))
	}
	return coarse(angle*sum>>fineBits, quadrant >= 2)
}

// Atan2 returns the direction of the point (x, y), from -Pi to Pi, within 0.51 steps. That of the origin is 0.
func Atan2(y, x Num) Num {
	if x == 0 && y == 0 {
		return 0
	}
	rise, run := y.magnitude(), x.magnitude()
	angle := arctangent(int64(scaledQuotient(min(rise, run), max(rise, run), fineBits)))
	if rise > run {
		angle = finePi/2 - angle
	}
	if x < 0 {
		angle = finePi - angle
	}
	return coarse(angle, y < 0)
}

// arctangent takes a slope from 0 to 1.
func arctangent(slope int64) int64 {
	var base, sum int64
	if slope > fineOne*2/5 { // the series is slow here, so measure from the diagonal
		base, slope = finePi/4, (slope-fineOne)<<fineBits/(slope+fineOne)
	}
	square := slope * slope >> fineBits
	for n := int64(19); n > 0; n -= 2 {
		sum = fineOne/n - square*sum>>fineBits
	}
	return base + slope*sum>>fineBits
}

func coarse(fine int64, negative bool) Num {
	const dropped = fineBits - fractionBits
	return signed(uint64(fine+1<<(dropped-1))>>dropped, negative)
}
