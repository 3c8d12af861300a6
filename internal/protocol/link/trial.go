package link

import "time"

const (
	// A trial sends trialShare of what got through, for long enough to tell its effect from jitter.
	shortestTrial, longestTrial = 200 * time.Millisecond, 400 * time.Millisecond
	trialShare                  = 1.0 / 4
	// keptShare is the least of its traffic that a sender keeps in any second of a trial, unless the link collapsed.
	keptShare = 0.65
	// leastFall in delay counts as an effect, on a path with no jitter.
	leastFall = 40 * time.Millisecond
	// leastStretch of the Acks counts as a rising delay.
	leastStretch = 1.2
	// No route gains more than longestRamp of delay while one trial runs.
	longestRamp = 2250 * time.Millisecond
)

type verdict uint8

const (
	undecided verdict = iota
	queueing          // the delay is a queue's
	helped            // it fell, but that may have been chance
	futile            // it is the route's
	needless          // it went by itself
)

// A delayTrial tells a queue from a longer route. For a moment it sends less than gets through. The packets of that
// moment then find a queue shorter than the last one before them did, and a route no shorter.
type delayTrial struct {
	running    bool
	start, end time.Duration
	// collapsed all but stops the sender until the verdict, since every packet then adds much to the queue.
	collapsed bool

	// first showed the delay, before is the last sample that left before the start, and after is the trial's last.
	first, before, after sample
	sent, carried        float64 // bytes a second, before the start
	peak                 time.Duration
	// step is the gap from first to before in which the delay rose most.
	step gap
	gaps int
	// expected is set if there was a queue a short while ago.
	expected bool
	// margin is the change in delay that could be chance.
	margin time.Duration
}

func startTrial(p *Path, d *delayDetector, s senderState, sent float64) delayTrial {
	t := delayTrial{running: true, start: s.now, sent: sent, before: d.newest(), collapsed: d.collapsed(p)}
	// The bottleneck may have been idle before the first slow sample, so what it carries is measured from there.
	t.first = t.before
	for _, older := range d.recent[1:] {
		if older.roundTrip-p.minRTT <= d.limit(p)/2 {
			break
		}
		t.noteGap(t.first.gapSince(older))
		t.first = older
	}
	t.carried = t.before.rateSince(d.recent[1])
	t.peak, t.margin = t.before.roundTrip, max(leastFall, 4*p.jitter)
	sampleGap := (d.newest().sentAt() - d.oldest().sentAt()) / 2
	t.end = s.now + min(max(t.margin*5/2, 3*sampleGap, shortestTrial), longestTrial)
	if t.first == t.before { // the next Ack is overdue, and will say whether the link has collapsed
		t.end = max(t.end, s.now+(shortestTrial+longestTrial)/2)
	}
	return t
}

func (t *delayTrial) pace(s senderState) float64 {
	switch {
	case t.collapsed:
		return minRate / 4
	case s.now < t.end:
		share := max(trialShare, 1-(1-keptShare)/s.interval.Seconds())
		return max(share*min(t.carried, t.sent), minRate/4)
	case t.expected:
		return max(backOff*t.sent, minRate)
	case t.carried > backOff*t.sent:
		return maxRate
	}
	// If it is a queue, it grows until the verdict. The trial has left some of the second's traffic to slow that with.
	return max(t.carried, t.sent*keptShare/(1-(t.end-t.start).Seconds()), minRate)
}

func (t *delayTrial) update(p *Path, d *delayDetector, s senderState) verdict {
	newest := d.newest()
	switch {
	case !d.isNew:
		return undecided
	case newest.sentAt() < t.start, t.collapsed && newest.roundTrip > t.before.roundTrip+t.margin:
		return t.observeBefore(p, d)
	case t.after.ackedAt > 0:
		return t.observeAfter(p, d)
	case newest.sentAt() < t.end-s.interval:
		return undecided
	}
	t.after = newest
	// If the trial's last packet gave no sample, the queue may have grown again. An early packet is no stand-in for it,
	// since the trial had yet to take effect.
	previous := d.recent[1]
	if newest.sentAt() >= t.end && previous.roundTrip < newest.roundTrip && previous.sentAt() >= (t.start+t.end)/2 {
		t.after = previous
	}
	return t.judge(p, d.overrun)
}

