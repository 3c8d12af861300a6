package clock

import (
	"slices"
	"time"
)

const (
	paceMemory  = 500 * time.Millisecond
	minPaceGaps = 3
	// Timers are uneven, and clients follow a small drift by themselves. So a server counts as slow from this speed.
	slowSpeed = 0.985
	// A rise in speed by this much makes inputs late.
	suddenRise = 0.05
)

// A Pace measures the speed of a server's ticks from the times at which they begin.
type Pace struct {
	starts   []time.Time
	slowdown float64
	rose     time.Time // when the speed last did
	slowest  float64   // the most slowdown since
}

// Speed returns the share of the tick rate at which the latest ticks have run, up to 1.
func (p *Pace) Speed() float64 { return 1 - p.slowdown }

// SpeedingUp reports whether the speed has risen too lately for clients to have followed.
func (p *Pace) SpeedingUp() bool {
	return !p.rose.IsZero() && p.starts[len(p.starts)-1].Sub(p.rose) < time.Second
}

// Tick notes the start of a tick.
func (p *Pace) Tick(cadence Cadence, now time.Time) {
	old := 0
	for len(p.starts)-old > minPaceGaps && (now.Sub(p.starts[old]) > paceMemory || len(p.starts)-old > cadence.TickRate) {
		old++
	}
	p.starts = append(slices.Delete(p.starts, 0, old), now)
	p.slowdown = 1 - p.measure(cadence)
	p.slowest = max(p.slowest, p.slowdown)
	if p.slowdown < p.slowest-suddenRise || p.slowdown == 0 && p.slowest > suddenRise/2 {
		p.rose, p.slowest = now, p.slowdown
	}
}

// measure leaves out the longest gap, since one stall says nothing of the ticks to come.
func (p *Pace) measure(cadence Cadence) (speed float64) {
	gaps := len(p.starts) - 1
	if gaps < minPaceGaps {
		return 1
	}
	var longest time.Duration
	for i := range gaps {
		longest = max(longest, p.starts[i+1].Sub(p.starts[i]))
	}
	if ticks := cadence.Ticks(p.starts[gaps].Sub(p.starts[0]) - longest); slowSpeed*ticks > float64(gaps-1) {
		return float64(gaps-1) / ticks
	}
	return 1
}
