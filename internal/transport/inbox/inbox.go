// Package inbox holds payloads between the goroutine that reads a socket and the game that polls for them. A game that
// stops polling costs bounded memory and loses only the oldest. Start at [Inbox].
package inbox

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/afterimage/afterimage/transport"
)

// How many payloads wait for the game at each end of a network connection.
const (
	// ServerBacklog holds over a second of the most that a client sends at the lowest tick rate.
	ServerBacklog = 1280
	ClientBacklog = 256
)

// usualBacklog is how many payloads have room from the start, and buffers of full size.
const usualBacklog = 64

// Fits reports whether a payload is of a size that the network transports carry.
func Fits(payload []byte) bool { return len(payload) > 0 && len(payload) <= transport.MaxPayload }

// Inbox is a bounded queue that drops its oldest payload when full. Buffers are made on demand and then reused, so
// its memory follows the deepest backlog so far. Any goroutine may Put and End; one at a time may Take.
type Inbox struct {
	pending      atomic.Bool // false only if Take has nothing to return, which spares most polls the lock
	mu           sync.Mutex
	ring         []entry
	capacity     int
	first, count int
	spare        [][]byte
	lent         []byte // what Take returned last
	ended        error
}

type entry struct {
	payload []byte
	arrived time.Time
}

// New returns an inbox for at most capacity payloads.
func New(capacity int) *Inbox {
	return &Inbox{ring: make([]entry, min(capacity, usualBacklog)), capacity: capacity}
}

// Put queues a copy of payload, unless the inbox has ended.
func (b *Inbox) Put(payload []byte, arrived time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended != nil {
		return
	}
	if b.count == b.capacity {
		b.spare = append(b.spare, b.pop().payload)
	} else if b.count == len(b.ring) {
		b.grow()
	}
	b.ring[(b.first+b.count)%len(b.ring)] = entry{append(b.buffer(), payload...), arrived}
	b.count++
	b.pending.Store(true)
}

// Take returns the oldest payload, valid until the next Take. With none left it returns nil and End's error, if any.
func (b *Inbox) Take() (payload []byte, arrived time.Time, err error) {
	if !b.pending.Load() {
		return nil, time.Time{}, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.lent != nil {
		b.spare, b.lent = append(b.spare, b.lent), nil
	}
	if b.count == 0 {
		return nil, time.Time{}, b.ended
	}
	next := b.pop()
	b.lent = next.payload
	return next.payload, next.arrived, nil
}

// DropBefore forgets the payloads that arrived before a time.
func (b *Inbox) DropBefore(limit time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.ended == nil && b.count > 0 && b.ring[b.first].arrived.Before(limit) {
		b.spare = append(b.spare, b.pop().payload)
	}
}

// End refuses further payloads. The first cause is kept.
func (b *Inbox) End(cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended == nil {
		b.ended = cause
		b.pending.Store(true)
	}
}

// grow lengthens a full ring.
func (b *Inbox) grow() {
	ring := make([]entry, min(2*len(b.ring), b.capacity))
	n := copy(ring, b.ring[b.first:])
	copy(ring[n:], b.ring[:b.first])
	b.ring, b.first = ring, 0
}

func (b *Inbox) pop() entry {
	oldest := b.ring[b.first]
	b.first = (b.first + 1) % len(b.ring)
	b.count--
	if b.count == 0 {
		b.first = 0 // a queue that is kept short stays in one cache line
		b.pending.Store(b.ended != nil)
	}
	return oldest
}

func (b *Inbox) buffer() []byte {
	last := len(b.spare) - 1
	if last < 0 && b.count >= usualBacklog {
		return nil // a long backlog is mostly small acknowledgements
	} else if last < 0 {
		return make([]byte, 0, transport.MaxPayload)
	}
	buffer := b.spare[last]
	b.spare = b.spare[:last]
	return buffer[:0]
}
