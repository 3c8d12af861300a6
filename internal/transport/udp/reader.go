package udp

import (
	"errors"
	"net"
	"net/netip"
	"time"
)

// A handler takes a datagram, which is valid until it returns. It must not close the socket, as that may wait for it.
type handler func(packet []byte, from netip.AddrPort, arrived time.Time)

// readEach passes datagrams to handle until the socket is closed. Other errors are about one datagram.
func readEach(socket *net.UDPConn, handle handler) {
	buffer := make([]byte, readSize)
	for {
		n, from, err := socket.ReadFromUDPAddrPort(buffer)
		if err == nil {
			handle(buffer[:n], from, time.Now())
		} else if errors.Is(err, net.ErrClosed) {
			return
		}
	}
}
