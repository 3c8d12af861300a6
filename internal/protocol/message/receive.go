package message

import (
	"fmt"
	"maps"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// letterOverhead is what a waiting letter is taken to cost beyond its bytes.
const letterOverhead = 128

// A Received is one that has arrived.
type Received struct {
	wire.Message
	Stream int
	// Order ranks loose letters: the greater, the newer.
	Order int64
	size  int
}

// A ReceiveQueue has a queue for each stream, and one more for loose letters.
type ReceiveQueue struct {
	// MaxBytes, if set, bounds what waits.
	MaxBytes int

	queues [][]Received
	bytes  int
	newest map[topic]int64
}

type topic struct {
	kind int
	slot int
}

// Add takes a letter, whose bytes it keeps.
func (b *ReceiveQueue) Add(stream int, order int64, data []byte) error {
	letter, err := wire.ParseMessage(data)
	if err != nil {
		return err
	}
	size := len(data) + letterOverhead + 16*len(letter.Refs)
	if b.bytes += size; b.MaxBytes > 0 && b.bytes > b.MaxBytes {
		return fmt.Errorf("over %d bytes of messages are waiting to be read", b.MaxBytes)
	}
	for len(b.queues) <= stream+1 {
		b.queues = append(b.queues, nil)
	}
	b.queues[stream+1] = append(b.queues[stream+1], Received{letter, stream, order, size})
	return nil
}

// Empty reports whether no letter waits.
func (b *ReceiveQueue) Empty() bool { return b.bytes == 0 }

// HoldsFrom reports whether a letter waits on a stream, or on any after it.
func (b *ReceiveQueue) HoldsFrom(stream int) bool {
	return slices.ContainsFunc(b.queues[min(stream+1, len(b.queues)):], func(q []Received) bool { return len(q) > 0 })
}

// Bytes returns about how much memory the waiting letters take.
func (b *ReceiveQueue) Bytes() int { return b.bytes }

// Drain offers the letters to read. One that it is not done with holds up the rest of its stream; loose letters do not
// wait for each other.
func (b *ReceiveQueue) Drain(read func(*Received) (done bool, err error)) error {
	for i := 0; i < len(b.queues) && b.bytes > 0; i++ {
		queue, kept := b.queues[i], 0
		for n := range queue {
			done, err := read(&queue[n])
			if err != nil {
				return err
			}
			if done {
				b.bytes -= queue[n].size
				continue
			}
			if queue[n].Stream != wire.Unreliable {
				kept = copy(queue, queue[n:])
				break
			}
			queue[kept], kept = queue[n], kept+1
		}
		clear(queue[kept:])
		b.queues[i] = queue[:kept]
	}
	return nil
}

// IsNewest reports whether no newer letter of the same type and first reference has been opened, and notes this one.
func (b *ReceiveQueue) IsNewest(l *Received) bool {
	key := topic{l.Type, -1}
	if len(l.Refs) > 0 && l.Refs[0].Born != 0 {
		key.slot = l.Refs[0].Slot
	}
	if b.newest == nil {
		b.newest = map[topic]int64{}
	}
	if l.Order < b.newest[key] {
		return false
	}
	const maxTopics = 4096
	if b.newest[key] = l.Order; len(b.newest) > maxTopics {
		maps.DeleteFunc(b.newest, func(other topic, _ int64) bool { return other != key })
	}
	return true
}
