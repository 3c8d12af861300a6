// Package courier carries parcels both ways between two ends, once and in order, in packets of their own. It puts
// link's parts together for a protocol whose other packets need no numbers.
package courier

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
)

const (
	// Mark is the first byte of a courier's packets.
	Mark = 0x40

	segmentHeader     = 4
	segmentsPerPacket = 4
	packetsPerFlush   = 32
	// A loss shows only when a later packet is acknowledged, so empty ones follow this often while data is owed.
	probeInterval = 100 * time.Millisecond
)

var errMalformed = errors.New("a packet of parcels is malformed")

// A Courier is one end. Make it with New.
type Courier struct {
	send       func(packet []byte)
	maxBacklog int

	sender   link.Sender[[]int64] // notes the segments in each packet
	receiver link.Receiver
	budget   link.Budget
	out      link.OutStream
	in       link.InStream

	ack             link.Ack
	owesAck, pinged bool
	numbered, bare  []byte // the last packet of each sort
	sentAt          time.Time
}

// New returns a Courier that holds at most maxBacklog bytes for the other end.
func New(send func(packet []byte), maxBacklog int) *Courier {
	c := &Courier{send: send, maxBacklog: maxBacklog}
	c.sender.Start(0, nil)
	return c
}

// Post queues a parcel, which must not be empty or change afterwards.
func (c *Courier) Post(parcel []byte) error {
	if c.out.Unacked()+len(parcel) > c.maxBacklog {
		return fmt.Errorf("over %d bytes wait to be acknowledged", c.maxBacklog)
	}
	c.out.Push(0, parcel)
	return nil
}

// Ping has the next Flush measure the round trip, unless that was tried within the last interval.
func (c *Courier) Ping(now time.Time, interval time.Duration) {
	c.pinged = now.Sub(c.sentAt) >= interval
}

// RoundTrip returns the smoothed round trip, and whether any packet has been acknowledged.
func (c *Courier) RoundTrip() (time.Duration, bool) {
	return c.sender.Path.RoundTrip, c.sender.Basis().Seq > 0
}

// Flush sends what the path has room for. Call it once an interval.
func (c *Courier) Flush(now time.Time, interval time.Duration) {
	c.budget.Refill(&c.sender.Path, c.sender.InFlight(), now, interval, c.out.Ready())
	for range packetsPerFlush {
		if !c.out.Ready() || c.sender.Room() == 0 || c.budget.Allowance() == 0 {
			break
		}
		c.sendNumbered(now, segmentsPerPacket)
	}
	if c.pinged && c.sentAt != now || c.out.Unacked() > 0 && now.Sub(c.sentAt) >= c.patience() {
		c.probe(now)
	}
	if c.pinged = false; c.owesAck {
		c.bare = c.appendAck(append(c.bare[:0], Mark, 0), now)
		c.send(c.bare)
	}
}

// patience spares a probe for a lone packet whose Ack is not due yet.
func (c *Courier) patience() time.Duration {
	if c.sender.Room() == link.Window-1 {
		return probeInterval + c.sender.Path.RoundTrip
	}
	return probeInterval
}

func (c *Courier) probe(now time.Time) {
	if c.sender.Room() > 0 {
		c.sendNumbered(now, 0)
		return
	}
	c.sender.Repeat()
	c.sentAt = now
	c.send(c.numbered)
}

func (c *Courier) sendNumbered(now time.Time, segments int) {
	p := c.sender.Begin(now)
	packet := binary.AppendUvarint(append(c.numbered[:0], Mark), uint64(p.Seq))
	packet = binary.AppendUvarint(packet, uint64(p.Seq-c.sender.Basis().Seq))
	packet = c.appendAck(packet, now)
	for p.Meta = p.Meta[:0]; len(p.Meta) < segments && c.out.Ready(); {
		s := c.out.Next()
		p.Meta = append(p.Meta, s.Seq)
		header := uint32(s.Seq)<<(32-link.SegmentSeqBits) | uint32(s.Ending)<<8 | uint32(len(s.Data))
		packet = append(binary.LittleEndian.AppendUint32(packet, header), s.Data...)
	}
	c.sender.Sent(p, len(packet))
	c.budget.Spend(len(packet))
	c.numbered, c.sentAt = packet, now
	c.send(packet)
}

func (c *Courier) appendAck(packet []byte, now time.Time) []byte {
	c.owesAck = false
	c.receiver.Ack(&c.ack, now)
	return c.ack.Append(packet)
}

// Receive takes a packet that starts with Mark, and delivers each parcel that it completes.
func (c *Courier) Receive(packet []byte, arrived time.Time, maxParcel int, deliver func([]byte) error) error {
	seq, rest, ok := takeNumber(packet[1:], c.receiver.Newest()+link.Window)
	var lead int64
	if ok && seq > 0 {
		lead, rest, ok = takeNumber(rest, seq)
	}
	if ok {
		rest, ok = c.ack.Parse(rest)
	}
	if !ok {
		return errMalformed
	}
	c.sender.Apply(&c.ack, arrived, fates{&c.out})
	if c.owesAck = c.owesAck || seq > 0; !c.receiver.Wants(seq) {
		return nil
	}
	c.receiver.Accept(seq, seq-lead, arrived)
	return c.readSegments(rest, maxParcel, deliver)
}

func (c *Courier) readSegments(data []byte, maxParcel int, deliver func([]byte) error) error {
	for len(data) > 0 {
		if len(data) < segmentHeader || len(data) < segmentHeader+int(data[0]) {
			return errMalformed
		}
		header, end := binary.LittleEndian.Uint32(data), segmentHeader+int(data[0])
		segment := link.Segment{
			Seq: int64(header >> (32 - link.SegmentSeqBits)), Ending: link.Ending(header >> 8 & 1),
			Data: data[segmentHeader:end],
		}
		if err := c.in.Add(segment, maxParcel, deliver); err != nil {
			return err
		}
		data = data[end:]
	}
	return nil
}

func takeNumber(data []byte, most int64) (number int64, rest []byte, ok bool) {
	v, n := binary.Uvarint(data)
	if n <= 0 || v > uint64(most) {
		return 0, nil, false
	}
	return int64(v), data[n:], true
}

type fates struct{ out *link.OutStream }

func (f fates) Acked(segments *[]int64) {
	for _, seq := range *segments {
		f.out.Acked(seq, nil)
	}
}

func (f fates) Lost(segments *[]int64) {
	for _, seq := range *segments {
		f.out.Lost(seq)
	}
}
