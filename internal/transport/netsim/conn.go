package netsim

import (
	"errors"
	"time"
)

// ErrClosed is what a Conn reports once either end has closed it.
var ErrClosed = errors.New("the connection was closed")

// closeDelay is how long, beyond the round trip, one end takes to learn that the other has closed.
const closeDelay = 500 * time.Millisecond

// A Conn is one end of two Links. It is a link.Conn.
type Conn struct {
	// SendDelay, if set, is how long after Send a payload leaves.
	SendDelay *time.Duration

	now     *time.Time
	in, out *Link
	other   *Conn
	endsAt  time.Time
	err     error
}

// Connect returns both ends of a connection. They read the time through now.
func Connect(now *time.Time, up, down *Link) (server, client *Conn) {
	server, client = &Conn{now: now, in: up, out: down}, &Conn{now: now, in: down, out: up}
	server.other, client.other = client, server
	return server, client
}

// Send puts a payload on the outgoing link.
func (c *Conn) Send(payload []byte) {
	at := *c.now
	if c.SendDelay != nil {
		at = at.Add(*c.SendDelay)
	}
	if !c.ended() {
		c.out.Send(at, payload)
	}
}

// Receive takes a payload that has arrived.
func (c *Conn) Receive() ([]byte, time.Time, error) {
	if d, ok := c.in.Receive(*c.now); ok {
		return d.Payload, d.Arrived, nil
	}
	if c.ended() {
		return nil, time.Time{}, c.err
	}
	return nil, time.Time{}, nil
}

// Close ends this end now, and the other a little later.
func (c *Conn) Close() error {
	c.end(ErrClosed, *c.now)
	c.other.end(ErrClosed, c.now.Add(c.out.Profile().RoundTrip+closeDelay))
	return nil
}

// Break ends both ends at once with an error, as a timeout would.
func (c *Conn) Break(err error) {
	c.end(err, *c.now)
	c.other.end(err, *c.now)
}

func (c *Conn) end(err error, at time.Time) {
	if c.err == nil || at.Before(c.endsAt) {
		c.err, c.endsAt = err, at
	}
}

func (c *Conn) ended() bool { return c.err != nil && !c.now.Before(c.endsAt) }
