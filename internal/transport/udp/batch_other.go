//go:build !linux

package udp

import (
	"net"
	"net/netip"
)

var readBatches = readEach

func newSender(socket *net.UDPConn) sender { return plainSender{socket} }

func (c *Conn) startReading(socket *net.UDPConn) { go c.listen(socket) }

// Only on Linux do replies choose their source address.
type control struct{}

func (*control) bytes() []byte             { return nil }
func (*control) takeLocalAddr() netip.Addr { return netip.Addr{} }
func askForLocalAddrs(*net.UDPConn)        {}
func sourceControl(netip.Addr) []byte      { return nil }
