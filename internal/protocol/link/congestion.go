package link

import "time"

// Rates are in bytes a second.
const (
	startRate = 128 << 10
	minRate   = 400
	maxRate   = 64 << 20

	// The rate compounds by this much a second: slowly just after a queue was seen, and faster the longer none is.
	minGrowth, maxGrowth, growthGain = 0.08, 0.9, 0.3
	// A cut aims this far below what got through.
	backOff = 0.85
	// A bottleneck is remembered for this long after a cut.
	queueMemory = 10 * time.Second

	// longestSilence is how long a sender keeps its pace with no Ack, which a longer route or a frozen peer can cause.
	longestSilence = 2500 * time.Millisecond
	// Once a trial has shown that delay is the route's, more is taken for the same, until the delay has been steady
	// for routeSettles or has grown by routeGrowth, or grows steeper.
	routeSettles, routeGrowth = 3 * time.Second, time.Second
	steeper                   = 1.4
)

// senderState is what the controller is told at the start of an interval.
type senderState struct {
	now               time.Duration // since the Path's epoch
	elapsed, interval time.Duration
	inFlight          int
	wantsMore         bool
}

// congestion is the rate controller. It increases the rate while the path is calm, holds it while a trial runs or a
// queue drains, and decreases it when a trial has found a bottleneck.
type congestion struct {
	rate float64 // what the path is thought to carry
	pace float64 // the rate, or less during a trial

	// Packets sent before holdUntil say nothing of the present rate.
	holdUntil   time.Duration
	queueSeenAt time.Duration
	draining    bool
	delay       delayDetector
	loss        lossDetector

	trial delayTrial
	// evidence adds up the trials that helped. At 1 it is no chance.
	evidence      float64
	evidenceUntil time.Duration
	cutAt         time.Duration
	// Until waryUntil a queue is to be expected, since there was one.
	waryUntil time.Duration
	// Until routeUntil, a delay of up to routeLimit needs no trial.
	routeUntil, routeLimit time.Duration
	oldRoute               time.Duration // the shortest round trip before that
}

func (c *congestion) update(p *Path, s senderState) {
	if c.rate == 0 {
		c.rate, c.loss.usual = startRate, assumedLoss
	}
	c.pace = maxRate
	if p.Measured() {
		c.control(p, s)
	}
	c.pace = min(c.pace, c.rate)
}

func (c *congestion) control(p *Path, s senderState) {
	c.delay.observe(p, s)
	queue, limit := c.delay.queue(p), c.delay.limit(p)
	switch {
	case c.trial.running:
		c.continueTrial(p, s)
	case c.draining:
		c.draining = s.inFlight > c.window(p, s.interval) && c.delay.newest().sentAt() < c.cutAt
		c.holdUntil = s.now
	case c.delay.oldest().sentAt() < c.holdUntil: // hold
	case c.loss.inTrial():
		c.onCalm(p, s)
		return
	case c.delay.overused(p, s.now):
		c.onOveruse(p, s)
	case queue <= limit:
		if queue > limit/2 || c.cutAt > 0 && p.Loss > c.loss.usual+lightLoss {
			c.queueSeenAt = s.now
		}
		c.onCalm(p, s)
		return
	}
	c.loss.restart(p, s.now)
	c.queueSeenAt = s.now
}

func (c *congestion) onCalm(p *Path, s senderState) {
	switch {
	case c.loss.update(p, s.now):
		c.cut(p, s.now, c.loss.capacity)
	case c.loss.inTrial():
		c.pace = max(backOff*c.loss.capacity, minRate)
	case c.loss.excess == 0 && (s.wantsMore || c.rate < startRate):
		growth := min(minGrowth+growthGain*(s.now-c.queueSeenAt).Seconds(), maxGrowth)
		c.rate = min(c.rate*(1+growth*min(s.elapsed.Seconds(), 1)), maxRate)
	}
}

func (c *congestion) onOveruse(p *Path, s senderState) {
	newest := c.delay.newest()
	sent := float64(s.inFlight) / max(s.now-newest.sentAt()-s.elapsed, s.interval).Seconds()
	sent = max(sent, c.delay.carried()) // at a low tick rate, nothing may be in flight
	stretch := newest.gapSince(c.delay.oldest()).stretch(2*p.jitter + c.delay.overrun)
	switch {
	case sent < minRate: // no cut could go lower
		p.raiseMinRTT(c.delay.queue(p))
	case s.now < c.routeUntil && newest.roundTrip < c.routeLimit && stretch < steeper*max(c.trial.stretch(0), 1):
		p.raiseMinRTT(c.delay.queue(p))
		c.routeUntil = s.now + routeSettles
	default:
		lastMargin := c.trial.margin
		c.trial = startTrial(p, &c.delay, s, min(sent, c.rate))
		c.trial.expected = s.now < c.waryUntil
		if s.now < c.evidenceUntil {
			c.trial.margin = max(c.trial.margin, lastMargin)
		}
		c.pace = c.trial.pace(s)
	}
}

func (c *congestion) continueTrial(p *Path, s senderState) {
	t := &c.trial
	switch t.update(p, &c.delay, s) {
	case undecided:
		c.pace = t.pace(s)
		return
	case queueing:
		c.cut(p, s.now, t.carried)
	case helped:
		if c.weighEvidence(p, s.now) {
			c.cut(p, s.now, t.carried)
		}
	case futile:
		c.acceptRoute(p, s.now)
	}
	t.running, c.holdUntil = false, min(t.start, s.now)
}

// weighEvidence reports whether a trial that helped settles it. That takes a second one, which jitter and bunching
// seldom pass, or loss as of a queue that overflows.
func (c *congestion) weighEvidence(p *Path, now time.Duration) bool {
	t := &c.trial
	if now > c.evidenceUntil {
		c.evidence = 0
	}
	c.evidence += min(max(float64(t.fall())/float64(t.margin)-0.5, 0), 0.5)
	c.evidenceUntil = now + routeSettles + 2*t.before.roundTrip
	overflows := 1-t.carried/t.sent > c.loss.usual+heavyLoss+lightLoss && p.Loss > c.loss.usual+lightLoss
	return c.evidence >= 1 || overflows
}

func (c *congestion) acceptRoute(p *Path, now time.Duration) {
	if c.trial.start > c.routeUntil {
		c.oldRoute = p.minRTT
	}
	p.raiseMinRTT(c.delay.queue(p))
	c.routeUntil, c.routeLimit = now+routeSettles, p.minRTT+routeGrowth
	if c.trial.expected { // where there was a queue, one trial is too little to rule it out
		c.routeLimit = 0
	}
	c.waryUntil, c.evidence = 0, 0
}

func (c *congestion) cut(p *Path, now time.Duration, carried float64) {
	if c.trial.start < c.routeUntil { // what was just taken for a new route may have been this queue
		p.minRTT = min(p.minRTT, c.oldRoute)
	}
	c.rate = max(min(backOff*carried, 0.9*c.rate), minRate)
	c.cutAt, c.draining, c.waryUntil = now, true, now+queueMemory
	c.evidence, c.routeUntil = 0, 0
	c.loss.capacity, c.loss.waryUntil = carried, c.waryUntil
}

// window is the most that should be in flight. After a cut it is tight, until what was sent before has drained.
func (c *congestion) window(p *Path, interval time.Duration) int {
	wait := p.minRTT + longestSilence
	if !p.Measured() {
		wait = time.Second
	} else if c.draining {
		wait = p.minRTT + p.queueLimit()
	}
	return int(c.rate * (wait + interval).Seconds())
}
