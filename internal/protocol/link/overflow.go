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

type verdict uint8

const (
	nothingNew  verdict = iota
	overflowing         // try sending less
	onlyNoise           // that did not help
)

// overflow finds a bottleneck whose queue is too short to show as delay. Its loss falls with the rate, and random
// loss does not.
type overflow struct {
	start time.Time
	tally tally // the path's, at start

	usual     float64 // loss
	suspect   bool    // the last round lost much more
	lossAtCut float64 // while a cut is on trial
	// capacity is what got through before the last cut. Until waryUntil, light loss above it counts.
	capacity  float64
	waryUntil time.Time
}

func (o *overflow) restart(p *Path, now time.Time) { o.start, o.tally = now, p.tally }

func (o *overflow) onTrial() bool { return o.lossAtCut > 0 }

// judge closes a round, if one is complete.
func (o *overflow) judge(p *Path, now time.Time) verdict {
	if p.latest[0].ackedAt.Sub(p.latest[1].ackedAt) > outageSilence {
		o.restart(p, now)
	}
	elapsed := now.Sub(o.start)
	if elapsed < roundTime || p.settled-o.tally.settled < roundPackets {
		return nothingNew
	}
	carried := float64(p.delivered-o.tally.delivered) / elapsed.Seconds()
	sent := carried + float64(max(p.lost-o.tally.lost, 0))/elapsed.Seconds()
	o.restart(p, now)
	return o.weigh(now, sent, carried)
}

func (o *overflow) weigh(now time.Time, sent, carried float64) verdict {
	loss, before, wasSuspect := 1-carried/max(sent, 1), o.lossAtCut, o.suspect
	o.lossAtCut, o.suspect = 0, before == 0 && sent > minRate && loss > o.usual+heavyLoss
	switch {
	case before > 0 && loss < before/3:
		o.waryUntil, o.usual = now.Add(lossMemory), min(o.usual, loss)
	case before > 0:
		o.waryUntil, o.usual = now, loss
		return onlyNoise
	case o.suspect && wasSuspect: // one round alone could be a burst
		o.lossAtCut, o.capacity = loss, carried
		return overflowing
	case now.Before(o.waryUntil) && sent > o.capacity && loss > o.usual+lightLoss:
		o.lossAtCut, o.capacity = loss, max(carried, backOff*o.capacity)
		return overflowing
	case !o.suspect:
		o.usual += (loss - o.usual) / 4
	}
	return nothingNew
}
