package bitpack

import (
	"errors"
	"fmt"
	"math"

	"github.com/afterimage/afterimage/internal/schema/quantize"
)

// A Scale says how floats are rounded. Make it once and share it between the Writer and the Reader.
// If its arguments are wrong, using it sets their error.
type Scale struct {
	scale quantize.Scale
	err   error
}

// Range spreads 1 to 31 bits over low..high, like the tag min=,max=,bits=. A symmetric range holds 0 exactly.
func Range(low, high float64, bits int) Scale { return newScale(quantize.ByBits(low, high, bits)) }

// RangeStep covers low..high in steps, like the tag min=,max=,step=.
func RangeStep(low, high, step float64) Scale { return newScale(quantize.ByStep(low, high, step)) }

// Step rounds to a multiple of step, in 32 bits, like the tag step=.
func Step(step float64) Scale { return newScale(quantize.Unbounded(step)) }

func newScale(scale quantize.Scale, err error) Scale { return Scale{scale, named(err)} }

var errZeroScale = errors.New("bitpack: zero Scale; make one with Range, RangeStep or Step")

func (s *Scale) check() error {
	if s.err == nil && s.scale.Step == 0 {
		return errZeroScale
	}
	return s.err
}

// Float writes v, which must be within the scale's range, rounded to the nearest step.
func (w *Writer) Float(v float64, s Scale) {
	if !w.accept(s.check()) || !w.accept(checkFinite(v)) {
		return
	}
	lane, ok := s.scale.Lane(v)
	if !ok {
		w.accept(outside(v, s.scale.Low, s.scale.High))
	}
	w.Int(int64(lane), int64(s.scale.Min), int64(s.scale.Max))
}

// Float reads a rounded float.
func (r *Reader) Float(s Scale) float64 {
	r.accept(s.check())
	lane := r.Int(int64(s.scale.Min), int64(s.scale.Max))
	if r.err != nil {
		return 0
	}
	return s.scale.Value(int32(lane))
}

// Float32 writes a finite float exactly.
func (w *Writer) Float32(v float32) {
	w.accept(checkFinite(float64(v)))
	w.Bits(uint64(math.Float32bits(v)), 32)
}

// Float32 reads an exact float. NaN and infinity are errors.
func (r *Reader) Float32() float32 {
	return float32(r.finite(float64(math.Float32frombits(uint32(r.Bits(32))))))
}

// Float64 writes a finite float exactly.
func (w *Writer) Float64(v float64) {
	w.accept(checkFinite(v))
	w.Bits(math.Float64bits(v), 64)
}

// Float64 reads an exact float. NaN and infinity are errors.
func (r *Reader) Float64() float64 { return r.finite(math.Float64frombits(r.Bits(64))) }

func (r *Reader) finite(v float64) float64 {
	if !r.accept(checkFinite(v)) {
		return 0
	}
	return v
}

func checkFinite(v float64) error {
	if !quantize.Finite(v) {
		return fmt.Errorf("%w: %v is not finite", ErrRange, v)
	}
	return nil
}

func named(err error) error {
	if err != nil {
		return fmt.Errorf("bitpack: %w", err)
	}
	return nil
}
