// Package pipe connects a server and a client within one process, with no socket. Payloads arrive at once and in
// order, and are lost only if the reader falls a whole backlog behind. Start at [New].
package pipe

import (
	"time"

	"github.com/afterimage/afterimage/internal/transport/inbox"
	"github.com/afterimage/afterimage/transport"
)

const backlog = inbox.ServerBacklog

// End is one end of a pipe, and a link.Conn. The two ends may be used on different goroutines.
type End struct{ in, out *inbox.Inbox }

// New returns the two ends of a pipe.
func New() (*End, *End) {
	a, b := inbox.New(backlog), inbox.New(backlog)
	return &End{in: a, out: b}, &End{in: b, out: a}
}

// Send delivers a copy of payload at once.
func (e *End) Send(payload []byte) { e.out.Put(payload, time.Now()) }

// Receive returns the next payload, valid until the next call.
func (e *End) Receive() (payload []byte, arrived time.Time, err error) { return e.in.Take() }

// Close ends both directions. What was sent can still be received.
func (e *End) Close() error {
	e.in.End(transport.ErrClosed)
	e.out.End(transport.ErrDisconnected)
	return nil
}
