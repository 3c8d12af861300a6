package link

import "time"

const (
	// Loss that is heavyLoss above the usual is suspect. Once a cut has cured some, so is lightLoss, for a while.
	heavyLoss, lightLoss = 0.4, 0.15
	// assumedLoss stands for the usual until that is known.
	assumedLoss = 0.25
	lossMemory  = 10 * time.Second

	// Loss is measured in rounds of at least this long, and of this many packets.
	roundTime    = 400 * time.Millisecond
	roundPackets = 24
	// A longer silence is an outage, and what was lost in it says nothing of the rate.
	outageSilence = 750 * time.Millisecond
)

type lossVerdict uint8

const (
	undecided   lossVerdict = iota
	overflowing             // try sending less
	randomLoss              // that did not help
)

// A lossDetector finds a bottleneck whose queue is too short to show as delay. Its loss falls with the rate, and
// random loss does not.
type lossDetector struct {
	start   time.Time
	atStart totals // the path's, at start

	usual     float64 // loss
	suspect   bool    // the last round lost much more
	lossAtCut float64 // until the round after a cut has shown whether it helped
	// capacity is what got through before the last cut. Until waryUntil, light loss above it counts.
	capacity  float64
	waryUntil time.Time
}

func (d *lossDetector) restart(p *Path, now time.Time) { d.start, d.atStart = now, p.totals }

// update closes a round, if one is complete.
func (d *lossDetector) update(p *Path, now time.Time) lossVerdict {
	if p.latest[0].ackedAt.Sub(p.latest[1].ackedAt) > outageSilence {
		d.restart(p, now)
	}
	elapsed := now.Sub(d.start)
	if elapsed < roundTime || p.settled-d.atStart.settled < roundPackets {
		return undecided
	}
	carried := float64(p.delivered-d.atStart.delivered) / elapsed.Seconds()
	sent := carried + float64(max(p.lost-d.atStart.lost, 0))/elapsed.Seconds()
	d.restart(p, now)
	return d.classify(now, sent, carried)
}

func (d *lossDetector) classify(now time.Time, sent, carried float64) lossVerdict {
	loss, before, wasSuspect := 1-carried/max(sent, 1), d.lossAtCut, d.suspect
	d.lossAtCut, d.suspect = 0, before == 0 && sent > minRate && loss > d.usual+heavyLoss
	switch {
	case before > 0 && loss < before/3:
		d.waryUntil, d.usual = now.Add(lossMemory), min(d.usual, loss)
	case before > 0:
		d.waryUntil, d.usual = now, loss
		return randomLoss
	case d.suspect && wasSuspect: // one round alone could be a burst
		d.lossAtCut, d.capacity = loss, carried
		return overflowing
	case now.Before(d.waryUntil) && sent > d.capacity && loss > d.usual+lightLoss:
		d.lossAtCut, d.capacity = loss, max(carried, backOff*d.capacity)
		return overflowing
	case !d.suspect:
		d.usual += (loss - d.usual) / 4
	}
	return undecided
}
