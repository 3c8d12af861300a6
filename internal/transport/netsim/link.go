// Package netsim simulates an unreliable network, so that tests can meet loss, jitter and bottlenecks without sockets.
// The caller passes the time and a seed fixes the rest, so every run repeats exactly. Start at [Link.Send].
package netsim

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sort"
	"time"
)

// Datagram is a payload that has crossed a link.
type Datagram struct {
	Payload       []byte // valid until the link's next Receive
	Sent, Arrived time.Time
}

// Count is an amount of traffic.
type Count struct{ Datagrams, Bytes int64 }

func (c *Count) add(payload []byte) {
	c.Datagrams++
	c.Bytes += int64(len(payload))
}

// Stats counts a link's traffic. Once nothing is in flight, Received is Sent − Dropped + Duplicated.
type Stats struct{ Sent, Dropped, Duplicated, Received Count }

// Hook sees each datagram as it is sent, and may drop it or add to its delay. It must not keep the payload.
type Hook func(now time.Time, payload []byte) (delay time.Duration, drop bool)

// Link carries datagrams in one direction. It allocates nothing in the steady state and is not safe for concurrent use.
type Link struct {
	profile  Profile
	hook     Hook
	blackout bool
	added    ramp
	bunching bunching
	stats    Stats

	rand      rand.PCG
	lostLast  bool
	epoch     time.Time     // of the first send; other times count from it, since integers compare faster
	busyUntil time.Duration // when the bottleneck will have drained

	inFlight []queued // by arrival, and then in the order sent
	spare    [][]byte
	lent     []byte // the payload that the caller holds
	largest  int
}

type queued struct {
	payload       []byte
	sent, arrival time.Duration
}

// NewLink returns a link whose random draws depend only on the seed and the order of sends.
// Give each link a seed of its own; consecutive ones will do.
func NewLink(profile Profile, seed uint64) *Link {
	l := &Link{profile: profile}
	l.rand.Seed(seed, seed*0x9e3779b97f4a7c15+1)
	return l
}

// Profile returns the profile in force.
func (l *Link) Profile() Profile { return l.profile }

// SetProfile applies to datagrams sent from now on.
func (l *Link) SetProfile(profile Profile) { l.profile = profile }

// SetBlackout drops everything sent while it is on. Datagrams already in flight still arrive.
func (l *Link) SetBlackout(on bool) { l.blackout = on }

// SetHook installs a hook, or removes it if nil.
func (l *Link) SetHook(hook Hook) { l.hook = hook }

// Stats returns the traffic so far.
func (l *Link) Stats() Stats { return l.stats }

// InFlight returns the number of datagrams that have yet to be received.
func (l *Link) InFlight() int { return len(l.inFlight) }

// NextArrival returns when Receive will next have a datagram, or false if none is in flight.
func (l *Link) NextArrival() (time.Time, bool) {
	if len(l.inFlight) == 0 {
		return time.Time{}, false
	}
	return l.epoch.Add(l.inFlight[0].arrival), true
}

// Send puts a copy of the payload on the link.
func (l *Link) Send(now time.Time, payload []byte) {
	first := l.stats.Sent.Datagrams == 0
	if first {
		l.epoch = now
	}
	l.stats.Sent.add(payload)

	// Every send draws as many random numbers, so that dropping one datagram does not change what happens to others.
	lost, duplicated := l.drawLoss(first), l.draw() < l.profile.Duplicates
	delay, duplicateDelay := l.drawDelay(), l.drawDelay()

	var held time.Duration
	var dropped bool
	if l.hook != nil {
		held, dropped = l.hook(now, payload)
	}
	sent := now.Sub(l.epoch)
	leaves, fits := l.passBottleneck(sent, len(payload))
	if lost || dropped || l.blackout || !fits {
		l.stats.Dropped.add(payload)
		return
	}
	leaves += max(0, held) + l.added.at(now)
	leaves += l.bunching.wait(l.epoch.Add(leaves))
	l.enqueue(payload, sent, leaves+delay)
	if duplicated {
		l.stats.Duplicated.add(payload)
		l.enqueue(payload, sent, leaves+duplicateDelay)
	}
}

// Receive returns the earliest datagram that has arrived by now, or false if there is none.
func (l *Link) Receive(now time.Time) (Datagram, bool) {
	if len(l.inFlight) == 0 || l.inFlight[0].arrival > now.Sub(l.epoch) {
		return Datagram{}, false
	}
	f := l.inFlight[0]
	l.inFlight = slices.Delete(l.inFlight, 0, 1) // which keeps the capacity; a link holds few datagrams
	if l.lent != nil {
		l.spare = append(l.spare, l.lent)
	}
	l.lent = f.payload
	l.stats.Received.add(f.payload)
	return Datagram{Payload: f.payload, Sent: l.epoch.Add(f.sent), Arrived: l.epoch.Add(f.arrival)}, true
}

// draw returns a number in [0, 1).
func (l *Link) draw() float64 { return float64(l.rand.Uint64()>>11) / (1 << 53) }

func (l *Link) drawLoss(first bool) bool {
	chance, afterLoss := l.profile.lossChances()
	if first {
		chance = l.profile.Loss
	} else if l.lostLast {
		chance = afterLoss
	}
	l.lostLast = l.draw() < chance
	return l.lostLast
}

func (l *Link) drawDelay() time.Duration {
	jitter := time.Duration(l.draw()*float64(2*l.profile.Jitter)) - l.profile.Jitter
	return max(0, l.profile.RoundTrip/2+jitter)
}

// passBottleneck returns when a datagram's last byte leaves the bottleneck, or false if the queue has no room for it.
func (l *Link) passBottleneck(now time.Duration, size int) (leaves time.Duration, fits bool) {
	rate := time.Duration(l.profile.BytesPerSecond)
	if rate <= 0 {
		return now, true
	}
	toDrain := func(bytes int) time.Duration { return time.Duration(bytes) * time.Second / rate }
	leaves = max(now, l.busyUntil) + toDrain(size)
	if l.busyUntil > now && leaves-now > toDrain(cmp.Or(l.profile.QueueBytes, defaultQueueBytes)) {
		return 0, false
	}
	l.busyUntil = leaves
	return leaves, true
}

func (l *Link) enqueue(payload []byte, sent, arrival time.Duration) {
	var buffer []byte
	if n := len(l.spare); n > 0 {
		buffer, l.spare = l.spare[n-1][:0], l.spare[:n-1]
	}
	if cap(buffer) < len(payload) {
		// Room for the largest payload so far, and some more, soon ends all growth.
		l.largest = max(l.largest, len(payload))
		buffer = make([]byte, 0, 1<<bits.Len(uint(l.largest)))
	}
	at := sort.Search(len(l.inFlight), func(i int) bool { return l.inFlight[i].arrival > arrival })
	l.inFlight = slices.Insert(l.inFlight, at, queued{append(buffer, payload...), sent, arrival})
}
