package afterimage

import "time"

// Conn carries datagrams between a server and one client. They may be lost, repeated or reordered, but not damaged,
// and none may arrive after a thousand later ones. The host, connect and nettest packages supply Conns; implement it
// to bring a transport of your own. Calls on one Conn never overlap, but calls on different Conns do.
type Conn interface {
	// Send copies the payload and returns at once. It may drop the payload.
	Send(payload []byte)
	// Receive returns the next waiting payload, valid until the next call, and the time at which it arrived.
	// It returns a nil payload if none waits, and with it an error once the connection has ended or timed out.
	Receive() (payload []byte, arrived time.Time, err error)
	// Close ends the connection, after what was sent.
	Close() error
}
