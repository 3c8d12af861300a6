package bench

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

// drain hands over all that waits on a connection.
func drain(conn afterimage.Conn, take func(packet []byte, arrived time.Time) error) error {
	for {
		packet, arrived, err := conn.Receive()
		if packet == nil {
			return err
		}
		if err := take(packet, arrived); err != nil {
			return err
		}
	}
}

// A mailbox is the Conn that the server is timed with. It only copies into and out of a buffer, and meets the real
// connection before and after the tick.
type mailbox struct {
	conn    afterimage.Conn
	in, out []byte // payloads, each after its length
	arrived []time.Time
	// read and taken are how far Receive has come, in bytes and in payloads.
	read, taken int
	err         error

	traffic
}

func appendPayload(dst, payload []byte) []byte {
	return append(binary.LittleEndian.AppendUint16(dst, uint16(len(payload))), payload...)
}

func firstPayload(buffer []byte) (payload []byte, size int) {
	size = 2 + int(binary.LittleEndian.Uint16(buffer))
	return buffer[2:size], size
}

func (m *mailbox) Send(payload []byte) { m.out = appendPayload(m.out, payload) }
func (m *mailbox) Close() error        { return nil }

func (m *mailbox) Receive() ([]byte, time.Time, error) {
	if m.taken == len(m.arrived) {
		return nil, time.Time{}, m.err
	}
	payload, size := firstPayload(m.in[m.read:])
	m.read, m.taken = m.read+size, m.taken+1
	return payload, m.arrived[m.taken-1], nil
}

func (m *mailbox) collect() {
	m.in, m.arrived = slices.Delete(m.in, 0, m.read), slices.Delete(m.arrived, 0, m.taken)
	m.read, m.taken = 0, 0
	m.err = drain(m.conn, func(packet []byte, arrived time.Time) error {
		m.in, m.arrived = appendPayload(m.in, packet), append(m.arrived, arrived)
		return nil
	})
}

// dispatch sends what the server wrote in a tick, for which the budget allowed so many bytes.
func (m *mailbox) dispatch(allowed float64) {
	m.ahead = max(m.ahead, 0) - allowed
	for rest := m.out; len(rest) > 0; {
		payload, size := firstPayload(rest)
		m.conn.Send(payload)
		m.count(len(payload))
		rest = rest[size:]
	}
	// Growing now keeps the buffer's allocations from being put down to the server.
	m.out = slices.Grow(m.out[:0], 2*len(m.out)+maxDatagram)
}

// traffic is what one client has been sent.
type traffic struct {
	datagrams, payloadBytes, wireBytes int64
	largest                            int
	// ahead is the most by which any window of ticks that ends now exceeds the budget, and mostAhead its peak.
	ahead, mostAhead float64
}

func (t *traffic) count(payload int) {
	const ipv4, udp, netcodePrefix, netcodeTag = 20, 8, 1, 16
	sequence := max((bits.Len64(uint64(t.datagrams))+7)/8, 1)
	t.datagrams++
	t.payloadBytes += int64(payload)
	t.wireBytes += int64(ipv4 + udp + netcodePrefix + sequence + payload + netcodeTag)
	t.largest = max(t.largest, payload)
	t.ahead += float64(payload)
	t.mostAhead = max(t.mostAhead, t.ahead)
}

// An impaired connection passes what a real socket receives through a simulated network.
type impaired struct {
	afterimage.Conn
	link *netsim.Link
}

func (c impaired) Receive() ([]byte, time.Time, error) {
	err := drain(c.Conn, func(packet []byte, arrived time.Time) error {
		c.link.Send(arrived, packet)
		return nil
	})
	if d, ok := c.link.Receive(time.Now()); ok {
		return d.Payload, d.Arrived, nil
	}
	return nil, time.Time{}, err
}
