package link

import "time"

// ReadRate returns how many packets a second a server reads from one client. A client keeps to three quarters of it,
// so that a backlog clears.
func ReadRate(tickRate int) int { return min(max(64*tickRate, 1024), 3840) }

// A PacketBucket is a token bucket that counts packets. It starts full.
type PacketBucket struct {
	PerSecond, Burst int

	spent float64
	last  time.Time
}

// Refill earns the tokens of the time since the last call, and returns how many there are.
func (b *PacketBucket) Refill(now time.Time) int {
	b.spent = max(b.spent-float64(b.PerSecond)*max(now.Sub(b.last), 0).Seconds(), 0)
	b.last = now
	return b.Tokens()
}

// Tokens returns how many packets may go now.
func (b *PacketBucket) Tokens() int { return int(float64(b.Burst) - b.spent) }

// Spend takes a token.
func (b *PacketBucket) Spend() { b.spent++ }

// A ReadLimit bounds the work that one client can cause, in real time. Unlike a PacketBucket it earns without limit
// between two ticks, since after a stall all that was sent meanwhile is waiting.
type ReadLimit struct {
	// Exhausted is for how long on end the client has used up the limit.
	Exhausted time.Duration

	credit float64 // in packets
	last   time.Time
}

// Refill starts a tick, and returns how many packets may be read in it.
func (l *ReadLimit) Refill(now time.Time, tickRate int) int {
	elapsed := time.Second / time.Duration(tickRate)
	if !l.last.IsZero() {
		elapsed = max(now.Sub(l.last), elapsed)
	}
	if l.credit < 1 {
		l.Exhausted += min(elapsed, time.Second) // a stall is no fault of the client's
	} else {
		l.Exhausted = 0
	}
	// A second's worth may be saved, for packets that the network held up.
	rate := float64(ReadRate(tickRate))
	l.credit, l.last = min(l.credit, rate)+rate*float64(elapsed)/float64(time.Second), now
	return int(l.credit)
}

// Spend counts packets that were read.
func (l *ReadLimit) Spend(packets int) { l.credit -= float64(packets) }
