//go:build !linux

package udp

import "net"

var readBatches = readEach

func newOutbox(socket *net.UDPConn) outbox { return plainOutbox{socket} }

func (c *Conn) startReading(socket *net.UDPConn) { go c.listen(socket) }
