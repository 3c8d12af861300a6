package link

import "time"

// A Budget paces a sender to the lower of a set limit and what its path carries. It is a bucket that holds one
// interval's worth and may be overdrawn by one datagram.
type Budget struct {
	Limit int // bytes a second, or 0 for none

	congestion congestion
	tokens     float64
	last       time.Time
	room       int
}

// Refill starts an interval. wantsMore says whether the last one was too small.
func (b *Budget) Refill(p *Path, inFlight int, now time.Time, interval time.Duration, wantsMore bool) {
	elapsed := interval
	if !b.last.IsZero() {
		elapsed = max(now.Sub(b.last), 0)
	}
	b.last = now
	b.congestion.update(p, now, elapsed, wantsMore && (b.Limit == 0 || b.congestion.rate < float64(b.Limit)))
	rate := float64(b.Rate())
	b.tokens = min(b.tokens+rate*elapsed.Seconds(), rate*interval.Seconds())
	b.room = b.congestion.window(p, now, interval) - inFlight
}

// Assume replaces what is known of the path with a rate, for a receiver that is not across a network.
func (b *Budget) Assume(rate int) { b.congestion.rate = float64(rate) }

// Restart forgets what was learned of the path, but not what has been spent.
func (b *Budget) Restart() { b.congestion = congestion{} }

// Rate returns the bytes a second now in force.
func (b *Budget) Rate() int {
	if b.Limit > 0 {
		return min(b.Limit, int(b.congestion.rate))
	}
	return int(b.congestion.rate)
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
