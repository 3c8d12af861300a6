package input

import (
	"time"

	"github.com/afterimage/afterimage/internal/protocol/clock"
)

// The margin rises quickly while inputs come late, and falls slowly. It settles where about one in two hundred does.
const (
	marginRise = 15 * time.Millisecond
	marginFall = 200 // ticks to undo one rise
	maxMargin  = 250 * time.Millisecond
	// A large margin falls fast once no packet has needed it for calmTime. One for bunches stays until then.
	largeMargin = 4 * marginRise
	calmTime    = 12 * time.Second
	calmFall    = 0.05 // ticks a tick
	// Late packets that are closer together than this are one bunch.
	bunchTime = 300 * time.Millisecond
)

// Timing is how late the packets that were read in one tick came, for what they held.
type Timing struct {
	worst       float64 // in ticks; 0 is just in time
	any         bool
	latePackets int
	counted     bool // the packet being read
}

// NextPacket comes before each packet.
func (t *Timing) NextPacket() { t.counted = false }

// Note takes the lateness of something new in it.
func (t *Timing) Note(ticks float64) {
	if !t.any || ticks > t.worst {
		t.worst, t.any = ticks, true
	}
	if ticks > 0 && !t.counted {
		t.latePackets, t.counted = t.latePackets+1, true
	}
}

// Late reports whether anything was.
func (t *Timing) Late() bool { return t.latePackets > 0 }

// bunched tells packets that were held and came together from those of a longer route, which come late one by one.
func (t *Timing) bunched() bool { return t.latePackets > 1 && 3*float64(t.latePackets) >= t.worst }

type marginState struct {
	raisedAt, neededAt, bunchedAt int64 // ticks, or 0 for never
	forBunches                    bool
}

// AdjustMargin runs once a tick. A rise takes a round trip to have any effect, so it waits that long before the next.
func (q *Queue) AdjustMargin(cadence clock.Cadence, tick int64, timing *Timing, roundTrip time.Duration) {
	since := func(then int64) time.Duration { return cadence.Duration(float64(tick - then)) }
	rise := cadence.Ticks(marginRise)
	if timing.any && timing.worst > -1 {
		q.neededAt = tick
	}
	switch {
	case q.Margin > cadence.Ticks(largeMargin) && since(q.neededAt) > calmTime:
		q.Margin, q.forBunches = q.Margin-calmFall, false
	case !q.forBunches || q.Margin <= cadence.Ticks(largeMargin):
		q.Margin = max(q.Margin-rise/marginFall, 0)
	}
	if timing.bunched() {
		if q.bunchedAt != 0 && since(q.bunchedAt) > bunchTime && since(q.bunchedAt) < calmTime {
			rise, q.forBunches = max(rise, timing.worst), true // it has happened twice, so it will again
		}
		q.bunchedAt = tick
	}
	if timing.Late() && since(q.raisedAt) > roundTrip {
		q.Margin, q.raisedAt = min(q.Margin+rise, cadence.Ticks(maxMargin)), tick
	}
}

// AllowForDrift keeps a least margin in slow motion, where clients know the server's speed only roughly.
func (q *Queue) AllowForDrift(cadence clock.Cadence) {
	q.Margin = max(q.Margin, cadence.Ticks(marginRise))
}
