package clock

import "time"

const (
	maxSlew  = 0.1 // of the normal speed: about what a player does not notice
	slewTime = 500 * time.Millisecond
	// Further off than this, slewing would take too long.
	farOff  = 300 * time.Millisecond
	lostOff = 2 * time.Second
)

// A Slew is a clock that follows a noisy target by running a little fast or slow. It never runs backwards.
type Slew struct {
	Cadence Cadence
	ticks   float64
	last    time.Time
	started bool
}

// Now returns the time as of the last Advance.
func (s *Slew) Now() float64 { return s.ticks }

// Advance moves the clock on to now and towards target, and returns its time.
func (s *Slew) Advance(now time.Time, target float64) float64 {
	if !s.started {
		s.ticks, s.last, s.started = target, now, true
	}
	if !now.After(s.last) {
		return s.ticks
	}
	elapsed := s.Cadence.Ticks(now.Sub(s.last))
	s.last = now
	behind := target - s.ticks - elapsed
	switch {
	case behind > s.Cadence.Ticks(farOff):
		s.ticks = target
	case behind < -s.Cadence.Ticks(lostOff):
		// Stand still until the target comes by.
	case behind < -s.Cadence.Ticks(farOff):
		s.ticks += elapsed / 2
	default:
		correction := behind * min(elapsed/s.Cadence.Ticks(slewTime), 1)
		s.ticks += elapsed + min(max(correction, -maxSlew*elapsed), maxSlew*elapsed)
	}
	return s.ticks
}