// observeBefore learns from the packets that left before the start.
func (t *delayTrial) observeBefore(p *Path, d *delayDetector) verdict {
	newest := d.newest()
	if newest.roundTrip-p.minRTT < d.limit(p)/2 {
		return needless
	}
	t.noteGap(newest.gapSince(t.before))
	t.before, t.carried = newest, newest.rateSince(t.first)
	t.collapsed = t.stretch(p.jitter+d.overrun) > collapsedStretch
	// These packets had no reason to be faster, so they show the jitter, which a new route may have changed.
	t.peak = max(t.peak, newest.roundTrip)
	t.margin = max(t.margin, 2*(t.peak-newest.roundTrip))
	if newest.roundTrip-t.first.roundTrip-d.overrun > longestRamp {
		return queueing
	}
	return undecided
}

// judge compares the fall in delay with what a queue would give, and with what a route would.
func (t *delayTrial) judge(p *Path, overrun time.Duration) verdict {
	fall, sendGap := t.fall()-overrun, t.after.sentAt()-t.before.sentAt()
	toDeliver := float64(t.after.delivered-t.before.delivered) / max(t.carried, 1)
	ofQueue := min(sendGap-time.Duration(toDeliver*float64(time.Second)), t.before.roundTrip-p.minRTT-2*p.jitter)
	stretch := t.before.gapSince(t.first).stretch(t.margin)
	ofRamp := time.Duration(min(1-stretch, 0) * float64(sendGap))
	rising, clearlyRising := stretch > leastStretch, t.stretch(t.doubt(p)) > leastStretch
	// A few large packets can make a queue rise as fast as the ramp, so only a delay that did better is a sign of one.
	likeQueue := fall-ofRamp > max((ofQueue-ofRamp)/2, leastFall)
	switch {
	case fall > sendGap+t.margin: // no queue drains so fast
		return needless
	case clearlyRising && fall >= t.margin, t.expected && likeQueue:
		return queueing
	case rising && likeQueue: // a queue, or a ramp that has just ended
		if t.collapsed {
			return helped
		}
		return undecided
	case !rising && fall > max(ofQueue, leastFall)/2:
		return helped
	}
	return futile
}

// observeAfter sees whether the delay that stopped rising in the trial rises again with the pace.
func (t *delayTrial) observeAfter(p *Path, d *delayDetector) verdict {
	rise := min(d.recent[0].roundTrip, d.recent[1].roundTrip) - t.after.roundTrip - d.overrun
	switch {
	case rise > t.margin+max(t.fall(), 0)/2 && d.newest().roundTrip-t.after.roundTrip > t.doubt(p):
		return queueing
	case d.recent[1].sentAt()-t.after.sentAt() < 2*(t.end-t.start):
		return undecided
	case t.fall() > t.margin/2:
		return helped
	}
	return futile
}

// doubt is a wider margin, since a few samples say little of the jitter.
func (t *delayTrial) doubt(p *Path) time.Duration {
	return t.margin + (t.before.roundTrip-p.minRTT)/time.Duration(t.gaps+1)
}

func (t *delayTrial) fall() time.Duration { return t.before.roundTrip - t.after.roundTrip }

func (t *delayTrial) noteGap(g gap) {
	t.gaps++
	if g.ack-g.send > t.step.ack-t.step.send {
		t.step = g
	}
}

// stretch is that of the Acks before the start. It leaves out one step, since a route may change each way in turn.
func (t *delayTrial) stretch(noise time.Duration) float64 {
	all := t.before.gapSince(t.first)
	if t.gaps > 1 {
		all = gap{all.send - t.step.send, all.ack - t.step.ack}
	}
	return all.stretch(noise)
}
