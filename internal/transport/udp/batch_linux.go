package udp

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// canBatch is false in a sandbox that refuses the calls. Otherwise they get as far as the bad descriptor.
var canBatch = sync.OnceValue(func() bool {
	const noSocket = ^uintptr(0)
	b := newBatch(1)
	_, sending := b.call(unix.SYS_SENDMMSG, noSocket, 0, 1)
	_, receiving := b.call(unix.SYS_RECVMMSG, noSocket, 0, 1)
	return sending == unix.EBADF && receiving == unix.EBADF
})

// A batch is the arguments of sendmmsg or recvmmsg, laid out once.
type batch struct {
	messages []message
	slots    []slot
}

// message is the kernel's mmsghdr.
type message struct {
	header unix.Msghdr
	size   uint32
}

type slot struct {
	vector  unix.Iovec
	address address
	control control
	data    [readSize]byte
}

func newBatch(size int) batch {
	b := batch{make([]message, size), make([]slot, size)}
	for i := range size {
		s, h := &b.slots[i], &b.messages[i].header
		s.vector.Base, h.Iov = &s.data[0], &s.vector
		s.vector.SetLen(readSize)
		h.SetIovlen(1)
		// recvmmsg overwrites the length, but with the same for all of a socket's datagrams.
		h.Name, h.Namelen = (*byte)(unsafe.Pointer(&s.address)), unix.SizeofSockaddrInet6
	}
	return b
}

// call never blocks, so the scheduler need not hear of it.
func (b *batch) call(trap, fd uintptr, from, to int) (count int, errno unix.Errno) {
	n, _, errno := unix.RawSyscall6(trap,
		fd, uintptr(unsafe.Pointer(&b.messages[from])), uintptr(to-from), unix.MSG_DONTWAIT, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}

// receive reports the socket empty if the batch is not full, which saves the call that would find nothing.
func (b *batch) receive(fd uintptr) (count int, empty bool) {
	count, errno := b.call(unix.SYS_RECVMMSG, fd, 0, len(b.messages))
	return count, errno == unix.EAGAIN || errno == 0 && count < len(b.messages)
}

func (b *batch) packet(i int) []byte { return b.slots[i].data[:b.messages[i].size] }

// expectControl makes room for the time or the local address of the next datagram in a slot.
func (b *batch) expectControl(i int) {
	s, h := &b.slots[i], &b.messages[i].header
	s.control.header.Type, h.Control = 0, &s.control.bytes()[0]
	h.SetControllen(len(s.control.bytes()))
}

// age returns how long a datagram has waited by the wall clock, or zero if the kernel has not said.
func (b *batch) age(i int, now time.Time) time.Duration {
	control := &b.slots[i].control
	if control.header.Type != unix.SCM_TIMESTAMP {
		return 0
	}
	return time.Duration(now.UnixNano() - (*unix.Timeval)(unsafe.Pointer(&control.data)).Nano())
}

func (b *batch) set(i int, packet []byte, to *address, source []byte) {
	s, h := &b.slots[i], &b.messages[i].header
	s.address, h.Control = *to, unsafe.SliceData(source)
	h.SetControllen(len(source))
	s.vector.SetLen(copy(s.data[:], packet))
}

// send skips any datagram that the kernel refuses, since to a datagram protocol that is loss.
func (b *batch) send(fd uintptr, count int) {
	for done := 0; done < count; {
		sent, _ := b.call(unix.SYS_SENDMMSG, fd, done, count)
		done += max(sent, 1)
	}
}

// An address is the kernel's sockaddr_in6, or the shorter sockaddr_in.
type address unix.RawSockaddrInet6

// newAddress undoes addrPort.
func newAddress(from netip.AddrPort) (a address) {
	binary.BigEndian.PutUint16(a.port(), from.Port())
	if ip := from.Addr(); ip.Is4() {
		a.Family, a.inet4().Addr = unix.AF_INET, ip.As4()
	} else {
		scope, _ := strconv.ParseUint(ip.Zone(), 10, 32) // zero if there is none
		a.Family, a.Addr, a.Scope_id = unix.AF_INET6, ip.As16(), uint32(scope)
	}
	return a
}

func (a *address) addrPort() netip.AddrPort {
	port := binary.BigEndian.Uint16(a.port())
	if a.Family == unix.AF_INET {
		return netip.AddrPortFrom(netip.AddrFrom4(a.inet4().Addr), port)
	}
	ip := netip.AddrFrom16(a.Addr)
	if a.Scope_id != 0 {
		ip = ip.WithZone(strconv.FormatUint(uint64(a.Scope_id), 10))
	}
	return netip.AddrPortFrom(ip, port)
}

func (a *address) port() []byte                  { return (*[2]byte)(unsafe.Pointer(&a.Port))[:] }
func (a *address) inet4() *unix.RawSockaddrInet4 { return (*unix.RawSockaddrInet4)(unsafe.Pointer(a)) }

const readBatchSize = 64

// readBatches is readEach with one system call for many datagrams.
func readBatches(socket *net.UDPConn, handle handler) {
	raw, err := socket.SyscallConn()
	if err != nil || !canBatch() {
		readEach(socket, handle)
		return
	}
	b := newBatch(readBatchSize)
	for i := range readBatchSize {
		b.expectControl(i)
	}
	// Returning false waits for the next datagram. Returning true lets a Close through, however many are coming.
	read := func(fd uintptr) bool {
		count, empty := b.receive(fd)
		arrived := time.Now()
		for i := range count {
			handle(b.packet(i), b.slots[i].address.addrPort(), b.slots[i].control.takeLocalAddr(), arrived)
			b.expectControl(i)
		}
		return !empty
	}
	for !errors.Is(raw.Read(read), net.ErrClosed) {
		continue
	}
}
