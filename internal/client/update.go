package client

import (
	"errors"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// Update reads what has arrived, sends what is due, and draws. An error means that the connection has ended.
func (c *Client) Update(now time.Time) error {
	if c.playback != nil {
		return c.play(now)
	} else if c.conn == nil {
		return errNotStarted
	}
	c.clearEvents()
	delivered := false
	if c.err == nil {
		c.predictor.LiftEdits()
		defer c.predictor.ShowEdits()
		if err := c.update(now); err != nil {
			delivered = c.deliverLast(err)
			c.end(err, wire.ReasonOf(err))
		}
	}
	if c.expireCalls(now); delivered {
		return nil // a game stops reading at an error, so that waits for the next Update
	}
	return c.err
}

// Redraw is Update without the game's steps, for an engine whose physics can run only in some frames. Those must come
// about once a tick, and call Update.
func (c *Client) Redraw(now time.Time) error {
	c.redrawing = true
	defer func() { c.redrawing = false }()
	return c.Update(now)
}

// DrawPredictionBehind draws what is predicted one tick late, so that it keeps moving through a tick of Redraws.
func (c *Client) DrawPredictionBehind() { c.drawBehind = 1 }

// DecodeAhead takes one packet that has arrived off the next Update's hands, and reports whether it may be called again
// at once. Nothing of the packet shows before that Update, not even that it ends the connection.
func (c *Client) DecodeAhead() bool {
	if c.conn == nil || c.err != nil || c.ended != nil || c.replica.Work >= maxWorkPerUpdate {
		return false
	}
	packet, arrived, _ := c.conn.Receive() // Update will get the same error
	if packet == nil {
		return false
	}
	c.bytesIn += int64(len(packet))
	if err := c.decode(packet, arrived); err != nil {
		c.ended = decodingError{err}
	}
	return c.ended == nil
}

// A decodingError is one that DecodeAhead has left for Update.
type decodingError struct{ error }

// receiveRest decodes what DecodeAhead has not.
func (c *Client) receiveRest() error {
	if failed, ok := errors.AsType[decodingError](c.ended); ok {
		return failed.error
	}
	gotAhead := c.gotPacket
	err := c.receive(&c.bytesIn)
	c.gotPacket = c.gotPacket || gotAhead
	return err
}

func (c *Client) clearEvents() {
	c.interpolator.ClearEvents()
	for i := range c.inboxes {
		c.inboxes[i].Advance()
	}
	c.inflated = 0
	if c.migration != nil {
		c.migration.interrupted = false
	}
}

func (c *Client) update(now time.Time) error {
	if err := c.receiveRest(); err != nil {
		return err
	}
	err := c.ended
	if c.migration != nil {
		err = c.migrate(now)
	}
	if err != nil {
		return err
	}
	c.beginPackets(now, true)
	if c.sync.Ready() {
		err = c.runClocks(now)
	}
	if err != nil || c.err != nil {
		return err
	}
	c.messagesDropped += int64(c.uplink.End(now))
	if c.migration != nil {
		c.migration.endPackets(now)
	}
	c.gotPacket = false
	return nil
}

// runClocks runs inputs and prediction ahead of the server, then drawing and messages behind it.
func (c *Client) runClocks(now time.Time) error {
	if !c.lastUpdate.IsZero() {
		// One hitch says little of the frames to come.
		longest := min(2*c.frameTime+100*time.Millisecond, time.Second)
		c.frameTime += (min(max(now.Sub(c.lastUpdate), 0), longest) - c.frameTime) / 8
	}
	c.lastUpdate, c.present = now, c.sync.Present(now, c.roundTrip())
	lastFrame := c.inputClock.Now()
	renderTime := c.advanceRenderClock(now)
	c.interpolator.Lead = max(c.present+c.lead()-renderTime, 0)
	if err := c.runAhead(now); err != nil {
		return err
	}
	if err := c.updateDelegations(); err != nil {
		return err
	}
	c.sendDelegated(lastFrame)

	return c.draw(renderTime)
}

// advanceRenderClock follows the frames that arrive. When they stop, it eases to a stop too: the server may have
// stalled, and the render time can never go back.
func (c *Client) advanceRenderClock(now time.Time) float64 {
	covered := c.sync.Covered(now, c.replica.Loss())
	target := covered
	if c.config.Present || c.config.Delay > 0 {
		target = c.present - c.sync.Ticks(c.config.Delay)
	}
	quietUntil := float64(c.cadence.Tick(c.replica.QuietUntil()))
	if c.interpolator.Idle() {
		quietUntil += c.cadence.Ticks(wire.IdleInterval) // running on harms nothing, so one packet may be lost
	}
	overdue := c.sync.Overdue()
	lost, speed := clock.EaseOut(min(target, covered)-overdue-quietUntil, c.sync.Ticks(c.config.MaxExtrapolation))
	c.renderStopped = speed == 0
	return max(c.renderClock.Advance(now, target-overdue-lost, speed*c.sync.Speed()), 0)
}

func (c *Client) draw(tick float64) error {
	if err := c.interpolator.Draw(tick); err != nil || c.replica.Messages.Empty() {
		return err
	}
	return c.replica.Messages.Drain(c.deliver)
}

// The rest are the steps of Update, for a caller that carries the packets itself and chooses the render time.

// Feed decodes one of the server's packets.
func (c *Client) Feed(packet []byte, arrived time.Time) error { return c.decode(packet, arrived) }

// AppendAck appends the client packet that acknowledges what was fed since the last one, if anything was.
func (c *Client) AppendAck(dst []byte, now time.Time) []byte {
	if !c.gotPacket {
		return dst
	}
	c.gotPacket = false
	c.replica.Ack(&c.ack, now)
	return wire.AppendClientHeader(dst, &c.ack)
}

// DropMessages discards the game's messages that have yet to be delivered.
func (c *Client) DropMessages() {
	_ = c.replica.Messages.Drain(func(m *message.Received) (bool, error) { return m.Type >= wire.FirstMessage, nil })
}

// DrawAt draws, and delivers the messages that are due by then.
func (c *Client) DrawAt(tick float64) error {
	c.clearEvents()
	c.present = tick
	return c.draw(tick)
}
