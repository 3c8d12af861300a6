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
	sender atomic.Pointer[sender] // nil until it has a connection
}

// During runs tick, and returns once all that was sent meanwhile has left. Calls must not overlap.
func (c *Cork) During(tick func()) {
	c.held.Store(true)
	defer c.release() // also if tick panics
	tick()
}

func (c *Cork) release() {
	c.held.Store(false)
	if sender := c.sender.Load(); sender != nil {
		(*sender).flush()
	}
}

func (c *Cork) holds() bool { return c != nil && c.held.Load() }

// A sender sends on a Listener's socket.
type sender interface {
	// writerTo takes the local address to send from, or zero for any.
	writerTo(to netip.AddrPort, local netip.Addr) writer
	// flush sends all that is held back.
	flush()
}

// A writer sends packets to one address, in order. It may hold a packet back while cork, which may be nil, is held.
// Calls must not overlap.
type writer func(packet []byte, cork *Cork)

// plainSender makes a system call for each packet, at once.
type plainSender struct{ socket *net.UDPConn }

func (s plainSender) writerTo(to netip.AddrPort, local netip.Addr) writer {
	if source := sourceControl(local); source != nil {
		return func(packet []byte, _ *Cork) { _, _, _ = s.socket.WriteMsgUDPAddrPort(packet, source, to) }
	}
	return newWriter(s.socket, to)
}

func (plainSender) flush() {}
