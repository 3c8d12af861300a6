package udp

import (
	"net"
	"net/netip"
)

const (
	serverBufferBytes = 16 << 20
	clientBufferBytes = 1 << 20
	readSize          = 1500 // above any valid packet, so one that is cut short is invalid anyway
)

// growBuffers asks for large socket buffers. Linux caps the request silently; other systems refuse it, hence the loop.
func growBuffers(socket *net.UDPConn, bytes int) {
	for _, set := range []func(int) error{socket.SetReadBuffer, socket.SetWriteBuffer} {
		for size := bytes; size >= 256<<10 && set(size) != nil; {
			size /= 2
		}
	}
}

// portableWriter returns a writer to one address, or with the zero address to a connected socket's peer.
// Errors are ignored: to a datagram protocol they are loss.
func portableWriter(socket *net.UDPConn, to netip.AddrPort) writer {
	if !to.IsValid() {
		return func(packet []byte, _ *Cork) { _, _ = socket.Write(packet) }
	}
	return func(packet []byte, _ *Cork) { _, _ = socket.WriteToUDPAddrPort(packet, to) }
}
