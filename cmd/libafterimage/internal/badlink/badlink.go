// Package badlink puts a simulated network in series with a real connection.
package badlink

import (
	"math/rand/v2"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

// A Conn delays and drops what passes through another. It has no goroutine: what is due moves on in the next call.
type Conn struct {
	inner    link.Conn
	up, down *netsim.Link
	now      func() time.Time
	err      error
}

// Wrap returns conn under a profile. If it is wrapped already, only the profile changes.
func Wrap(conn link.Conn, profile netsim.Profile, now func() time.Time) *Conn {
	c, wrapped := conn.(*Conn)
	if !wrapped {
		c = &Conn{inner: conn, up: netsim.NewLink(profile, rand.Uint64()), down: netsim.NewLink(profile, rand.Uint64()), now: now}
	}
	c.up.SetProfile(profile)
	c.down.SetProfile(profile)
	return c
}

// Send implements link.Conn.
func (c *Conn) Send(payload []byte) {
	now := c.now()
	c.up.Send(now, payload)
	c.sendDue(now)
}

func (c *Conn) sendDue(by time.Time) {
	for d, ok := c.up.Receive(by); ok; d, ok = c.up.Receive(by) {
		c.inner.Send(d.Payload)
	}
}

// Receive holds an error back until what came before it has been delivered.
func (c *Conn) Receive() ([]byte, time.Time, error) {
	for c.err == nil {
		payload, arrived, err := c.inner.Receive()
		if payload == nil {
			c.err = err
			break
		}
		c.down.Send(arrived, payload)
	}
	now := c.now()
	c.sendDue(now)
	if d, ok := c.down.Receive(now); ok {
		return d.Payload, d.Arrived, nil
	} else if c.down.InFlight() > 0 {
		return nil, time.Time{}, nil
	}
	return nil, time.Time{}, c.err
}

// Close sends at once what is still on its way.
func (c *Conn) Close() error {
	c.sendDue(c.now().Add(time.Hour))
	return c.inner.Close()
}
