// Package schedule decides which updates are worth sending. One question underlies tiers, tolerance and priority:
// how wrong is this client's picture of this entity, and for how long has it been so?
package schedule

import "math"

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
	Tiers     []Tier // nearest first
	Slowdowns []Slowdown
}

// Factor returns the stretch for one client in one frame.
func (p *Policy) Factor(inView, inWorld int) int32 {
	factor := int32(1)
	for _, s := range p.Slowdowns {
		if s.InView > 0 && inView > s.InView || s.InWorld > 0 && inWorld > s.InWorld {
			factor = max(factor, s.Factor)
		}
	}
	return factor
}

// Interval returns the frames between updates of an entity with its own interval, at a distance.
func (p *Policy) Interval(own int32, distance2 float32) int32 {
	for _, t := range p.Tiers {
		if distance2 > t.Beyond2 {
			own = max(own, t.Interval)
		}
	}
	return own
}

// OnBeat reports whether a slot's turn falls on a frame. Turns go by slot, which spreads them evenly over the frames
// and, unlike anything about the entity, owes nothing to what is hidden.
func OnBeat(frame int64, slot int, interval int64) bool { return (frame+int64(slot))%interval == 0 }

// A Tolerance is the error that a game accepts on screen.
type Tolerance struct {
	Distance, Radians float64
	// Both grow by their own size for every GrowsEvery of distance, unless that is 0.
	GrowsEvery float64
}

// Set reports whether any error is accepted.
func (t *Tolerance) Set() bool { return t.Distance > 0 || t.Radians > 0 }

// Accepts reports whether an error at a distance is small enough to leave.
func (t *Tolerance) Accepts(e Error, distance2 float32) bool {
	scale := 1.0
	if t.GrowsEvery > 0 {
		scale += math.Sqrt(float64(distance2)) / t.GrowsEvery
	}
	return !e.Exact && e.Distance <= t.Distance*scale && e.Radians <= t.Radians*scale
}

// Urgency weighs errors in units of distance, taking the game's unit for about a metre.
const (
	perRadian = 0.25
	// A wrong discrete value counts as this much error, and a missing entity as that much.
	perExact   = 0.25
	perMissing = 4
	// An error matters half as much at this share of the view radius.
	halfAtShare = 0.75
	// What has waited this long goes before all that has not.
	starvingSeconds = 2.5
)

// Urgency ranks an update. radius is the client's view radius, or a typical distance if it has none.
func Urgency(e Error, relevance, distance2, radius float32, waitedSeconds float64) float64 {
	wrong := e.Distance + perRadian*e.Radians
	if e.Missing {
		wrong = perMissing
	} else if e.Exact {
		wrong += perExact
	}
	nearness := 1 / (1 + math.Sqrt(float64(distance2))/(halfAtShare*float64(radius)))
	urgency := float64(relevance) * nearness * (wrong + 0.01) * (1 + waitedSeconds)
	if waitedSeconds < starvingSeconds {
		return urgency / (1 + urgency)
	}
	// Longest wait first. The fraction only breaks ties, as no frame is shorter than a millisecond.
	return waitedSeconds + urgency/(1+urgency)/1000
}
