// Package transport holds what all ways of carrying datagrams share. The transports themselves are in its folders;
// most games reach them through the host and connect packages.
package transport

import (
	"errors"

	"github.com/afterimage/afterimage"
)

// MaxPayload is the largest payload that a network transport carries, in bytes. A larger one is dropped.
const MaxPayload = 1200

// Carries reports whether a payload is of a size that the network transports carry: 1 to MaxPayload bytes.
func Carries(payload []byte) bool { return len(payload) > 0 && len(payload) <= MaxPayload }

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

// Admit judges the token that a client presents over WebTransport or WebSocket. origin is that of the client's page,
// or empty. The client is shown an error's text; without an error, seat is called once with the connection.
type Admit func(token, origin string) (seat func(afterimage.Conn), err error)
