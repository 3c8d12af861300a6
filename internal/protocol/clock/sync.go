package clock

import (
	"math"
	"slices"
	"time"
)

const (
	// Packets that all come later for this long show a new delay, as after a stall or a change of route.
	shiftTime = 200 * time.Millisecond
	// A shift that is small beside the jitter takes this long to show.
	baseMemory  = 1500 * time.Millisecond
	maxArrivals = 512
	// A late packet counts as jitter only if the delay then comes back to within this of what it was.
	smallShift = 50 * time.Millisecond
)

// Sync estimates from the arrival of frames what tick it is on the server. Its times are in fractional ticks.
//
// A frame's offset is the local time of its arrival less its tick. That is a base, which stalls and changes of route
// shift for good, plus jitter, which passes. The base is the lowest offset of late, so a bunch of packets leaves it
// alone: the last of them was hardly held.
type Sync struct {
	cadence Cadence
	// Local time runs at the server's speed. It was local at localAt, and is 0 at the epoch.
	epoch, localAt time.Time
	local, speed   float64

	arrivals []arrival
	judged   int // arrivals whose jitter has been noted
	jitter   Jitter
	base     float64

	newest       int64 // frame
	newestOffset float64
}

type arrival struct {
	at           time.Duration // since the epoch
	offset, base float64       // the base is that before it came
}

// NewSync returns a Sync that has seen nothing.
func NewSync(cadence Cadence) *Sync { return &Sync{cadence: cadence, speed: 1} }

// Ready reports whether a frame has arrived.
func (s *Sync) Ready() bool { return len(s.arrivals) > 0 }

// Speed returns the share of its tick rate at which the server runs.
func (s *Sync) Speed() float64 { return s.speed }

// SetSpeed sets that from a time on.
func (s *Sync) SetSpeed(speed float64, at time.Time) {
	if s.Ready() && speed != s.speed {
		s.local, s.localAt = s.localTime(at), at
	}
	s.speed = speed
}

// Ticks returns how many ticks the server runs in a time.
func (s *Sync) Ticks(d time.Duration) float64 { return s.speed * s.cadence.Ticks(d) }

func (s *Sync) localTime(t time.Time) float64 { return s.local + s.Ticks(t.Sub(s.localAt)) }

// Observe notes the arrival of a frame.
func (s *Sync) Observe(frame int64, at time.Time) {
	if !s.Ready() {
		s.epoch, s.localAt, s.base = at, at, -float64(s.cadence.Tick(frame))
	}
	a := arrival{at.Sub(s.epoch), s.localTime(at) - float64(s.cadence.Tick(frame)), s.base}
	if frame > s.newest {
		s.newest, s.newestOffset = frame, a.offset
	}
	s.arrivals = append(s.arrivals, a)
	s.judge(a.at)

	old := max(s.lastBefore(a.at-baseMemory), len(s.arrivals)-maxArrivals)
	s.arrivals, s.judged = slices.Delete(s.arrivals, 0, old), max(s.judged-old, 0)
	recent := s.arrivals[s.lastBefore(a.at-shiftTime):]
	s.base = max(lowestOffset(s.arrivals), lowestOffset(recent)-s.mostJitter()/2)
}

// lastBefore returns the index of the last arrival before a time, or 0.
func (s *Sync) lastBefore(t time.Duration) int {
	i := len(s.arrivals) - 1
	for i > 0 && s.arrivals[i].at >= t {
		i--
	}
	return i
}

func lowestOffset(arrivals []arrival) float64 {
	lowest := math.Inf(1)
	for _, a := range arrivals {
		lowest = min(lowest, a.offset)
	}
	return lowest
}

// judge notes the jitter of the arrivals that are old enough for later ones to tell it from a shift.
func (s *Sync) judge(now time.Duration) {
	for ; s.arrivals[s.judged].at < now-shiftTime; s.judged++ {
		a, after := s.arrivals[s.judged], lowestOffset(s.arrivals[s.judged:])
		late := 0.0
		if after-a.base < s.Ticks(smallShift) {
			late = a.offset - max(a.base, after)
		}
		s.jitter.Add(s.cadence, a.at, late/s.speed)
	}
}

// Present returns the server's time.
func (s *Sync) Present(now time.Time, roundTrip time.Duration) float64 {
	return s.localTime(now) - s.base - s.speed*s.jitter.median + s.Ticks(roundTrip/2)
}

// Covered returns the latest time for which the frames on both sides have very likely arrived.
// Under loss it steps further back, by up to two frames, so that a gap can be bridged.
func (s *Sync) Covered(now time.Time, loss float64) float64 {
	frames := 1.1 + min(math.Sqrt(100*loss), 2)
	return s.localTime(now) - s.base - s.mostJitter() - frames*float64(s.cadence.LongestGap())
}

// Overdue returns how much later the newest frame came than Covered allows for.
func (s *Sync) Overdue() float64 { return max(s.newestOffset-s.base-s.mostJitter(), 0) }

// Jitter returns how much later than usual a slow frame arrives.
func (s *Sync) Jitter() float64 { return s.mostJitter() - s.speed*s.jitter.median }

func (s *Sync) mostJitter() float64 { return s.speed * s.jitter.most }
