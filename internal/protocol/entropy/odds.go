package entropy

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
