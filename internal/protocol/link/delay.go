package link

import "time"

const (
	// groupTime is the least between two samples, so that three span some time at any tick rate.
	groupTime = 40 * time.Millisecond
	// Acks that come this many times further apart than their packets left show a rising delay, or a collapsed link.
	risingStretch, collapsedStretch = 1.5, 2.6
)

// A sample is a round trip, and the path's count of delivered bytes after its Ack.
type sample struct {
	rttSample
	delivered int
}

// rateSince returns the bytes a second that arrived between two samples.
func (s sample) rateSince(earlier sample) float64 {
	return float64(s.delivered-earlier.delivered) / max(s.ackedAt-earlier.ackedAt, groupTime).Seconds()
}

// A gap is how far apart two packets left, and how far apart their Acks came.
type gap struct{ send, ack time.Duration }

func (s sample) gapSince(earlier sample) gap {
	return gap{s.sentAt() - earlier.sentAt(), s.ackedAt - earlier.ackedAt}
}

// stretch returns how many times further apart the Acks were, but for some noise. Behind a bottleneck, that is how
// many times too much is sent.
func (g gap) stretch(noise time.Duration) float64 {
	return float64(g.ack-noise) / float64(max(g.send, groupTime/4))
}

// A delayDetector says when delay looks like a queue. Whether it is one, only a delayTrial can tell.
type delayDetector struct {
	recent [3]sample // newest first
	isNew  bool      // the newest came in this interval
	// Packets are stamped when their interval starts. If it overran, they may have left that much later.
	overrun, overrunAt time.Duration
}

func (d *delayDetector) newest() sample { return d.recent[0] }
func (d *delayDetector) oldest() sample { return d.recent[len(d.recent)-1] }

func (d *delayDetector) observe(p *Path, s senderState) {
	latest, last := p.latest[0], d.newest()
	d.isNew = latest.ackedAt-last.ackedAt >= groupTime || latest.sentAt()-last.sentAt() >= groupTime
	if d.isNew {
		d.recent = [...]sample{{latest, p.delivered}, last, d.recent[1]}
	}
	if overrun := max(s.elapsed-s.interval, 0); overrun >= d.overrun || d.oldest().sentAt() >= d.overrunAt {
		d.overrun, d.overrunAt = overrun, s.now
	}
}

// queue is the delay that all the recent round trips share, beyond the shortest known.
func (d *delayDetector) queue(p *Path) time.Duration {
	return max(min(d.recent[0].roundTrip, d.recent[1].roundTrip, d.recent[2].roundTrip)-p.minRTT, 0)
}

// limit is the most delay that is no sign of a queue.
func (d *delayDetector) limit(p *Path) time.Duration { return p.queueLimit() + d.overrun }

// carried is the rate at which bytes have lately arrived.
func (d *delayDetector) carried() float64 { return d.newest().rateSince(d.oldest()) }

// overused reports whether the delay is too long and not falling.
func (d *delayDetector) overused(p *Path, now time.Duration) bool {
	limit := d.limit(p)
	if d.newest().roundTrip-p.minRTT <= limit || d.recent[1].ackedAt == 0 {
		return false
	}
	standing := d.queue(p) > limit && d.newest().roundTrip > d.oldest().roundTrip-limit/4
	rising := d.stretched(p, 0, risingStretch) && d.stretched(p, 1, risingStretch)
	// On a link that has collapsed, the second slow Ack would be long in coming.
	sendGap := max(d.recent[0].sentAt()-d.recent[1].sentAt(), groupTime)
	overdue := float64(now-d.newest().ackedAt-limit) > collapsedStretch*float64(sendGap)
	return standing || rising || overdue && d.stretched(p, 0, collapsedStretch)
}

// collapsed reports whether two Acks in a row were far apart. One alone would be a step in the delay.
func (d *delayDetector) collapsed(p *Path) bool {
	return d.stretched(p, 0, collapsedStretch) && d.stretched(p, 1, collapsedStretch)
}

func (d *delayDetector) stretched(p *Path, i int, times float64) bool {
	return d.recent[i+1].ackedAt > 0 && d.recent[i].gapSince(d.recent[i+1]).stretch(p.jitter+d.overrun) > times
}
