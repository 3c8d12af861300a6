package link

import "time"

// Rates are in bytes a second.
const (
	startRate = 128 << 10
	minRate   = 400
	maxRate   = 64 << 20

	// A queue this long, beyond jitter, is congestion. Loss is not, short of what no radio link shows.
	queueLimit = 80 * time.Millisecond
	lossLimit  = 0.7
	growth     = 0.7 // a second, compounding
)

// congestion finds the rate that a path carries without queueing.
type congestion struct {
	rate float64
	// After a cut, only packets sent since can tell whether it helped.
	cutAt       time.Time
	queueAtCut  time.Duration
	futileCuts  int
	rateBefore  float64
	deliveredAt [2]struct {
		time  time.Time
		bytes int
	}
}

func (c *congestion) update(p *Path, now time.Time, elapsed time.Duration, wantsMore bool) {
	if c.rate == 0 {
		c.rate = startRate
	}
	if now.Sub(c.deliveredAt[1].time) >= time.Second/2 {
		c.deliveredAt[0] = c.deliveredAt[1]
		c.deliveredAt[1].time, c.deliveredAt[1].bytes = now, p.delivered
	}
	if !p.latest[len(p.latest)-1].sentAt.After(c.cutAt) {
		return
	}
	queue := p.queueing()
	switch {
	case queue > queueLimit+4*p.jitter:
		c.onQueue(p, now, queue)
	case p.Loss > lossLimit:
		if since := now.Sub(c.deliveredAt[0].time); now.Sub(c.cutAt) > time.Second {
			c.cut(now, float64(p.delivered-c.deliveredAt[0].bytes)/since.Seconds()*1.25)
		}
	default:
		c.futileCuts, c.queueAtCut = 0, 0
		if wantsMore || c.rate < startRate {
			c.rate = min(c.rate*(1+growth*min(elapsed.Seconds(), 1)), maxRate)
		}
	}
}

func (c *congestion) onQueue(p *Path, now time.Time, queue time.Duration) {
	if c.queueAtCut == 0 {
		c.rateBefore = c.rate
	} else if queue > c.queueAtCut*3/4 && queue < c.queueAtCut*5/4 {
		c.futileCuts++
	}
	if c.futileCuts == 2 {
		// Sending less made no difference, so this is no queue of ours: the path has become longer.
		p.floor += queue
		p.nextFloor = p.floor
		c.rate, c.futileCuts, c.queueAtCut = c.rateBefore, 0, 0
		return
	}
	// While a queue stands, Acks come back at the pace of the bottleneck.
	oldest, newest := p.latest[len(p.latest)-1], p.latest[0]
	span := max(newest.ackedAt.Sub(oldest.ackedAt), time.Millisecond)
	c.cut(now, 0.8*float64(newest.delivered-oldest.delivered)/span.Seconds())
	c.queueAtCut = queue
}

func (c *congestion) cut(now time.Time, rate float64) {
	c.rate, c.cutAt = max(min(rate, 0.9*c.rate), minRate), now
}

// window is the most that should be in flight. Keeping to it drains a queue that built up before a cut.
func (c *congestion) window(p *Path, interval time.Duration) int {
	trip := p.floor
	if p.probes == 0 {
		trip = time.Second
	}
	return int(c.rate * (trip + 2*queueLimit + 4*p.jitter + interval).Seconds())
}
