package link

import "time"

const (
	lossWeight    = 1.0 / 48
	jitterSamples = 16
	// A delay this long, beyond jitter, may be a queue.
	queueLimit = 80 * time.Millisecond
	// The shortest round trip is remembered for between one and two of these.
	minRTTMemory = 15 * time.Second
)

// A Path is what a sender has learned about the way to its peer.
type Path struct {
	RoundTrip time.Duration // smoothed
	Loss      float64
	// Bunched is the longest that a packet has waited to be acknowledged with a later one. Its reader clears it.
	Bunched time.Duration

	// jitter averages only the falls from one round trip to the next, because a growing queue causes none.
	jitter  time.Duration
	latest  [3]rttSample // newest first
	samples int

	minRTT, nextMinRTT time.Duration
	minRTTSince        time.Duration

	// epoch is when the first measured packet left. Other times count from it, since integers compare faster.
	epoch time.Time
	totals
}

// totals count from the start of a connection.
type totals struct {
	settled         int // packets
	delivered, lost int // bytes
}

type rttSample struct {
	ackedAt, roundTrip time.Duration
}

func (s rttSample) sentAt() time.Duration { return s.ackedAt - s.roundTrip }

func (p *Path) measure(sent, acked time.Time) {
	trip := max(acked.Sub(sent), 0)
	if p.samples == 0 {
		p.RoundTrip, p.minRTT, p.nextMinRTT, p.epoch = trip, trip, trip, sent
	} else if fall := p.latest[0].roundTrip - trip; fall >= 0 && !p.draining() {
		p.jitter += (fall - p.jitter) / time.Duration(min(p.samples+1, jitterSamples))
	}
	p.smooth(trip)
	ackedAt := sent.Sub(p.epoch) + trip
	if ackedAt-p.minRTTSince > minRTTMemory {
		p.minRTT, p.nextMinRTT, p.minRTTSince = p.nextMinRTT, trip, ackedAt
	}
	p.minRTT, p.nextMinRTT = min(p.minRTT, trip), min(p.nextMinRTT, trip)
	p.latest[2], p.latest[1], p.latest[0] = p.latest[1], p.latest[0], rttSample{ackedAt, trip}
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

// draining reports whether a fall in the round trip would be a queue emptying. That takes knowing the usual jitter.
func (p *Path) draining() bool {
	return p.samples > jitterSamples && p.latest[0].roundTrip > p.minRTT+p.queueLimit()
}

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

// Measured reports whether RoundTrip is known.
func (p *Path) Measured() bool { return p.samples > 0 }

// Jitter returns how much round trips typically differ.
func (p *Path) Jitter() time.Duration { return p.jitter }
