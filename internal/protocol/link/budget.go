package link

import "time"

const longestBurst = 250 * time.Millisecond

// A Budget paces a sender to the lower of a set limit and what its path carries. It is a bucket that holds one
// interval's worth and may be overdrawn by one datagram.
type Budget struct {
	Limit int // bytes a second, or 0 for none

	congestion congestion
	tokens     float64
	last       time.Time
	elapsed    time.Duration // between the last two refills
	room       int
}

// Refill starts an interval. wantsMore says whether the last one was too small.
func (b *Budget) Refill(p *Path, inFlight int, now time.Time, interval time.Duration, wantsMore bool) {
	elapsed := interval
	if !b.last.IsZero() {
		elapsed = max(now.Sub(b.last), 0)
	}
	wantsMore = wantsMore && (b.Limit == 0 || b.congestion.rate < float64(b.Limit))
	b.congestion.update(p, senderState{now.Sub(p.epoch), elapsed, interval, inFlight, wantsMore})
	b.room = b.congestion.window(p, interval) - inFlight

	// A sender that is late every time still gets what the path carries. One that has only paused saves up nothing.
	most := float64(int(b.congestion.pace)) * max(interval, min(elapsed, b.elapsed, longestBurst)).Seconds()
	if b.Limit > 0 {
		most = min(most, float64(b.Limit)*interval.Seconds())
	}
	b.tokens = min(b.tokens+float64(b.Pace())*elapsed.Seconds(), most)
	b.last, b.elapsed = now, elapsed
}

// Assume replaces what is known of the path with a rate, for a receiver that is not across a network.
func (b *Budget) Assume(rate int) { b.congestion.rate = float64(rate) }

// Restart forgets what was learned of the path, but not what has been spent.
func (b *Budget) Restart() { b.congestion = congestion{} }

// Rate returns the bytes a second that the limit and the path allow.
func (b *Budget) Rate() int { return b.limited(b.congestion.rate) }

// Pace returns the bytes a second for this interval. It is less than Rate during a trial.
func (b *Budget) Pace() int { return b.limited(b.congestion.pace) }

func (b *Budget) limited(rate float64) int {
	if b.Limit > 0 {
		return min(b.Limit, int(rate))
	}
	return int(rate)
}

// Open reports whether a datagram may be begun.
func (b *Budget) Open() bool { return b.tokens > 0 }

// Allowance returns how many bytes the sender should aim to fill now.
func (b *Budget) Allowance() int { return max(min(int(b.tokens), b.room), 0) }

// Spend takes a datagram out of the budget.
func (b *Budget) Spend(bytes int) {
	b.tokens -= float64(bytes)
	b.room -= bytes
}
