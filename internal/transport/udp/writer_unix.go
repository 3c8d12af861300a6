//go:build unix

package udp

import (
	"net"
	"net/netip"
	"syscall"
)

// newWriter is like portableWriter, but goes around package net's write path. That path takes a lock for the socket,
// which would make a server's workers queue, and it waits when the socket's buffer is full, where we want to drop.
func newWriter(socket *net.UDPConn, to netip.AddrPort) writer {
	raw, err := socket.SyscallConn()
	if err != nil || to.Addr().Zone() != "" {
		return portableWriter(socket, to)
	}
	var pending []byte
	address := sockaddr(to)
	send := func(fd uintptr) { _ = syscall.Sendto(int(fd), pending, 0, address) }
	return func(packet []byte, _ *Cork) {
		pending = packet
		_ = raw.Control(send)
	}
}

func sockaddr(to netip.AddrPort) syscall.Sockaddr {
	if !to.IsValid() {
		return nil
	}
	if to.Addr().Is4() {
		return &syscall.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}
	}
	return &syscall.SockaddrInet6{Addr: to.Addr().As16(), Port: int(to.Port())}
}
