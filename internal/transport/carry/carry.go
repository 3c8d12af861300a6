// Package carry holds what the transports beside it share, beyond what package transport shows to games.
package carry

import (
	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/transport"
)

// Fits reports whether a payload is of a size that the network transports carry.
func Fits(payload []byte) bool { return len(payload) > 0 && len(payload) <= transport.MaxPayload }

// Admit judges the token that a client presents over WebTransport or WebSocket. origin is that of the client's page,
// or empty. The client is shown an error's text; without an error, seat is called once with the connection.
type Admit func(token, origin string) (seat func(afterimage.Conn), err error)
