// Package quantize turns floats, angles and rotations into integer lanes and back. Start reading at Scale.
//
// Every processor must compute the same lanes. So each product that feeds a sum is wrapped in float64(), which forbids
// fusing the two.
package quantize

import (
	"errors"
	"fmt"
	"math"
)

// MaxBits is the finest resolution of a float, an angle or a rotation's component.
const MaxBits = 31

// A Scale maps floats to the lanes Min..Max: a lane stands for Origin + lane*Step.
type Scale struct {
	Low    float64 `json:"low"` // the declared range, whose ends may fall between steps
	High   float64 `json:"high"`
	Step   float64 `json:"step"`
	Origin float64 `json:"origin"`
	Min    int32   `json:"min"`
	Max    int32   `json:"max"`
}

// ByBits spreads the lanes that fit in bits over low..high. A symmetric range gives up one lane to hold 0 exactly.
func ByBits(low, high float64, bits int) (Scale, error) {
	if err := checkRange(low, high); err != nil {
		return Scale{}, err
	}
	s := Scale{Low: low, High: high}
	if low == -high {
		if err := CheckBits(bits, 2); err != nil {
			return Scale{}, err
		}
		s.Max = Reach(bits)
		s.Min, s.Step = -s.Max, high/float64(s.Max)
		return s, checkStep(s.Step)
	}
	if err := CheckBits(bits, 1); err != nil {
		return Scale{}, err
	}
	s.Max = Reach(bits + 1)
	s.Origin, s.Step = low, (high-low)/float64(s.Max)
	return s, checkStep(s.Step)
}

// ByStep covers low..high in steps, counted from 0 if the range holds it and otherwise from low.
func ByStep(low, high, step float64) (Scale, error) {
	if err := errors.Join(checkRange(low, high), checkStep(step)); err != nil {
		return Scale{}, err
	}
	s := Scale{Low: low, High: high, Step: step}
	if low > 0 || high < 0 {
		s.Origin = low
	}
	const slack = 1e-6 // 0.3 / 0.1 is just under 3
	first, last := math.Ceil((low-s.Origin)/step-slack), math.Floor((high-s.Origin)/step+slack)
	if first < math.MinInt32 || last > math.MaxInt32 {
		return Scale{}, fmt.Errorf("%v..%v holds too many steps of %v for 32 bits; use a larger step", low, high, step)
	}
	if first == last {
		return Scale{}, fmt.Errorf("a step of %v does not fit in %v..%v; use a smaller one", step, low, high)
	}
	s.Min, s.Max = int32(first), int32(last)
	return s, nil
}

// Unbounded counts steps from 0 as far as a lane reaches.
func Unbounded(step float64) (Scale, error) {
	const first, last = math.MinInt32, math.MaxInt32
	s := Scale{Low: first * step, High: last * step, Step: step, Min: first, Max: last}
	if err := checkStep(step); err != nil {
		return Scale{}, err
	}
	return s, checkRange(s.Low, s.High)
}

// Lane returns the lane nearest to the finite value v, and false if v had to be clamped.
func (s *Scale) Lane(v float64) (lane int32, ok bool) {
	steps := (v - s.Origin) / s.Step
	switch {
	case steps <= float64(s.Min)-0.5:
		return s.Min, float32(v) >= float32(s.Low)
	case steps >= float64(s.Max)+0.5:
		return s.Max, float32(v) <= float32(s.High)
	}
	return int32(round(steps)), true
}

// LanesWithin is a short cut for Lane, if three values are finite and need no clamping.
func (s *Scale) LanesWithin(x, y, z float32) (_, _, _ int32, ok bool) {
	origin, step, least, most := s.Origin, s.Step, float64(s.Min), float64(s.Max)
	a, b, c := (float64(x)-origin)/step, (float64(y)-origin)/step, (float64(z)-origin)/step
	if a > least && b > least && c > least && a < most && b < most && c < most {
		return int32(round(a)), int32(round(b)), int32(round(c)), true
	}
	return 0, 0, 0, false
}

// Value returns the float that lane stands for.
func (s *Scale) Value(lane int32) float64 { return Stepped(lane, s.Step, s.Origin) }

// Stepped returns origin + lane*step.
func Stepped(lane int32, step, origin float64) float64 { return origin + float64(float64(lane)*step) }

// Reach returns the largest signed integer that fits in bits.
func Reach(bits int) int32 { return int32(int64(1)<<(bits-1) - 1) }

// Finite reports whether v is neither NaN nor infinite.
func Finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

// CheckBits returns an error unless bits is from least to MaxBits.
func CheckBits(bits, least int) error {
	if bits < least || bits > MaxBits {
		return fmt.Errorf("bits is %d; use %d to %d", bits, least, MaxBits)
	}
	return nil
}

func checkRange(low, high float64) error {
	if !Finite(high-low) || low >= high {
		return fmt.Errorf("the range is %v..%v; use finite ends, with min below max", low, high)
	}
	return nil
}

func checkStep(step float64) error {
	if !Finite(step) || step <= 0 {
		return fmt.Errorf("the step is %v; use a finite one above 0", step)
	}
	return nil
}

// round is math.Round, halves away from zero, without its branches.
func round(v float64) int64 {
	const underHalf = 0.49999999999999994
	return int64(v + math.Copysign(underHalf, v))
}
