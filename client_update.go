package afterimage

import "time"

// Update reads what has arrived, sends what is due, and moves every View to the render time for now. Call it once a
// frame. An error means that the connection has ended; it is a [*DisconnectError] if the server gave a reason.
func (c *Client) Update(now time.Time) error {
	if c.conn == nil {
		return errNotStarted
	}
	if c.stage.ClearEvents(); c.travel != nil {
		c.travel.interrupted = false
	}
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
	c.inflated = 0
	if err := c.receive(&c.received); err != nil {
		return err
	}
	err := c.ended
	if c.travel != nil {
		err = c.roam(now)
	}
	if err != nil {
		return err
	}
	if c.beginReport(now, true); c.sync.Ready() {
		err = c.play(now)
	}
	if err != nil || c.err != nil {
		return err
	}
	if c.uplink.End(now); c.travel != nil {
		c.travel.endReports(now)
	}
	return nil
}

// play runs the two clocks: inputs and prediction ahead of the server, then drawing and mail behind it.
func (c *Client) play(now time.Time) error {
	if !c.lastUpdate.IsZero() {
		const longestFrame = 100 * time.Millisecond
		c.frameTime += (min(max(now.Sub(c.lastUpdate), 0), longestFrame) - c.frameTime) / 8
	}
	c.lastUpdate, c.present = now, c.sync.Present(now, c.roundTrip())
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
	if c.replica.Messages.Empty() {
		return nil
	}
	return c.replica.Messages.Drain(c.open)
}
