package udp

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const batchSize = 64

// readBatches is readEach with one system call for many datagrams. A batch that is not full shows that the socket is
// empty, which also saves the call that would find nothing.
func readBatches(socket *net.UDPConn, handle handler) {
	raw, err := socket.SyscallConn()
	b, refused := newBatch(), err != nil
	// Returning false waits for the next datagram. Returning true lets a Close through, however many are coming.
	read := func(fd uintptr) bool {
		count, errno := b.receive(fd)
		if errno != 0 {
			refused = errno == unix.ENOSYS || errno == unix.EPERM // by a sandbox
			return errno != unix.EAGAIN
		}
		arrived := time.Now()
		for i := range count {
			handle(b.slots[i].data[:b.messages[i].size], b.slots[i].sender(), arrived)
		}
		return count == batchSize
	}
	for !refused {
		if errors.Is(raw.Read(read), net.ErrClosed) {
			return
		}
	}
	readEach(socket, handle)
}

// A batch is the arguments of recvmmsg, laid out once.
type batch struct {
	messages [batchSize]message
	slots    [batchSize]slot
}

// message is the kernel's mmsghdr.
type message struct {
	header unix.Msghdr
	size   uint32
}

type slot struct {
	vector unix.Iovec
	from   unix.RawSockaddrInet6 // or the shorter RawSockaddrInet4
	data   [readSize]byte
}

func newBatch() *batch {
	b := new(batch)
	for i := range batchSize {
		s, h := &b.slots[i], &b.messages[i].header
		s.vector.Base, h.Iov = &s.data[0], &s.vector
		s.vector.SetLen(readSize)
		h.SetIovlen(1)
		// The kernel overwrites the length, but with the same for all of a socket's datagrams.
		h.Name, h.Namelen = (*byte)(unsafe.Pointer(&s.from)), unix.SizeofSockaddrInet6
	}
	return b
}

// receive never blocks, so the scheduler need not hear of it.
func (b *batch) receive(fd uintptr) (count int, errno unix.Errno) {
	n, _, errno := unix.RawSyscall6(unix.SYS_RECVMMSG,
		fd, uintptr(unsafe.Pointer(&b.messages[0])), batchSize, unix.MSG_DONTWAIT, 0, 0)
	return int(n), errno
}

func (s *slot) sender() netip.AddrPort {
	port := binary.BigEndian.Uint16((*[2]byte)(unsafe.Pointer(&s.from.Port))[:])
	if s.from.Family == unix.AF_INET {
		return netip.AddrPortFrom(netip.AddrFrom4((*unix.RawSockaddrInet4)(unsafe.Pointer(&s.from)).Addr), port)
	}
	ip := netip.AddrFrom16(s.from.Addr)
	if s.from.Scope_id != 0 {
		ip = ip.WithZone(strconv.FormatUint(uint64(s.from.Scope_id), 10))
	}
	return netip.AddrPortFrom(ip, port)
}
