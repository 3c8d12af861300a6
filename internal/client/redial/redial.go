// Package redial keeps a client's session alive when its connection fails or falls silent, by resuming it on a new one.
// The client sees an error only once the session is lost for good. Nothing here blocks or starts a goroutine.
//
// Start reading at Conn.Receive. A Search does the like for a room that may be on any of several servers.
package redial

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
)

const (
	// A server sends something at least once a second. After this much silence the path is taken to have changed, as
	// when a router gives the client a new address, well before a transport would time out.
	maxSilence = 3 * time.Second
	retryAfter = 500 * time.Millisecond
	// A dial can vanish into an outage, or be slow. So after slowAfter another starts beside it.
	slowAfter = 4 * time.Second
	// JoinTimeout is how long a dial may take.
	JoinTimeout = 30 * time.Second
)

// Permanent marks an error after which there is no use in trying again.
type Permanent struct{ error }

// NewPermanent wraps err.
func NewPermanent(err error) Permanent { return Permanent{err} }

func (p Permanent) Unwrap() error { return p.error }

// An Attempt is a dial under way.
type Attempt interface {
	// Result does not block. It returns nil and nil until the dial has ended.
	Result() (link.Conn, error)
	// Welcome returns the server's, once Result has a connection.
	Welcome() []byte
	// Cancel ends the dial, and closes any connection that comes of it.
	Cancel()
}

// A reacher is an Attempt that knows whether its request has been sent. The server keeps a session while it has one.
type reacher interface{ Reached() bool }

func hasReached(a Attempt) bool {
	r, ok := a.(reacher)
	return ok && r.Reached()
}

// A Conn is a link.Conn that replaces Inner when that fails.
type Conn struct {
	Inner link.Conn
	// Grace is how long the server keeps the session.
	Grace time.Duration
	Now   func() time.Time
	Dial  func() Attempt
	// DialRoom, if set, is the Dial of a RoomDialer, for a server that turns out to hold one region of a world.
	DialRoom func(server, room string, hello []byte) Attempt

	attempts                   []Attempt // oldest first
	heardAt, triedAt, polledAt time.Time
	// broken is why Inner failed, and ended why the Conn did.
	broken, ended error
	brokenAt      time.Time
}

// Send drops the payload while there is no connection.
func (c *Conn) Send(payload []byte) {
	if c.broken == nil {
		c.Inner.Send(payload)
	}
}

// Receive also drives the redialling. It returns an error only when the session is lost.
func (c *Conn) Receive() ([]byte, time.Time, error) {
	now := c.Now()
	if c.broken == nil {
		payload, at, err := c.Inner.Receive()
		// A page that was frozen may be polled before it has read what arrived meanwhile. That is not silence.
		if payload != nil || now.Sub(c.polledAt) > maxSilence/2 {
			c.heardAt = now
		}
		c.polledAt = now
		if payload != nil {
			return payload, at, nil
		}
		c.broken, c.brokenAt = err, now
	}
	if c.ended == nil {
		c.redial(now)
	}
	return nil, time.Time{}, c.ended
}

// Broken reports whether the connection has failed, and has not been replaced.
func (c *Conn) Broken() bool { return c.broken != nil }

func (c *Conn) redial(now time.Time) {
	var fresh link.Conn
	var final error
	c.attempts = slices.DeleteFunc(c.attempts, func(a Attempt) bool {
		if fresh != nil {
			return false
		}
		conn, err := a.Result()
		if fresh = conn; errors.As(err, new(Permanent)) {
			final = err
		}
		if err != nil {
			c.triedAt = now
		}
		return conn != nil || err != nil
	})
	wait, overdue := retryAfter, c.broken != nil && now.Sub(c.brokenAt) >= c.Grace
	if len(c.attempts) > 0 {
		wait = slowAfter
	}
	switch {
	case fresh != nil:
		// The server closes the old one when it takes the new. Closing it from here first would do no harm.
		c.cancelAttempts()
		_ = c.Inner.Close()
		c.Inner, c.broken, c.heardAt = fresh, nil, now
	case c.broken != nil && final != nil:
		c.ended = fmt.Errorf("%w; resuming failed: %w", c.broken, final)
	case overdue && !slices.ContainsFunc(c.attempts, hasReached):
		c.ended = c.broken
	case overdue || c.Grace <= 0 || now.Sub(c.triedAt) < wait:
	case c.broken != nil || now.Sub(c.heardAt) > maxSilence:
		if len(c.attempts) == maxAttempts { // the oldest stays, in case they are all slow
			c.attempts[1].Cancel()
			c.attempts = slices.Delete(c.attempts, 1, 2)
		}
		c.attempts, c.triedAt = append(c.attempts, c.Dial()), now
	}
}

func (c *Conn) cancelAttempts() {
	for _, a := range c.attempts {
		a.Cancel()
	}
	c.attempts = nil
}

// Close ends the connection and any dial.
func (c *Conn) Close() error {
	c.cancelAttempts()
	if c.ended == nil {
		c.ended = errors.New("the connection was closed")
	}
	return c.Inner.Close()
}
