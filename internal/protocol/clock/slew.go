package clock

import (
	"math"
	"time"
)

const (
	// An error of up to noise is corrected over slowSlew, by 10% of the speed at most, which a player does not notice.
	// What lies beyond that is a real change, and is corrected over fastSlew.
	noise    = 50 * time.Millisecond
	slowSlew = 500 * time.Millisecond
	fastSlew = 250 * time.Millisecond
	// maxSpeedUp is a share of the normal speed.
	maxSpeedUp = 0.75
	// Further behind than this, slewing would take too long.
	farBehind = 500 * time.Millisecond
)

// A Slew is a clock that follows a noisy target by running fast or slow. By itself it never runs backwards.
type Slew struct {
	Cadence Cadence
	ticks   float64
	last    time.Time
	started bool
}

// Now returns the time as of the last Advance.
func (s *Slew) Now() float64 { return s.ticks }

// Set puts the clock at a time.
func (s *Slew) Set(now time.Time, ticks float64) { s.ticks, s.last, s.started = ticks, now, true }

// Advance moves the clock on to now and towards a target, which moves at a share of the tick rate. It returns its time.
func (s *Slew) Advance(now time.Time, target, speed float64) float64 {
	if !s.started {
		s.Set(now, target)
	}
	if !now.After(s.last) {
		return s.ticks
	}
	elapsed := s.Cadence.Ticks(now.Sub(s.last))
	s.last = now
	behind := target - s.ticks - speed*elapsed
	if behind > s.Cadence.Ticks(farBehind) {
		s.ticks = target
		return s.ticks
	}
	small := math.Copysign(min(math.Abs(behind), speed*s.Cadence.Ticks(noise)), behind)
	correction := small*min(elapsed/s.Cadence.Ticks(slowSlew), 1) + (behind-small)*min(elapsed/s.Cadence.Ticks(fastSlew), 1)
	s.ticks += max(speed*elapsed+min(correction, maxSpeedUp*elapsed), 0)
	return s.ticks
}

// EaseOut brings a clock to a stop. It runs on for a fifth of a span, and then slows evenly over the rest. Given how
// far past the start of the span the clock would be, EaseOut returns the time that it has lost, and its speed.
func EaseOut(past, span float64) (lost, speed float64) {
	past, span = past-span/5, span*4/5
	switch {
	case past <= 0:
		return 0, 1
	case past >= span:
		return past - span/2, 0
	}
	return past * past / span / 2, 1 - past/span
}
