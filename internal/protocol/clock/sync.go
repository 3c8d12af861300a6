package clock

import (
	"math"
	"slices"
	"time"
)

const (
	syncMemory     = 5 * time.Second
	maxSyncSamples = 256
	minSyncSamples = 5
	// A burst of stale packets after a stall must not buy more delay than this.
	maxJitter = 250 * time.Millisecond
)

// Sync estimates from the arrival of frames what tick it is on the server. Its times are in fractional ticks.
type Sync struct {
	cadence  Cadence
	epoch    time.Time
	arrivals []arrival
	sorted   []float64
	stale    bool
	// Subtract these from local time to get the tick that typically arrives now, and one that nearly surely has.
	typical, late float64
}

type arrival struct{ at, offset float64 }

// NewSync returns a Sync that has seen nothing.
func NewSync(cadence Cadence) *Sync {
	return &Sync{
		cadence:  cadence,
		arrivals: make([]arrival, 0, maxSyncSamples),
		sorted:   make([]float64, 0, maxSyncSamples),
	}
}

// Ready reports whether a frame has arrived.
func (s *Sync) Ready() bool { return len(s.arrivals) > 0 }

// Observe notes the arrival of a frame.
func (s *Sync) Observe(frame int64, at time.Time) {
	if !s.Ready() {
		s.epoch = at
	}
	local := s.local(at)
	old := max(len(s.arrivals)+1-maxSyncSamples, 0)
	for old < len(s.arrivals)-minSyncSamples && local-s.arrivals[old].at > s.cadence.Ticks(syncMemory) {
		old++
	}
	s.arrivals = append(slices.Delete(s.arrivals, 0, old), arrival{local, local - float64(s.cadence.Tick(frame))})
	s.stale = true
}

// Present returns the server's time.
func (s *Sync) Present(now time.Time, roundTrip time.Duration) float64 {
	s.refresh()
	return s.local(now) - s.typical + s.cadence.Ticks(roundTrip/2)
}

// Covered returns the latest time for which the frames on both sides have very likely arrived.
// Under loss it steps further back, by up to two frames, so that a gap can be bridged.
func (s *Sync) Covered(now time.Time, loss float64) float64 {
	s.refresh()
	frames := 1.1 + min(math.Sqrt(100*loss), 2)
	return s.local(now) - s.late - frames*float64(s.cadence.LongestGap())
}

// Jitter returns how much later than usual a slow frame arrives.
func (s *Sync) Jitter() float64 {
	s.refresh()
	return s.late - s.typical
}

func (s *Sync) local(t time.Time) float64 { return s.cadence.Ticks(t.Sub(s.epoch)) }

func (s *Sync) refresh() {
	if !s.stale {
		return
	}
	s.sorted, s.stale = s.sorted[:0], false
	for _, a := range s.arrivals {
		s.sorted = append(s.sorted, a.offset)
	}
	slices.Sort(s.sorted)
	s.typical = s.sorted[(len(s.sorted)-1)/2]
	s.late = min(s.sorted[len(s.sorted)*97/100], s.typical+s.cadence.Ticks(maxJitter))
}
