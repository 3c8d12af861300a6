package link

import "time"

// Rates are in bytes a second.
const (
	startRate = 128 << 10
	minRate   = 400
	maxRate   = 64 << 20

	// A queue this long, beyond jitter, is congestion.
	queueLimit = 80 * time.Millisecond
	// The rate compounds by this much a second: slowly just after a queue was seen, and faster the longer none is.
	minGrowth, maxGrowth, growthGain = 0.08, 0.9, 0.3
	// A cut aims this far below what got through, so that the queue drains.
	backOff = 0.8
)

// congestion finds the rate that a path carries without queueing. Delay and loss both have other causes too, so every
// cut is an experiment, and is undone if it does not help.
type congestion struct {
	rate, rateBefore float64
	// After a cut, only packets sent since can tell whether it helped.
	cutAt       time.Time
	queueAtCut  time.Duration // 0 once the queue has gone
	futileCuts  int
	queueSeenAt time.Time // when there was last any sign of a queue
	loss        lossDetector
}

func (c *congestion) update(p *Path, now time.Time, elapsed time.Duration, wantsMore bool) {
	if c.rate == 0 {
		c.rate, c.loss.usual = startRate, assumedLoss
	}
	if !p.latest[len(p.latest)-1].sentAt.After(c.cutAt) {
		c.loss.restart(p, now)
		c.queueSeenAt = now
		return
	}
	queue := p.queueing()
	if queue > p.queueLimit()/2 {
		c.queueSeenAt = now
	}
	if queue > p.queueLimit() {
		c.onQueue(p, now, queue)
		return
	}
	c.futileCuts, c.queueAtCut = 0, 0
	switch verdict := c.loss.update(p, now); {
	case verdict == overflowing:
		c.rateBefore = c.rate
		c.cut(now, backOff*c.loss.capacity)
	case verdict == randomLoss:
		c.rate = max(c.rate, c.rateBefore)
	case c.loss.lossAtCut == 0 && (wantsMore || c.rate < startRate):
		growth := min(minGrowth+growthGain*now.Sub(c.queueSeenAt).Seconds(), maxGrowth)
		c.rate = min(c.rate*(1+growth*min(elapsed.Seconds(), 1)), maxRate)
	}
}

func (c *congestion) onQueue(p *Path, now time.Time, queue time.Duration) {
	// While a queue stands, Acks come back at the pace of the bottleneck.
	oldest, newest := p.latest[len(p.latest)-1], p.latest[0]
	span := max(newest.ackedAt.Sub(oldest.ackedAt), time.Millisecond)
	carried := float64(newest.delivered-oldest.delivered) / span.Seconds()
	noise := queueLimit/8 + 2*p.jitter
	switch first := c.queueAtCut == 0; {
	case first && carried < minRate/4:
		p.raiseMinRTT(queue) // too little was sent to fill any queue
		return
	case first:
		c.rateBefore = c.rate
		c.cut(now, backOff*carried)
	case queue < c.queueAtCut-noise:
		c.cutAt, c.futileCuts = now, 0 // it is draining
	case queue < c.queueAtCut+noise && c.futileCuts > 0:
		// Sending less made no difference, so this is no queue of ours.
		p.raiseMinRTT(queue)
		c.rate, c.futileCuts, queue = c.rateBefore, 0, 0
	default:
		c.futileCuts++
		c.cut(now, c.rate*backOff*backOff)
	}
	c.queueAtCut = queue
}

func (c *congestion) cut(now time.Time, rate float64) {
	c.rate, c.cutAt = max(min(rate, 0.9*c.rate), minRate), now
}

// window is the most that should be in flight.
func (c *congestion) window(p *Path, now time.Time, interval time.Duration) int {
	if p.samples == 0 {
		return int(c.rate * (time.Second + interval).Seconds())
	}
	maxDelay := p.minRTT + p.queueLimit() + queueLimit + interval
	// When a link collapses, its queue grows faster than a rate can be measured, so one slow Ack and one overdue
	// packet are enough to pause. Silence alone is not: it may be only the Acks that are lost.
	if p.slow() && !p.waitingSince.IsZero() && now.Sub(p.waitingSince) > maxDelay {
		return 0
	}
	return int(c.rate * maxDelay.Seconds())
}
