package udp

import (
	"errors"
	"net"
	"net/netip"
	"time"
)

const (
	serverBufferBytes = 16 << 20
	clientBufferBytes = 1 << 20
	readSize          = 1500 // above any valid packet, so one that is cut short is invalid anyway
)

// LocalAddr returns a UDP socket's address as a token spells it.
func LocalAddr(socket net.PacketConn) netip.AddrPort {
	return canonical(socket.LocalAddr().(*net.UDPAddr).AddrPort())
}

func canonical(addr netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(addr.Addr().Unmap().WithZone(""), addr.Port())
}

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

// A handler takes a datagram, which is valid until it returns. It must not close the socket, as that may wait for it.
// local is the address that it came to, if the socket has several.
type handler func(packet []byte, from netip.AddrPort, local netip.Addr, arrived time.Time)

// readEach passes datagrams to handle until the socket is closed. Other errors are about one datagram, or come from
// ICMP messages, which anyone can forge.
func readEach(socket *net.UDPConn, handle handler) {
	buffer := make([]byte, readSize)
	var c control
	for {
		n, _, _, from, err := socket.ReadMsgUDPAddrPort(buffer, c.bytes())
		if err == nil {
			handle(buffer[:n], from, c.takeLocalAddr(), time.Now())
		} else if errors.Is(err, net.ErrClosed) {
			return
		}
	}
}
