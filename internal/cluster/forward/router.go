// Package forward takes the game's messages from region to region, once and in order while nothing fails.
//
// A message rides in the frames of a link, and is sent again after a fresh start until a frame acknowledges it. A
// receiver skips what it has had by the message's Stamp. Both ends' state is in their checkpoints, so a planned move
// changes nothing. Start reading at Router; a Sequencer orders the messages that follow an entity or a player.
package forward

import (
	"slices"
	"sort"

	"github.com/afterimage/afterimage/internal/server"
)

// Message is what is forwarded.
type Message = server.Forwarded

const (
	// maxBytes bounds what waits for a region that does not answer.
	maxBytes, overhead = 16 << 20, 256
	// numberBits is the room for a holder's count of messages, below its epoch, which rises by the millisecond.
	numberBits = 20
)

// A Router holds one region's messages until each of their regions has them.
type Router struct {
	region int
	// taken has the Number of the last message from each region. That of this region is the last that it has stamped.
	taken    map[int]uint64
	outboxes map[int]*outbox
	pushes   uint64
	// relayed has the count of pushes at the last handover to each region.
	relayed map[int]uint64
}

type outbox struct {
	waiting []entry
	sent    int // how many of those have been in a frame
	bytes   int
	newest  map[int]uint64 // Number, by region
}

type entry struct {
	*Message
	push        uint64
	frame, tick int64
}

// NewRouter returns the Router of a region's holder.
func NewRouter(region int, epoch int64) *Router {
	return &Router{
		region: region, taken: map[int]uint64{region: uint64(epoch) << numberBits},
		outboxes: map[int]*outbox{}, relayed: map[int]uint64{},
	}
}

// Stamp returns the next of this region's.
func (r *Router) Stamp(tick int64) server.Stamp {
	r.taken[r.region]++
	return server.Stamp{Region: r.region, Number: r.taken[r.region], Tick: tick}
}

// Take reports whether a message that has arrived is new.
func (r *Router) Take(m *Message) bool {
	isNew := m.Stamp.Number > r.taken[m.Stamp.Region]
	if isNew {
		r.taken[m.Stamp.Region] = m.Stamp.Number
	}
	return isNew
}

// Taken returns the Number of each region's last message, in a map that will change.
func (r *Router) Taken() map[int]uint64 { return r.taken }

// Push queues a message for a region. Those of one region must come in the order of their stamps.
func (r *Router) Push(to int, m *Message, tick int64) {
	o := r.outboxes[to]
	if o == nil {
		o = &outbox{newest: map[int]uint64{}}
		r.outboxes[to] = o
	}
	if m.Stamp.Number > o.newest[m.Stamp.Region] {
		r.pushes++
		o.newest[m.Stamp.Region] = m.Stamp.Number
		o.waiting, o.bytes = append(o.waiting, entry{Message: m, push: r.pushes, tick: tick}), o.bytes+len(m.Value)+overhead
	}
}

// Waiting reports whether a region has yet to acknowledge a message.
func (r *Router) Waiting(to int) bool {
	return r.outboxes[to] != nil && len(r.outboxes[to].waiting) > 0
}

// Unsent returns the messages for a link's next frame.
func (r *Router) Unsent(to int, frame int64) (messages []Message) {
	if !r.Waiting(to) {
		return nil
	}
	o := r.outboxes[to]
	for ; o.sent < len(o.waiting); o.sent++ {
		o.waiting[o.sent].frame, messages = frame, append(messages, *o.waiting[o.sent].Message)
	}
	return messages
}

// Acknowledge drops the messages that were in the frames up to one.
func (r *Router) Acknowledge(from int, frame int64) {
	for o := r.outboxes[from]; o != nil && o.sent > 0 && o.waiting[0].frame <= frame; {
		o.dropFirst()
	}
}

func (o *outbox) dropFirst() {
	o.bytes, o.sent = o.bytes-len(o.waiting[0].Value)-overhead, max(o.sent-1, 0)
	o.waiting[0], o.waiting = entry{}, o.waiting[1:]
}

// Resend has a link's next frame carry all its reliable messages again.
func (r *Router) Resend(to int) {
	if o := r.outboxes[to]; o != nil {
		o.sent, o.bytes, o.waiting = 0, 0, slices.DeleteFunc(o.waiting, func(e entry) bool { return e.Unreliable })
		for _, e := range o.waiting {
			o.bytes += len(e.Value) + overhead
		}
	}
}

// Expire drops a region's messages that were pushed before a tick, or before a later one if they take too much room.
// It counts the reliable ones.
func (r *Router) Expire(to int, before, beforeIfFull int64) (lost int) {
	for o := r.outboxes[to]; r.Waiting(to); o.dropFirst() {
		if tick := o.waiting[0].tick; tick >= before && (tick >= beforeIfFull || o.bytes <= maxBytes) {
			break
		}
		if !o.waiting[0].Unreliable {
			lost++
		}
	}
	return lost
}

// Relay returns, by region, the unacknowledged messages that no earlier handover to a region has carried. That region
// passes them on ahead of its own. So what an entity sends after a crossing cannot overtake what it sent before.
func (r *Router) Relay(via int) map[int][]Message {
	defer func() { r.relayed[via] = r.pushes }()
	return r.since(r.relayed[via])
}

// Unacknowledged returns all the reliable messages that wait, by region.
func (r *Router) Unacknowledged() map[int][]Message { return r.since(0) }

func (r *Router) since(push uint64) map[int][]Message {
	messages := map[int][]Message{}
	for to, o := range r.outboxes {
		first := sort.Search(len(o.waiting), func(i int) bool { return o.waiting[i].push > push })
		for _, e := range o.waiting[first:] {
			if !e.Unreliable {
				messages[to] = append(messages[to], *e.Message)
			}
		}
	}
	return messages
}
