package snapshot

import (
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// A Tail is what is left of a Sender whose peer has gone: the reliable messages that its client has yet to get. It
// shares nothing with the world, so any goroutine may run it.
type Tail struct {
	packets link.Sender[packetMeta]
	streams link.Streams
	budget  link.Budget
	status  wire.Status
	frame   int64

	maxDatagram int
	writer      wire.Writer
	lastSent    time.Time
	lastPacket  []byte
}

// Finish ends a Sender. It returns nil if the client has all its messages.
func (s *Sender) Finish(w *Worker) *Tail {
	s.applyAck()
	s.flushLastMessages(w)
	if s.MessagesDelivered() {
		return nil
	}
	t := &Tail{
		packets: s.packets, streams: s.streams, budget: s.Budget, status: s.Status, frame: max(w.Frame, 1),
		maxDatagram: w.MaxDatagram, lastPacket: s.probe,
	}
	t.packets.Pool, s.streams = nil, link.NewStreams(len(s.streams.Out), 0)
	return t
}

// flushLastMessages is flushMessages outside a frame. No more state follows, so they wait for none.
func (s *Sender) flushLastMessages(w *Worker) {
	if len(s.queue) == 0 && len(w.Multicasts) == 0 {
		return
	}
	inView := map[uint64]wire.NetID{}
	for slot := range s.details {
		if id := s.details[slot].id; s.subjects[slot] != 0 {
			inView[id], w.collected = s.netIDOf(slot), append(w.collected, w.Multicasts[id]...)
		}
	}
	s.enqueueCollected(w)
	for _, m := range s.queue {
		out := m.Message
		out.Frame = w.Frame
		for _, id := range m.RefIDs {
			out.Refs = append(out.Refs, inView[id])
		}
		s.dispatch(m.Stream, &out)
	}
	s.queue, s.queueBytes = nil, 0
}

// Done reports whether the client has acknowledged every message.
func (t *Tail) Done() bool { return t.streams.Held(wire.FirstChannel) == 0 }

// Acknowledge takes an Ack from the client.
func (t *Tail) Acknowledge(ack *link.Ack, at time.Time) { t.packets.Apply(ack, at, t) }

// Acked implements link.DeliveryListener.
func (t *Tail) Acked(packet *packetMeta) { t.streams.Acked(packet.segments, func(uint64) {}) }

// Lost implements link.DeliveryListener.
func (t *Tail) Lost(packet *packetMeta) { t.streams.Lost(packet.segments) }

// Send sends what the budget allows. It is called at an interval.
func (t *Tail) Send(now time.Time, interval time.Duration, to Sink) {
	const probeInterval = 50 * time.Millisecond // only a later packet's Ack can show one lost
	t.budget.Refill(&t.packets.Path, t.packets.InFlight(), now, interval, t.streams.Ready())
	for t.budget.Open() {
		hasWork := t.streams.Ready() && t.budget.Allowance() > 0 && t.packets.Room() > 1
		if !hasWork && now.Sub(t.lastSent) < probeInterval {
			return
		}
		if t.packets.Room() > 0 {
			t.lastPacket = append(t.lastPacket[:0], t.writePacket(now, hasWork)...)
		} else {
			t.packets.Repeat()
		}
		t.budget.Spend(len(t.lastPacket))
		t.lastSent = now
		to.Send(t.lastPacket)
	}
}

func (t *Tail) writePacket(now time.Time, withSegments bool) []byte {
	basis, p, out := t.packets.Basis(), t.packets.Begin(now), &t.writer
	p.Meta = packetMeta{model: basis.Meta.model}
	out.Reset(t.maxDatagram)
	out.Header(&p.Meta.model, basis.Seq, p.Seq, t.frame)
	out.Extras(t.status, nil)
	for withSegments && t.streams.Ready() && out.Len()+wire.MaxSegmentCost <= t.maxDatagram-tailBytes {
		id, segment := t.streams.Next()
		out.Segment(id.Stream, segment)
		p.Meta.segments = append(p.Meta.segments, id)
	}
	out.EndSegments()
	out.EndArrivals()
	out.NoKnown()
	packet := out.Finish()
	t.packets.Sent(p, len(packet))
	return packet
}
