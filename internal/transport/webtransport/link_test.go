package webtransport_test

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	oneWay    = 20 * time.Millisecond
	maxQueued = 100 * time.Millisecond
)

// end is one side of a link in memory, which works in virtual time.
type end struct {
	net.PacketConn // only for the methods that are never called
	addr           *net.UDPAddr
	other          *end
	arrived        chan []byte
	closed         chan struct{}
	close          func()

	perByte time.Duration
	copies  atomic.Int32 // of each packet that it sends
	mu      sync.Mutex
	largest int // of the packets that it has sent
	drained time.Time
}

func newLink() (server, client *end) {
	server, client = newEnd(1), newEnd(2)
	server.other, client.other = client, server
	return server, client
}

func newEnd(port int) *end {
	e := &end{addr: &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port}}
	e.arrived, e.closed = make(chan []byte, 1<<16), make(chan struct{})
	e.close = sync.OnceFunc(func() { close(e.closed) })
	e.copies.Store(1)
	return e
}

func (e *end) WriteTo(packet []byte, _ net.Addr) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.largest = max(e.largest, len(packet))
	if queued := max(time.Until(e.drained), 0); queued < maxQueued {
		e.drained = time.Now().Add(queued + time.Duration(len(packet))*e.perByte + time.Microsecond)
		packet := bytes.Clone(packet)
		for range e.copies.Load() {
			time.AfterFunc(time.Until(e.drained)+oneWay, func() { e.other.arrived <- packet })
		}
	}
	return len(packet), nil
}

func (e *end) ReadFrom(buffer []byte) (int, net.Addr, error) {
	select {
	case packet := <-e.arrived:
		return copy(buffer, packet), e.other.addr, nil
	case <-e.closed:
		return 0, nil, net.ErrClosed
	}
}

func (e *end) Close() error                  { e.close(); return nil }
func (e *end) LocalAddr() net.Addr           { return e.addr }
func (*end) SetReadDeadline(time.Time) error { return nil }
func (*end) SetReadBuffer(int) error         { return nil }
func (*end) SetWriteBuffer(int) error        { return nil }
