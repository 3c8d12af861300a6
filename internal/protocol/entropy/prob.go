package entropy

// A Prob is the chance that a flag is set, out of 65,536. It learns from each flag that is coded with it.
type Prob uint16

// Even is where learning starts.
const Even Prob = 1 << 15

// MaxFlagBits is the most that one flag can cost, since learning stops 63/65,536 short of certainty.
const MaxFlagBits = 11

const learningShift = 6

func (p *Prob) raise() { *p += ^*p >> learningShift }
func (p *Prob) lower() { *p -= *p >> learningShift }

// A CountModel is a learning model of a small count: its bit length in unary, then its digits.
type CountModel struct {
	longer [8]Prob
	second [2]Prob // the digit after the leading one, for the shortest counts
}

// NewCountModel returns a CountModel that has learned nothing.
func NewCountModel() CountModel {
	return CountModel{[...]Prob{Even, Even, Even, Even, Even, Even, Even, Even}, [...]Prob{Even, Even}}
}
