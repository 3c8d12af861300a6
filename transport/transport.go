// Package transport names the ways of carrying datagrams, and the ways in which a connection ends. The host and connect
// packages use them; a game brings another by implementing afterimage.Conn.
package transport

import "errors"

// MaxPayload is the largest payload that a network transport carries, in bytes. A larger one is dropped.
const MaxPayload = 1200

// Kind names a transport.
type Kind string

// The transports.
const (
	UDP          Kind = "udp"          // for native clients
	WebTransport Kind = "webtransport" // for browsers
	WebSocket    Kind = "websocket"    // for both, where UDP is blocked
)

// The ways in which a connection ends, as Receive reports them.
var (
	ErrClosed       = errors.New("the connection is closed")
	ErrDisconnected = errors.New("the other side disconnected")
	ErrTimedOut     = errors.New("the connection timed out")
)
