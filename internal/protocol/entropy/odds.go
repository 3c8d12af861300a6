package entropy

// Prob are the chance that a flag is set, out of 65,536. They learn from each flag that is coded with them.
type Prob uint16

// Even odds are where learning starts.
const Even Prob = 1 << 15

// MaxFlagBits is the most that one flag can cost, since learning stops 63/65,536 short of certainty.
const MaxFlagBits = 11

const learningShift = 6

func (o *Prob) raise() { *o += ^*o >> learningShift }
func (o *Prob) lower() { *o -= *o >> learningShift }

// A CountModel is a learning model of a small count: its bit length in unary, then its digits.
type CountModel struct {
	longer [8]Prob
	second [2]Prob // the digit after the leading one, for the shortest counts
}

// NewCountModel returns a Tally that has learned nothing.
func NewCountModel() CountModel {
	return CountModel{[...]Prob{Even, Even, Even, Even, Even, Even, Even, Even}, [...]Prob{Even, Even}}
}
