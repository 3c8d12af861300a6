package udp

import (
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	pollBatchSize = 8
	// maxPollBatches lets a poll return during a flood.
	maxPollBatches = 128
)

// spareBatches are shared by all pollers, which keeps them in the cache.
var spareBatches = make(chan *batch, 64)

// A poller reads a client's socket when the game asks for payloads, and takes their times of arrival from the kernel.
// The socket is unknown to Go's network poller, so a datagram wakes no thread and no goroutine.
type poller struct {
	readable atomic.Bool
	epoll    *epoll
	conn     *Conn
	socket   syscall.RawConn

	mu     sync.Mutex
	readAt time.Time
	read   func(fd uintptr) // bound once, to spare an allocation a poll
}

// startReading takes over a socket whose handshake is done.
func (c *Conn) startReading(socket *net.UDPConn) {
	p := &poller{conn: c, readAt: time.Now()}
	fd, err := p.adopt(socket)
	if err != nil {
		go c.listen(socket)
		return
	}
	socket.Close()
	// Package os leaves a blocking descriptor out of the network poller. Each call on it says not to wait.
	_ = unix.SetNonblock(fd, false)
	file := os.NewFile(uintptr(fd), "udp")
	p.socket, _ = file.SyscallConn() // fails only for a nil file
	p.read = p.readAll
	c.poll, c.write = p.poll, connectedWriter(p.socket)
	c.release = func() {
		p.epoll.forget(fd)
		file.Close()
	}
}

// adopt returns a second descriptor of the socket, which the epoll watches.
func (p *poller) adopt(socket *net.UDPConn) (fd int, err error) {
	raw, err := socket.SyscallConn()
	if err != nil || !canBatch() {
		return 0, errors.ErrUnsupported
	}
	if p.epoll, err = sharedEpoll(); err != nil {
		return 0, err
	}
	closed := raw.Control(func(first uintptr) { fd, err = unix.FcntlInt(first, unix.F_DUPFD_CLOEXEC, 0) })
	if err = errors.Join(closed, err); err != nil {
		return 0, err
	}
	if err = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMP, 1); err == nil {
		err = p.epoll.add(fd, &p.readable)
	}
	if err != nil {
		_ = unix.Close(fd)
	}
	return fd, err
}

func (p *poller) poll() {
	p.epoll.refresh()
	if !p.readable.Load() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.readable.Store(false)
	_ = p.socket.Control(p.read) // fails only on a closed socket
}

func (p *poller) readAll(fd uintptr) {
	b := borrowBatch()
	defer returnBatch(b)
	arrived := p.readAt
	for range maxPollBatches {
		count, empty := b.receive(fd)
		now := time.Now()
		for i := range count {
			// The kernel stamps by the wall clock, which may have been set since.
			arrived = now.Add(-min(max(b.age(i, now), 0), now.Sub(arrived)))
			p.conn.deliver(b.packet(i), arrived)
			b.expectControl(i)
		}
		if empty {
			p.readAt = now
			return
		}
	}
	p.readAt = arrived
	p.readable.Store(true)
}

func borrowBatch() *batch {
	select {
	case b := <-spareBatches:
		return b
	default:
	}
	b := newBatch(pollBatchSize)
	for i := range pollBatchSize {
		b.expectControl(i)
	}
	return &b
}

func returnBatch(b *batch) {
	select {
	case spareBatches <- b:
	default:
	}
}

// connectedWriter never blocks, so the scheduler need not hear of its calls. Errors are loss.
func connectedWriter(socket syscall.RawConn) writer {
	var pending []byte
	send := func(fd uintptr) {
		_, _, _ = unix.RawSyscall6(unix.SYS_SENDTO,
			fd, uintptr(unsafe.Pointer(&pending[0])), uintptr(len(pending)), unix.MSG_DONTWAIT, 0, 0)
	}
	return func(packet []byte, _ *Cork) {
		pending = packet
		_ = socket.Control(send)
	}
}
