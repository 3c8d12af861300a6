package udp

import (
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"
)

const quicBacklog = 2048 // datagrams; later ones are dropped

// ShareWithQUIC returns a connection on which a QUIC server can use the Listener's port. It receives the datagrams
// that look like QUIC and do not come from a connected client, and has no deadlines. Closing it leaves the port open.
func (l *Listener) ShareWithQUIC() net.PacketConn {
	q := &quic{listener: l, waiting: make(chan *datagram, quicBacklog), closed: make(chan struct{})}
	l.quic.Store(q)
	return q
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

type quic struct {
	listener *Listener
	waiting  chan *datagram
	closed   chan struct{}
	closing  sync.Once

	// sources has the control message for replies to each address, and older those from before it last filled up.
	mu             sync.Mutex
	sources, older map[netip.AddrPort]source
}

type source struct {
	local   netip.Addr
	control []byte
}

// maxSources is more than there can be clients, so one is forgotten only after a flood from other addresses, and then
// only until its next datagram.
const maxSources = 2 * maxMaxClients

func (q *quic) noteSource(from netip.AddrPort, local netip.Addr) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.sources[from].local == local {
		return
	}
	if q.sources == nil || len(q.sources) == maxSources {
		q.older, q.sources = q.sources, map[netip.AddrPort]source{}
	}
	q.sources[from] = source{local, sourceControl(local)}
}

func (q *quic) sourceFor(to netip.AddrPort) []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	if s, ok := q.sources[to]; ok {
		return s.control
	}
	return q.older[to].control
}

func (q *quic) deliver(packet []byte, from netip.AddrPort, local netip.Addr) {
	q.noteSource(from, local)
	h := datagrams.Get().(*datagram)
	h.size, h.from = copy(h.data[:], packet), from
	select {
	case q.waiting <- h:
	default:
		datagrams.Put(h)
	}
}

func (q *quic) ReadFrom(buffer []byte) (int, net.Addr, error) {
	select {
	case h := <-q.waiting:
		defer datagrams.Put(h)
		return copy(buffer, h.data[:h.size]), net.UDPAddrFromAddrPort(h.from), nil
	case <-q.closed:
	case <-q.listener.stopped:
	}
	return 0, nil, net.ErrClosed
}

func (q *quic) WriteTo(packet []byte, to net.Addr) (int, error) {
	if addr, ok := to.(*net.UDPAddr); ok {
		if control := q.sourceFor(addr.AddrPort()); control != nil {
			n, _, err := q.listener.socket.WriteMsgUDP(packet, control, addr)
			return n, err
		}
	}
	return q.listener.socket.WriteTo(packet, to)
}

func (q *quic) Close() error {
	q.closing.Do(func() { close(q.closed) })
	return nil
}

func (q *quic) LocalAddr() net.Addr            { return q.listener.socket.LocalAddr() }
func (*quic) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (*quic) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (*quic) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }

// quic-go complains unless it can ask for buffers, and the Listener has asked for larger ones already.
func (*quic) SetReadBuffer(int) error  { return nil }
func (*quic) SetWriteBuffer(int) error { return nil }
