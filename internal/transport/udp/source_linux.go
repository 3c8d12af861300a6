package udp

import (
	"net"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A socket that is bound to every interface would reply from whichever address the route prefers, and a client drops
// what comes from another than it sent to. So each datagram tells its local address, and replies name that.

// A control is room for one control message: a time stamp or an address.
type control struct {
	header unix.Cmsghdr
	data   [24]byte
}

func (c *control) bytes() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(c)), unsafe.Sizeof(*c)) }

// askForLocalAddrs leaves a socket as it is if the kernel refuses. One for IPv6 tells IPv4 addresses as mapped ones.
func askForLocalAddrs(socket *net.UDPConn) {
	raw, err := socket.SyscallConn()
	if err != nil || !LocalAddr(socket).Addr().IsUnspecified() {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		if unix.SetsockoptInt(int(fd), unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO, 1) != nil {
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_PKTINFO, 1)
		}
	})
}

// takeLocalAddr returns the address that a datagram came to, or zero, and readies the control for the next.
func (c *control) takeLocalAddr() (local netip.Addr) {
	switch h := c.header; {
	case h.Level == unix.IPPROTO_IP && h.Type == unix.IP_PKTINFO:
		local = netip.AddrFrom4((*unix.Inet4Pktinfo)(unsafe.Pointer(&c.data)).Spec_dst)
	case h.Level == unix.IPPROTO_IPV6 && h.Type == unix.IPV6_PKTINFO:
		local = netip.AddrFrom16((*unix.Inet6Pktinfo)(unsafe.Pointer(&c.data)).Addr)
	}
	c.header.Type = 0
	return local
}

// sourceControl returns the control message that sends from a local address, or nil for the zero one.
func sourceControl(local netip.Addr) []byte {
	switch {
	case local.Is4():
		return unix.PktInfo4(&unix.Inet4Pktinfo{Spec_dst: local.As4()})
	case local.Is6():
		return unix.PktInfo6(&unix.Inet6Pktinfo{Addr: local.As16()})
	}
	return nil
}
