package entropy

import "math/bits"

// Odds are the chance that a flag is set, out of 65,536. They learn from each flag that is coded with them.
type Odds uint16

// Even odds are where learning starts.
const Even Odds = 1 << 15

// MaxFlagBits is the most that one flag can cost, since learning stops 63/65,536 short of certainty.
const MaxFlagBits = 11

const learningShift = 6

func (o *Odds) raise() { *o += ^*o >> learningShift }
func (o *Odds) lower() { *o -= *o >> learningShift }

// A Tally is a learning model of a small count: its bit length in unary, then its digits.
type Tally struct {
	longer [8]Odds
	second [2]Odds // the digit after the leading one, for the shortest counts
}

// NewTally returns a Tally that has learned nothing.
func NewTally() Tally {
	return Tally{[...]Odds{Even, Even, Even, Even, Even, Even, Even, Even}, [...]Odds{Even, Even}}
}

// Count appends n.
func (e *Encoder) Count(t *Tally, n uint32) {
	length := bits.Len32(n)
	for i := 0; i <= length && i < 32; i++ {
		e.Flag(&t.longer[min(i, len(t.longer)-1)], i < length)
	}
	digits := max(length-1, 0)
	if digits > 0 && digits <= len(t.second) {
		digits--
		e.Flag(&t.second[digits], n>>digits&1 != 0)
	}
	for digits > 0 {
		take := min(digits, 16)
		digits -= take
		e.Bits(n>>digits, uint(take))
	}
}

// Count reads a count.
func (d *Decoder) Count(t *Tally) uint32 {
	length := 0
	for length < 32 && d.Flag(&t.longer[min(length, len(t.longer)-1)]) {
		length++
	}
	n, digits := uint32(min(length, 1)), max(length-1, 0)
	if digits > 0 && digits <= len(t.second) {
		digits--
		if n <<= 1; d.Flag(&t.second[digits]) {
			n |= 1
		}
	}
	for digits > 0 {
		take := min(digits, 16)
		digits -= take
		n = n<<take | d.Bits(uint(take))
	}
	return n
}
