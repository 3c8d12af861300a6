package message

import (
	"fmt"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// receivedOverhead is what a waiting message is taken to cost beyond its bytes.
const receivedOverhead = 128

// Received is a message that has arrived.
type Received struct {
	wire.Message
	Stream int
	// Order ranks unreliable messages: the greater, the newer.
	Order int64
	size  int
}

// A ReceiveQueue has a queue for each stream, and one more for unreliable messages.
type ReceiveQueue struct {
	// MaxBytes, if set, bounds what waits.
	MaxBytes int

	queues [][]Received
	bytes  int
	newest map[topic]int64
	// forgotten is the greatest order that newest has dropped. It stands for every topic that is not there.
	forgotten int64
}

const maxTopics = 4096

type topic struct{ kind, slot int }

// Add takes a message, whose bytes it keeps.
func (q *ReceiveQueue) Add(stream int, order int64, data []byte) error {
	parsed, err := wire.ParseMessage(data)
	if err != nil {
		return err
	}
	size := len(data) + receivedOverhead + 16*len(parsed.Refs)
	q.bytes += size
	if q.MaxBytes > 0 && q.bytes > q.MaxBytes {
		return fmt.Errorf("over %d bytes of messages are waiting to be read", q.MaxBytes)
	}
	for len(q.queues) <= stream+1 {
		q.queues = append(q.queues, nil)
	}
	q.queues[stream+1] = append(q.queues[stream+1], Received{parsed, stream, order, size})
	return nil
}

// Empty reports whether no message waits.
func (q *ReceiveQueue) Empty() bool { return q.bytes == 0 }

// HoldsFrom reports whether a message waits on a stream, or on any after it.
func (q *ReceiveQueue) HoldsFrom(stream int) bool {
	return slices.ContainsFunc(q.queues[min(stream+1, len(q.queues)):], func(r []Received) bool { return len(r) > 0 })
}

// HoldsFieldChange reports whether a change of reliable fields waits.
func (q *ReceiveQueue) HoldsFieldChange() bool {
	return len(q.queues) > wire.FieldStream+1 &&
		slices.ContainsFunc(q.queues[wire.FieldStream+1], func(m Received) bool { return m.Type == wire.FieldsChanged })
}

// Bytes returns about how much memory the waiting messages take.
func (q *ReceiveQueue) Bytes() int { return q.bytes }

// Drain offers the messages to read. One that it is not done with holds up the rest of its stream; unreliable ones do
// not wait for each other.
func (q *ReceiveQueue) Drain(read func(*Received) (done bool, err error)) error {
	for i := 0; i < len(q.queues) && q.bytes > 0; i++ {
		queue, kept := q.queues[i], 0
		for n := range queue {
			done, err := read(&queue[n])
			if err != nil {
				return err
			}
			if done {
				q.bytes -= queue[n].size
				continue
			}
			if queue[n].Stream != wire.Unreliable {
				kept = copy(queue, queue[n:])
				break
			}
			queue[kept], kept = queue[n], kept+1
		}
		clear(queue[kept:])
		q.queues[i] = queue[:kept]
	}
	return nil
}

// IsNewest reports whether no newer message of the same type and first reference has been read, and notes this one.
func (q *ReceiveQueue) IsNewest(m *Received) bool {
	key := topic{m.Type, -1}
	if len(m.Refs) > 0 && m.Refs[0].Born != 0 {
		key.slot = m.Refs[0].Slot
	}
	if q.newest == nil {
		q.newest = map[topic]int64{}
	}
	last, known := q.newest[key]
	if !known {
		last = q.forgotten
	}
	if m.Order < last {
		return false
	}
	if !known && len(q.newest) == maxTopics {
		for _, order := range q.newest {
			q.forgotten = max(q.forgotten, order)
		}
		clear(q.newest)
	}
	q.newest[key] = m.Order
	return true
}
