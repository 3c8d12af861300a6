package udp

import (
	"errors"
	"net"
	"time"
)

const readBatchSize = 64

// readBatches is readEach with one system call for many datagrams.
func readBatches(socket *net.UDPConn, handle handler) {
	raw, err := socket.SyscallConn()
	if err != nil || !canBatch() {
		readEach(socket, handle)
		return
	}
	b := newBatch(readBatchSize)
	// Returning false waits for the next datagram. Returning true lets a Close through, however many are coming.
	read := func(fd uintptr) bool {
		count, empty := b.receive(fd)
		arrived := time.Now()
		for i := range count {
			handle(b.packet(i), b.slots[i].address.addrPort(), arrived)
		}
		return !empty
	}
	for !errors.Is(raw.Read(read), net.ErrClosed) {
		continue
	}
}
