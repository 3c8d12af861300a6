//go:build !linux

package udp

import "net"

var readBatches = readEach

func newSender(socket *net.UDPConn) sender { return plainSender{socket} }

func (c *Conn) startReading(socket *net.UDPConn) { go c.listen(socket) }
