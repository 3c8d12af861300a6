// Package transport holds what all ways of carrying datagrams share. The transports themselves are in its folders;
// most games reach them through the host and connect packages.
package transport

import "errors"

// MaxPayload is the largest payload that a network transport carries, in bytes. A larger one is dropped.
const MaxPayload = 1200

// The ways in which a connection ends, as Receive reports them.
var (
	ErrClosed       = errors.New("the connection is closed")
	ErrDisconnected = errors.New("the other side disconnected")
	ErrTimedOut     = errors.New("the connection timed out")
)
