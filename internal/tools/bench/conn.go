package bench

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

// drain passes take every packet that waits on a connection.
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

// A bufferedConn is the Conn that the server is timed with. It only copies into and out of buffers, which are
// filled from the real connection before the tick and flushed to it afterwards.
type bufferedConn struct {
	inner   afterimage.Conn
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

func (c *bufferedConn) Send(payload []byte) { c.out = appendPayload(c.out, payload) }
func (c *bufferedConn) Close() error        { return nil }

func (c *bufferedConn) Receive() ([]byte, time.Time, error) {
	if c.taken == len(c.arrived) {
		return nil, time.Time{}, c.err
	}
	payload, size := firstPayload(c.in[c.read:])
	c.read, c.taken = c.read+size, c.taken+1
	return payload, c.arrived[c.taken-1], nil
}

func (c *bufferedConn) fill() {
	c.in, c.arrived = slices.Delete(c.in, 0, c.read), slices.Delete(c.arrived, 0, c.taken)
	c.read, c.taken = 0, 0
	c.err = drain(c.inner, func(packet []byte, arrived time.Time) error {
		c.in, c.arrived = appendPayload(c.in, packet), append(c.arrived, arrived)
		return nil
	})
}

// flush sends what the server wrote in a tick, for which the budget allowed so many bytes.
func (c *bufferedConn) flush(allowed float64) {
	c.excess = max(c.excess, 0) - allowed
	for rest := c.out; len(rest) > 0; {
		payload, size := firstPayload(rest)
		c.inner.Send(payload)
		c.count(len(payload))
		rest = rest[size:]
	}
	// Growing now keeps the buffer's allocations from being put down to the server.
	c.out = slices.Grow(c.out[:0], 2*len(c.out)+maxDatagram)
}

// traffic is what one client has been sent.
type traffic struct {
	datagrams, payloadBytes, wireBytes int64
	largest                            int
	// excess is the most by which any window of ticks that ends now exceeds the budget, and maxExcess its peak.
	excess, maxExcess float64
}

func (t *traffic) count(payload int) {
	const ipv4, udp, netcodePrefix, netcodeTag = 20, 8, 1, 16
	sequence := max((bits.Len64(uint64(t.datagrams))+7)/8, 1)
	t.datagrams++
	t.payloadBytes += int64(payload)
	t.wireBytes += int64(ipv4 + udp + netcodePrefix + sequence + payload + netcodeTag)
	t.largest = max(t.largest, payload)
	t.excess += float64(payload)
	t.maxExcess = max(t.maxExcess, t.excess)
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
