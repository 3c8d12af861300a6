package udp

import (
	"net"
	"net/netip"
	"sync/atomic"
)

// A Cork lets the payloads of one tick loop leave in batches, with one system call for many. The zero value works.
// Its connections must all be of one Listener.
type Cork struct {
	held   atomic.Bool
	outbox atomic.Pointer[outbox] // nil until it has a connection
}

// During runs tick, and returns once all that was sent meanwhile has left. Calls must not overlap.
func (c *Cork) During(tick func()) {
	c.held.Store(true)
	defer c.release() // also if tick panics
	tick()
}

func (c *Cork) release() {
	c.held.Store(false)
	if out := c.outbox.Load(); out != nil {
		(*out).flush()
	}
}

func (c *Cork) holds() bool { return c != nil && c.held.Load() }

// An outbox sends on a Listener's socket.
type outbox interface {
	writerTo(to netip.AddrPort) writer
	// flush sends all that is held back.
	flush()
}

// A writer sends packets to one address, in order. One may wait while cork, which may be nil, holds.
// Calls must not overlap.
type writer func(packet []byte, cork *Cork)

// plainOutbox makes a system call for each packet, at once.
type plainOutbox struct{ socket *net.UDPConn }

func (o plainOutbox) writerTo(to netip.AddrPort) writer { return newWriter(o.socket, to) }
func (plainOutbox) flush()                              {}
