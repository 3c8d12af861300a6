package udp

import (
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"
)

const guestBacklog = 2048 // datagrams; later ones are dropped

// ShareWithQUIC returns a connection on which a QUIC server can use the Listener's port. It receives the datagrams
// that look like QUIC and do not come from a connected client, and has no deadlines. Closing it leaves the port open.
func (l *Listener) ShareWithQUIC() net.PacketConn {
	g := &guest{host: l, waiting: make(chan *datagram, guestBacklog), closed: make(chan struct{})}
	l.guest.Store(g)
	return g
}

// looksLikeQUIC tests the bit that QUIC always sets. In netcode's handshake it is clear, since it would take a sequence
// number of four bytes or more.
func looksLikeQUIC(packet []byte) bool { return len(packet) > 0 && packet[0]&0x40 != 0 }

type datagram struct {
	data [readSize]byte
	size int
	from netip.AddrPort
}

var datagrams = sync.Pool{New: func() any { return new(datagram) }}

type guest struct {
	host    *Listener
	waiting chan *datagram
	closed  chan struct{}
	closing sync.Once
}

func (g *guest) deliver(packet []byte, from netip.AddrPort) {
	d := datagrams.Get().(*datagram)
	d.size, d.from = copy(d.data[:], packet), from
	select {
	case g.waiting <- d:
	default:
		datagrams.Put(d)
	}
}

func (g *guest) ReadFrom(buffer []byte) (int, net.Addr, error) {
	select {
	case d := <-g.waiting:
		defer datagrams.Put(d)
		return copy(buffer, d.data[:d.size]), net.UDPAddrFromAddrPort(d.from), nil
	case <-g.closed:
	case <-g.host.stopped:
	}
	return 0, nil, net.ErrClosed
}

func (g *guest) WriteTo(packet []byte, to net.Addr) (int, error) {
	return g.host.socket.WriteTo(packet, to)
}

func (g *guest) Close() error {
	g.closing.Do(func() { close(g.closed) })
	return nil
}

func (g *guest) LocalAddr() net.Addr            { return g.host.socket.LocalAddr() }
func (*guest) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (*guest) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (*guest) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }

// quic-go complains unless it can ask for buffers, and the Listener has asked for larger ones already.
func (*guest) SetReadBuffer(int) error  { return nil }
func (*guest) SetWriteBuffer(int) error { return nil }
