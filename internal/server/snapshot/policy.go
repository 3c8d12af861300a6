package snapshot

import (
	"math"

	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// A Tier slows what lies beyond a distance.
type Tier struct {
	Beyond2  float32 // squared
	Interval int32   // frames
}

// A Slowdown stretches every interval once there are more entities than a threshold. A zero threshold is not used.
type Slowdown struct {
	InView, InWorld int
	Factor          int32
}

// A Policy says how often entities may be updated.
type Policy struct {
	Tiers     []Tier // longest Interval first
	Slowdowns []Slowdown
}

// factor returns the stretch for one client in one frame.
func (p *Policy) factor(inView, inWorld int) int32 {
	factor := int32(1)
	for _, s := range p.Slowdowns {
		if s.InView > 0 && inView > s.InView || s.InWorld > 0 && inWorld > s.InWorld {
			factor = max(factor, s.Factor)
		}
	}
	return factor
}

// interval returns the frames between updates of an entity with its own interval, at a distance.
func (p *Policy) interval(own int32, distance2 float32) int32 {
	for _, t := range p.Tiers {
		own = max(own, t.Interval*int32(oneIf(distance2 > t.Beyond2)))
	}
	return own
}

// turns returns the slots of the n-th group whose turn falls on a frame. Turns go by slot, which spreads them evenly
// over the frames and, unlike anything about the entity, owes nothing to what is hidden.
func turns(frame int64, n int, interval int64) uint64 {
	return wire.Multiples(interval) << uint64(interval-1-(frame+int64(n)*64+interval-1)%interval)
}

// A Tolerance is the error that a game accepts on screen.
type Tolerance struct {
	Distance, Radians float64
	// Both grow by their own size for every GrowsEvery of distance, unless that is 0.
	GrowsEvery float64
}

func (t *Tolerance) set() bool { return t.Distance > 0 || t.Radians > 0 }

func (t *Tolerance) scaleAt(distance2 float32) float32 {
	return float32(1 + math.Sqrt(float64(distance2))/t.GrowsEvery)
}
