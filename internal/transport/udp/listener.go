package udp

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/afterimage/afterimage/internal/transport/netcode"
	"github.com/afterimage/afterimage/transport"
)

const maxMaxClients = 1 << 16

// Config holds a Listener's settings. The zero value works.
type Config struct {
	// MaxClients is the number of slots, up to 65,536. The default is 4,096.
	MaxClients int
	// Timeout is the silence that ends a connection, up to an hour, rounded up to seconds. The default is 5 s.
	Timeout time.Duration
}

func (c Config) withDefaults() (Config, error) {
	if c.MaxClients < 0 || c.MaxClients > maxMaxClients {
		return c, fmt.Errorf("udp: MaxClients is %d; it must be 0 (the default) to %d", c.MaxClients, maxMaxClients)
	}
	if c.Timeout < 0 || c.Timeout > time.Hour {
		return c, fmt.Errorf("udp: Timeout is %v; it must be 0 (the default) to an hour", c.Timeout)
	}
	c.MaxClients = cmp.Or(c.MaxClients, 4096)
	c.Timeout = (cmp.Or(c.Timeout, 5*time.Second) + time.Second - 1).Truncate(time.Second)
	return c, nil
}

// Listener is the server's side of the transport: one socket for all clients. It is safe for concurrent use.
type Listener struct {
	config   Config
	socket   *net.UDPConn
	sender   sender
	addr     netip.AddrPort
	key      netcode.Key // seals tokens; it is random, so no token outlives the Listener
	started  time.Time
	accepted chan *Conn
	stopped  chan struct{} // closed when the socket is no longer read
	quic     atomic.Pointer[quic]

	mu        sync.Mutex
	closed    bool
	byAddr    map[netip.AddrPort]*Conn
	clientIDs map[uint64]bool
	freeSlots []int
}

// Listen binds a UDP address such as "localhost:7777" or "[::1]:0". With no host it serves IPv4 and IPv6 on every
// interface.
func Listen(addr string, config Config) (*Listener, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	bound, err := net.ListenPacket("udp", addr)
	if err != nil {
		return nil, err
	}
	socket := bound.(*net.UDPConn)
	growBuffers(socket, serverBufferBytes)
	askForLocalAddrs(socket)
	l := &Listener{
		config:    config,
		socket:    socket,
		sender:    newSender(socket),
		addr:      LocalAddr(socket),
		started:   time.Now(),
		accepted:  make(chan *Conn, config.MaxClients),
		stopped:   make(chan struct{}),
		byAddr:    map[netip.AddrPort]*Conn{},
		clientIDs: map[uint64]bool{},
	}
	rand.Read(l.key[:])
	for slot := config.MaxClients - 1; slot >= 0; slot-- {
		l.freeSlots = append(l.freeSlots, slot)
	}
	go l.readLoop()
	return l, nil
}

// Addr returns the bound address.
func (l *Listener) Addr() netip.AddrPort { return l.addr }

// MaxClients returns the number of slots.
func (l *Listener) MaxClients() int { return l.config.MaxClients }

// Timeout returns the silence that ends a connection.
func (l *Listener) Timeout() time.Duration { return l.config.Timeout }

// Accept waits for the next client. It fails with [transport.ErrClosed] once the Listener is closed.
func (l *Listener) Accept(ctx context.Context) (*Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.stopped:
		return nil, transport.ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Close disconnects every client and releases the socket. Further calls do nothing.
func (l *Listener) Close() error {
	l.mu.Lock()
	again, conns := l.closed, slices.Collect(maps.Values(l.byAddr))
	l.closed = true
	l.mu.Unlock()
	if again {
		return nil
	}
	for _, conn := range conns {
		conn.Close()
	}
	err := l.socket.Close()
	<-l.stopped
	return err
}

func (l *Listener) readLoop() {
	defer close(l.stopped)
	handshaker := newHandshaker(l)
	readBatches(l.socket, func(packet []byte, from netip.AddrPort, local netip.Addr, arrived time.Time) {
		l.mu.Lock()
		conn := l.byAddr[from]
		l.mu.Unlock()
		switch quic := l.quic.Load(); {
		case conn != nil:
			conn.deliver(packet, arrived)
		case quic != nil && looksLikeQUIC(packet):
			quic.deliver(packet, from, local)
		default:
			handshaker.handle(packet, from, local)
		}
	})
}

// slotStatus reports why a client cannot have a slot. A free one stays free until add, since only readLoop fills them.
func (l *Listener) slotStatus(clientID uint64) (connected, full bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.clientIDs[clientID], len(l.freeSlots) == 0 || len(l.accepted) == cap(l.accepted)
}

// add gives a free slot to a client that has finished its handshake.
func (l *Listener) add(conn *Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	last := len(l.freeSlots) - 1
	slot := l.freeSlots[last]
	l.freeSlots = l.freeSlots[:last]
	l.byAddr[conn.remote], l.clientIDs[conn.clientID] = conn, true
	conn.keepAlive = netcode.KeepAliveBody(slot, l.config.MaxClients)
	conn.release = func() { l.remove(conn, slot) }
	conn.unconfirmed.Store(true)
	conn.start()
	l.accepted <- conn
}

func (l *Listener) remove(conn *Conn, slot int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.byAddr, conn.remote)
	delete(l.clientIDs, conn.clientID)
	l.freeSlots = append(l.freeSlots, slot)
}
