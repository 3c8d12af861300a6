package afterimage

import (
	"time"

	"github.com/afterimage/afterimage/internal/link"
	"github.com/afterimage/afterimage/internal/wire"
)

// What a server can make one frame do. The rest waits for the next.
const (
	maxPacketsPerUpdate = 2 * link.Window
	// maxWorkPerUpdate is in bytes: once for decoding state, and once for inflating messages.
	maxWorkPerUpdate = 64 << 20
)

// Update reads what has arrived, sends what is due, and moves every View to the render time for now. Call it once a
// frame. An error means that the connection has ended; it is a [*DisconnectError] if the server gave a reason.
func (c *Client) Update(now time.Time) error {
	if c.conn == nil {
		return errNotStarted
	}
	c.stage.Rest()
	for _, t := range c.trays {
		t.turn()
	}
	if c.err == nil {
		if err := c.update(now); err != nil {
			c.end(asDisconnect(err), err.Error())
		}
	}
	c.expireCalls(now)
	return c.err
}

func (c *Client) update(now time.Time) error {
	heard, err := c.receive()
	if err != nil {
		return err
	}
	c.replica.Ack(&c.ack, now)
	c.uplink.Begin(&c.ack, heard)
	if heard && c.session != nil && !c.replica.Status.Resumable {
		c.uplink.Session(c.session)
	}
	if c.sync.Ready() {
		err = c.play(now)
	}
	if err == nil && c.err == nil {
		c.uplink.End(now)
	}
	return err
}

func (c *Client) receive() (heard bool, err error) {
	c.replica.Work, c.inflated = 0, 0
	for n := 0; n < maxPacketsPerUpdate && c.replica.Work < maxWorkPerUpdate; n++ {
		packet, arrived, err := c.conn.Receive()
		if packet == nil {
			return heard, err
		}
		c.received += int64(len(packet))
		header, ok, err := c.replica.Receive(packet, arrived)
		if err != nil {
			return heard, err
		}
		if heard = true; ok && header.Fresh {
			c.sync.Observe(header.Frame, arrived)
		}
		if ok && len(c.replica.MailAck) > 0 {
			if _, valid := c.ack.Parse(c.replica.MailAck); !valid {
				return heard, wire.ErrDamaged
			}
			c.uplink.Acknowledge(&c.ack, arrived)
		}
	}
	return heard, nil
}

// play runs the two clocks: inputs and prediction ahead of the server, then drawing and mail behind it.
func (c *Client) play(now time.Time) error {
	if !c.lastUpdate.IsZero() {
		const longestFrame = 100 * time.Millisecond
		c.frameTime += (min(max(now.Sub(c.lastUpdate), 0), longestFrame) - c.frameTime) / 8
	}
	c.lastUpdate, c.present = now, c.sync.Present(now, c.RoundTrip())
	if err := c.runAhead(now); err != nil {
		return err
	}
	if err := c.followGrants(); err != nil {
		return err
	}
	c.sendControls()

	target := c.sync.Covered(now, c.replica.Loss())
	if c.config.Present || c.config.Delay > 0 {
		target = c.present - c.cadence.Ticks(c.config.Delay)
	}
	if err := c.stage.Draw(max(c.render.Advance(now, target), 0)); err != nil {
		return err
	}
	if c.replica.Mail.Empty() {
		return nil
	}
	return c.replica.Mail.Open(c.open)
}
