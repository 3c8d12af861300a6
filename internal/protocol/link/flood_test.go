package link

import (
	"testing"
	"time"
)

func TestReadLimitCoversAStallAndSavesUpOneSecond(t *testing.T) {
	var l ReadLimit
	now, rate := start, ReadRate(20)
	for range 200 {
		now = now.Add(50 * ms)
		l.Refill(now, 20)
	}
	now = now.Add(50 * ms)
	saved := l.Refill(now, 20)
	if saved != rate+64 {
		t.Errorf("after a quiet time it allows %d packets", saved)
	}
	l.Spend(saved)
	if got := l.Refill(now.Add(time.Minute), 20); got != 60*rate || l.Exhausted > time.Second {
		t.Errorf("after a stall it allows %d packets, and counts %v against the client", got, l.Exhausted)
	}
}

func TestPacketBucketKeepsToItsRate(t *testing.T) {
	b, sent := PacketBucket{PerSecond: 250, Burst: 8}, 0
	for n := range 10_001 {
		for b.Refill(start.Add(time.Duration(n) * ms / 5)); b.Tokens() > 0; b.Spend() {
			sent++
		}
	}
	if sent < 500 || sent > 508 {
		t.Errorf("sent %d packets in 2 s", sent)
	}
}
