package lockstep

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

const (
	segmentsPerPacket = 4
	packetsPerFlush   = 32
	probeInterval     = 100 * time.Millisecond
	// A segment's header is 32 bits: its length, its ending from bit 8, and its sequence number at the top.
	segmentHeaderBytes, segmentSeqShift = 4, 32 - link.SegmentSeqBits
)

var errMalformed = errors.New("a packet of messages is malformed")

// A channel carries messages both ways, once and in order. It is the link.Framer of its packets: reliablePacket, a
// sequence number and its lead, an Ack, and segments. A packet with only an Ack has the number 0 and no lead.
type channel struct {
	link.ReliableSender
	receiver link.ReliableReceiver
	conn     link.Conn
	now      time.Time
	ack      link.Ack
	packet   []byte
	// packets keeps a client within what a relay reads, at any frame rate.
	packets link.PacketBucket
}

func newChannel(conn link.Conn, tickRate int) *channel {
	c := &channel{conn: conn, receiver: *link.NewReliableReceiver(1, 0)}
	c.packets = link.PacketBucket{PerSecond: link.ReadRate(tickRate) / 2, Burst: 2 * packetsPerFlush}
	c.Start(c, 1, 0)
	return c
}

// flush sends what the path has room for. With ping, it measures the round trip even if there is nothing to send.
func (c *channel) flush(now time.Time, interval time.Duration, ping bool) {
	tokens := c.packets.Refill(now)
	if tokens <= 0 {
		return
	}
	c.now, c.MaxBurst = now, min(tokens, packetsPerFlush)
	c.Flush(now, interval, c.Ready())
	switch unacked := c.Out[0].Unacked() > 0; {
	case ping || unacked && c.Packets.Room() != link.Window-1:
		c.Probe(now, probeInterval)
	case unacked: // a lone packet, whose Ack takes a round trip
		c.Probe(now, probeInterval+c.Packets.Path.RoundTrip)
	}
	if c.receiver.AckDue {
		c.packet = c.appendAck(append(c.packet[:0], reliablePacket, 0))
		c.SendBody(c.packet)
	}
}

func (c *channel) HasData() bool { return c.Ready() }

func (c *channel) AppendBody(body []byte, seq, lead int64, probe bool) []byte {
	body = c.appendAck(wire.AppendNumbers(body, reliablePacket, seq, lead))
	for n := 0; !probe && n < segmentsPerPacket && c.Ready(); n++ {
		_, s := c.Next()
		header := uint32(s.Seq)<<segmentSeqShift | uint32(s.Ending)<<8 | uint32(len(s.Data))
		body = append(binary.LittleEndian.AppendUint32(body, header), s.Data...)
	}
	return body
}

func (c *channel) SendBody(body []byte) int {
	c.packets.Spend()
	c.conn.Send(body)
	return len(body)
}

func (c *channel) appendAck(packet []byte) []byte {
	c.receiver.Ack(&c.ack, c.now)
	return c.ack.Append(packet)
}

// read takes a packet after its first byte, and delivers each message that it completes.
func (c *channel) read(data []byte, arrived time.Time, maxBytes int, deliver func([]byte) error) error {
	s := wire.Scanner{Rest: data}
	seq, lead := s.Number(c.receiver.Newest()+link.Window), int64(0)
	if seq > 0 {
		lead = s.Number(seq)
	}
	data, ok := c.ack.Parse(s.Rest) // which a fault leaves empty
	if !ok {
		return errMalformed
	}
	c.Acknowledge(&c.ack, arrived)
	if seq == 0 || !c.receiver.Admit(seq, lead, arrived, true) {
		return nil
	}
	for len(data) > 0 {
		end := segmentHeaderBytes + int(data[0])
		if len(data) < end {
			return errMalformed
		}
		header := binary.LittleEndian.Uint32(data)
		segment := link.Segment{
			Seq: int64(header >> segmentSeqShift), Ending: link.Ending(header >> 8 & 1), Data: data[segmentHeaderBytes:end],
		}
		if err := c.receiver.In[0].Add(segment, maxBytes, deliver); err != nil {
			return err
		}
		data = data[end:]
	}
	return nil
}
