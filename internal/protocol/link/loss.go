package link

import "time"

const (
	// Loss that is heavyLoss above the usual is suspect. Once a cut has cured some, so is lightLoss, for a while.
	heavyLoss, lightLoss = 0.25, 0.15
	// Each round adds its loss beyond that to a sum, and trialExcess starts a trial. One round could be a burst.
	roundExcess, trialExcess = 0.2, 0.3
	// assumedLoss stands for the usual until that is known. The usual has a bound, or it would follow a rate that
	// outgrows a bottleneck slowly.
	assumedLoss, mostUsualLoss = 0.25, 0.35

	// Loss is measured in rounds of at least this long, and of this many packets.
	roundTime    = 400 * time.Millisecond
	roundPackets = 24
	// A silence this much longer than the last is an outage, whose loss says nothing of the rate.
	outageSilence = 750 * time.Millisecond
)

// A lossDetector finds a bottleneck whose queue is too short to show as delay. Its trial sends less than got through:
// a bottleneck then loses nothing, and random loss goes on, which ends the trial within a few packets.
type lossDetector struct {
	start   time.Duration
	atStart totals // the path's, at start

	usual     float64 // loss
	excess    float64
	trialLoss float64 // the loss that a trial under way should cure, or 0
	trialAt   time.Duration
	// capacity is what got through before the last trial. Until waryUntil, light loss above it counts.
	capacity  float64
	waryUntil time.Duration
}

func (d *lossDetector) inTrial() bool { return d.trialLoss > 0 }

// restart begins a round, and gives up any trial.
func (d *lossDetector) restart(p *Path, now time.Duration) {
	d.start, d.atStart, d.trialLoss = now, p.totals, 0
}

// update reports whether a trial has just shown that the path carries no more than capacity.
func (d *lossDetector) update(p *Path, now time.Duration) bool {
	silence, usualSilence := p.latest[0].ackedAt-p.latest[1].ackedAt, p.latest[1].ackedAt-p.latest[2].ackedAt
	if d.inTrial() && p.latest[1].sentAt() <= d.trialAt || !d.inTrial() && silence > outageSilence+2*usualSilence {
		d.start, d.atStart = now, p.totals
	}
	packets, elapsed := p.settled-d.atStart.settled, now-d.start
	complete := elapsed >= roundTime && packets >= roundPackets
	if !complete && !d.inTrial() {
		return false
	}
	delivered, lost := float64(p.delivered-d.atStart.delivered), float64(max(p.lost-d.atStart.lost, 0))
	loss := lost / max(delivered+lost, 1)
	if d.inTrial() {
		return d.judgeTrial(p, now, loss, packets, complete)
	}
	d.restart(p, now)
	d.classify(now, loss, (delivered+lost)/elapsed.Seconds())
	return false
}

func (d *lossDetector) classify(now time.Duration, loss, sent float64) {
	d.excess = max(d.excess+min(loss-d.usual-heavyLoss, roundExcess), 0)
	switch carried := sent * (1 - loss); {
	case d.excess >= trialExcess && sent > minRate:
		d.trialLoss, d.trialAt, d.capacity, d.excess = loss, now, carried, 0
	case now < d.waryUntil && sent > d.capacity && loss > d.usual+lightLoss:
		d.trialLoss, d.trialAt, d.capacity, d.excess = loss, now, max(carried, backOff*d.capacity), 0
	case d.excess == 0:
		d.usual += (min(loss, mostUsualLoss) - d.usual) / 4
	}
}

func (d *lossDetector) judgeTrial(p *Path, now time.Duration, loss float64, packets int, complete bool) (cured bool) {
	const fewestLost = 3
	cured = complete && loss < d.trialLoss/3
	switch {
	case cured:
		d.usual = min(d.usual, loss)
	case complete || loss > d.trialLoss/2 && loss*float64(packets) >= fewestLost:
		d.waryUntil, d.usual = now, min(d.trialLoss, mostUsualLoss)
	default:
		return false
	}
	d.restart(p, now)
	return cured
}
