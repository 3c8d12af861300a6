package server

import (
	"fmt"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
)

const (
	// A client that uses up its link.ReadLimit in every tick for floodTime is sent away.
	floodTime = 5 * time.Second
	// maxMessagesPerTick is for each channel. The rest wait for the next tick.
	maxMessagesPerTick = 2048
	// maxInflatedPerTick is an average. It keeps a trickle of well-compressed messages from costing gigabytes.
	maxInflatedPerTick = 256 << 10
)

// uplinkHandler is a Peer as the uplink.Handler of its client's packets.
type uplinkHandler struct{ *Peer }

func (p *Peer) receive(now time.Time) {
	p.readPackets(now)
	p.expire(now)
	if p.sender.QueuedFields() > p.server.config.MaxQueuedBytes {
		p.disconnect("too many changes of reliable fields were waiting to be sent")
	}
	if p.sender.Overflowed {
		p.disconnect(queueFull)
	}
	p.applyProposals()
	if len(p.server.types.Inputs) > 0 {
		p.takeInputs()
	}
	if len(p.server.types.Inputs) > 0 || len(p.proposals) > 0 || p.timing.Late() {
		p.adjustMargin()
	}
	p.deliverMessages()
}

func (p *Peer) readPackets(now time.Time) {
	tickRate := p.server.source.Cadence.TickRate
	for left := p.reads.Refill(now, tickRate); left > 0 && p.err == nil; left-- {
		packet, arrived, err := p.conn.Receive()
		if packet == nil {
			if err != nil {
				p.lose(err, now)
			}
			return
		}
		p.reads.Spend(1)
		p.timing.NextPacket()
		if err := p.read(packet, arrived); err != nil {
			p.fail(err)
		}
	}
	if p.err == nil && p.reads.Exhausted >= floodTime {
		reason := fmt.Sprintf("the client kept sending %d or more packets a second", link.ReadRate(tickRate))
		p.disconnect(reason)
	}
}

func (p *Peer) read(packet []byte, arrived time.Time) error {
	if len(packet) > wire.MaxDatagram {
		return fmt.Errorf("the client sent a datagram of %d bytes, over the limit of %d", len(packet), wire.MaxDatagram)
	}
	body, err := wire.ParseClientHeader(packet, &p.ack)
	if err != nil {
		return err
	}
	p.sender.Acknowledge(&p.ack, arrived)
	if len(body) == 0 {
		return nil
	}
	p.packetView = 0
	err = p.reader.Read(body, arrived, &p.server.limits, uplinkHandler{p})
	if p.packetView > 0 {
		p.sender.NoteView(p.server.source.Cadence, &p.ack, p.packetView)
	}
	return err
}

func (p uplinkHandler) Message(stream int, seq int64, data []byte) error {
	if stream == wire.FirstChannel+len(p.server.types.Described.Channels) {
		return p.readReady(data)
	} else if stream == wire.FieldStream {
		return p.readControl(data)
	}
	return p.received.Add(stream, seq, data)
}

func (p uplinkHandler) WantsMessages() bool {
	return p.received.Bytes() < p.server.config.MaxQueuedBytes
}

// MessagesWait reports whether the game has yet to be given something that has arrived from the client.
func (p *Peer) MessagesWait() bool { return !p.received.Empty() }

func (p *Peer) deliverMessages() {
	p.inflated = max(p.inflated-maxInflatedPerTick, 0)
	// A step sees a peer join before anything hears from it.
	if p.err != nil || p.received.Empty() || p.joinedTick == p.server.step.Tick {
		return
	}
	stream, count := wire.Unreliable, 0
	err := p.received.Drain(func(m *message.Received) (bool, error) {
		if m.Stream != stream {
			stream, count = m.Stream, 0
		}
		count++
		if count > maxMessagesPerTick || !p.mayDeliver(m) {
			return false, nil
		}
		return true, p.deliver(m)
	})
	if err != nil {
		p.fail(fmt.Errorf("the client sent a bad message: %w", err))
	}
}

// mayDeliver is false once a handler has kicked the peer, or the message would cost more inflating than a tick allows.
func (p *Peer) mayDeliver(m *message.Received) bool {
	return p.err == nil && (!m.Deflated || p.inflated <= maxInflatedPerTick)
}

func (p *Peer) deliver(m *message.Received) error {
	s := p.server
	t, err := message.TypeOf(s.types, m)
	if err != nil {
		return err
	}
	refs := make([]uint64, len(m.Refs))
	for i, id := range m.Refs {
		refs[i] = p.sender.EntityOf(id)
	}
	switch {
	case t.Described.Sender == schema.ServerOnly:
		return fmt.Errorf("only the server may send %s", t.Type.Name)
	case t.Described.Sender == schema.OwnerOnly && (len(refs) == 0 || !p.owns(s.world.Find(refs[0]))):
		// Ownership can change while a message is under way, so this is no fault of the client's.
		p.refuse(t, m.Call, "only the entity's owner may ask this")
		return nil
	case t.Described.Delivery == schema.NewestOnly && !p.received.IsNewest(m):
		return nil
	case t.Reply != nil && s.handlers[t.Index] == nil:
		p.refuse(t, m.Call, "the server does not handle "+t.Type.Name)
		return nil
	}
	value, size, err := message.Decode(t, t.Binding, &m.Message, refs)
	if err != nil {
		return err
	}
	if m.Deflated {
		p.inflated += size
	}
	if t.Reply != nil {
		p.handle(t, m.Call, value)
	} else {
		s.inboxes[t.Index].Add(p, value)
	}
	return nil
}
