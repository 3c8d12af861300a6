package link

import "time"

const (
	lossWeight    = 1.0 / 48
	jitterSamples = 16
	// The shortest round trip is remembered for between one and two of these.
	minRTTMemory = 15 * time.Second
)

// A Path is what a sender has learned about the way to its peer.
type Path struct {
	RoundTrip time.Duration // smoothed
	Loss      float64

	// jitter averages only the falls from one round trip to the next, because a growing queue causes none.
	jitter  time.Duration
	latest  [3]rttSample // newest first
	samples int

	minRTT, nextMinRTT time.Duration
	minRTTSince        time.Time

	// waitingSince is when the oldest packet after the basis left, if there is one.
	waitingSince time.Time
	totals
}

// totals count from the start of a connection.
type totals struct {
	settled         int // packets
	delivered, lost int // bytes
}

type rttSample struct {
	sentAt, ackedAt time.Time
	roundTrip       time.Duration
	delivered       int // before this sample's Ack
}

func (p *Path) measure(sentAt, ackedAt time.Time) {
	trip := max(ackedAt.Sub(sentAt), 0)
	if p.samples == 0 {
		p.RoundTrip, p.minRTT, p.nextMinRTT, p.minRTTSince = trip, trip, trip, ackedAt
	} else if fall := p.latest[0].roundTrip - trip; fall >= 0 && !p.draining() {
		p.jitter += (fall - p.jitter) / time.Duration(min(p.samples+1, jitterSamples))
	}
	p.smooth(trip)
	if ackedAt.Sub(p.minRTTSince) > minRTTMemory {
		p.minRTT, p.nextMinRTT, p.minRTTSince = p.nextMinRTT, trip, ackedAt
	}
	p.minRTT, p.nextMinRTT = min(p.minRTT, trip), min(p.nextMinRTT, trip)
	p.latest[2], p.latest[1], p.latest[0] = p.latest[1], p.latest[0], rttSample{sentAt, ackedAt, trip, p.delivered}
	p.samples++
}

// smooth takes a sample into RoundTrip. A client steers its inputs by that, so one slow packet must not move it, and
// a change of route must move it at once.
func (p *Path) smooth(trip time.Duration) {
	if p.samples < len(p.latest) {
		p.RoundTrip += (trip - p.RoundTrip) / 8
		return
	}
	a, b := p.latest[0].roundTrip, p.latest[1].roundTrip
	shortest, longest := min(a, b, trip), max(a, b, trip)
	median := a + b + trip - shortest - longest
	if usual := p.RoundTrip/8 + 2*p.jitter; shortest > p.RoundTrip+usual || longest < p.RoundTrip-usual {
		p.RoundTrip = median
	}
	p.RoundTrip += (median - p.RoundTrip) / 8
}

// slow reports whether the latest round trip shows a queue.
func (p *Path) slow() bool { return p.latest[0].roundTrip > p.minRTT+p.queueLimit() }

// draining reports whether a fall in the round trip would be a queue emptying. That takes knowing the usual jitter.
func (p *Path) draining() bool { return p.samples > jitterSamples && p.slow() }

// raiseMinRTT accepts a delay as part of the path.
func (p *Path) raiseMinRTT(by time.Duration) {
	p.minRTT += by
	p.nextMinRTT = p.minRTT
}

// queueLimit is the delay that counts as a queue. It is generous until the jitter is known.
func (p *Path) queueLimit() time.Duration {
	if p.samples < jitterSamples {
		return queueLimit + max(4*p.jitter, p.minRTT/2)
	}
	return queueLimit + 4*p.jitter
}

func (p *Path) count(bytes int, lost bool) {
	p.settled++
	p.Loss -= p.Loss * lossWeight
	if lost {
		p.lost += bytes
		p.Loss += lossWeight
	}
}

// undoLoss takes back a loss, for a packet that was only late.
func (p *Path) undoLoss(bytes int) { p.Loss, p.lost = max(p.Loss-lossWeight, 0), p.lost-bytes }

// reordering is how much earlier than an acknowledged packet another must have left to be thought lost.
func (p *Path) reordering() time.Duration { return p.jitter * 3 / 2 }

// queueing is the delay that all the latest round trips share, beyond the shortest known.
func (p *Path) queueing() time.Duration {
	if p.samples < len(p.latest) {
		return 0
	}
	shortest := min(p.latest[0].roundTrip, p.latest[1].roundTrip, p.latest[2].roundTrip)
	return shortest - p.minRTT
}

// Measured reports whether RoundTrip is known.
func (p *Path) Measured() bool { return p.samples > 0 }

// Jitter returns how much round trips typically differ.
func (p *Path) Jitter() time.Duration { return p.jitter }
