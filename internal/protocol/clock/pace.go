package clock

import (
	"slices"
	"time"
)

const (
	paceMemory  = 500 * time.Millisecond
	minPaceGaps = 3
	// Timers are uneven, and clients follow a small drift by themselves. So a server counts as slow from this speed.
	slowSpeed = 0.95
)

// A Pace measures the speed of a server's ticks from the times at which they begin.
type Pace struct{ starts []time.Time }

// Tick notes the start of a tick, and returns the share of the tick rate at which the latest have run, up to 1.
// It leaves out the longest gap, since one stall says nothing of the ticks to come.
func (p *Pace) Tick(cadence Cadence, now time.Time) (speed float64) {
	old := 0
	for len(p.starts)-old > minPaceGaps && (now.Sub(p.starts[old]) > paceMemory || len(p.starts)-old > cadence.TickRate) {
		old++
	}
	p.starts = append(slices.Delete(p.starts, 0, old), now)
	gaps := len(p.starts) - 1
	if gaps < minPaceGaps {
		return 1
	}
	var longest time.Duration
	for i := range gaps {
		longest = max(longest, p.starts[i+1].Sub(p.starts[i]))
	}
	if ticks := cadence.Ticks(now.Sub(p.starts[0]) - longest); slowSpeed*ticks > float64(gaps-1) {
		return float64(gaps-1) / ticks
	}
	return 1
}
