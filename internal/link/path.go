package link

import (
	"time"
)

const (
	lossWeight = 1.0 / 48
	// The shortest round trip is remembered for between one and two of these.
	floorMemory = 15 * time.Second
)

// A Path is what a sender has learned about the way to its peer.
type Path struct {
	RoundTrip time.Duration // smoothed
	Loss      float64

	// jitter averages only the falls from one round trip to the next, because a growing queue causes none.
	jitter time.Duration
	latest [3]probe // newest first
	probes int

	floor, nextFloor time.Duration
	floorSince       time.Time

	delivered int // bytes acknowledged, ever
}

type probe struct {
	sentAt, ackedAt time.Time
	delivered       int // before this probe's Ack
}

func (p probe) roundTrip() time.Duration { return max(p.ackedAt.Sub(p.sentAt), 0) }

func (p *Path) measure(sentAt, ackedAt time.Time) {
	next := probe{sentAt, ackedAt, p.delivered}
	trip := next.roundTrip()
	if p.probes == 0 {
		p.RoundTrip, p.floor, p.nextFloor, p.floorSince = trip, trip, trip, ackedAt
	} else if fall := p.latest[0].roundTrip() - trip; fall >= 0 {
		p.jitter += (fall - p.jitter) / time.Duration(min(p.probes+1, 16))
	}
	p.RoundTrip += (trip - p.RoundTrip) / 8
	if ackedAt.Sub(p.floorSince) > floorMemory {
		p.floor, p.nextFloor, p.floorSince = p.nextFloor, trip, ackedAt
	}
	p.floor, p.nextFloor = min(p.floor, trip), min(p.nextFloor, trip)
	copy(p.latest[1:], p.latest[:])
	p.latest[0] = next
	p.probes++
}

func (p *Path) count(lost bool) {
	p.Loss -= p.Loss * lossWeight
	if lost {
		p.Loss += lossWeight
	}
}

// pardon takes back a loss, for a packet that was only late.
func (p *Path) pardon() { p.Loss = max(p.Loss-lossWeight, 0) }

// reordering is how much earlier than an acknowledged packet another must have left to be thought lost.
func (p *Path) reordering() time.Duration { return p.jitter * 3 / 2 }

// queueing is the delay that all the latest round trips share, beyond the shortest known.
func (p *Path) queueing() time.Duration {
	if p.probes < len(p.latest) {
		return 0
	}
	shortest := min(p.latest[0].roundTrip(), p.latest[1].roundTrip(), p.latest[2].roundTrip())
	return shortest - p.floor
}
