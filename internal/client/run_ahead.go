package client

import (
	"math"
	"time"

	"github.com/afterimage/afterimage/internal/client/input"
)

const (
	// An input further back than this when its tick is reached, as after a freeze, is not worth sending.
	staleInput = 250 * time.Millisecond
	// An input clock that is further ahead than this, as after a stall of the server, is set back. Waiting for the
	// server would leave the player without control for too long.
	farAhead = 400 * time.Millisecond
	// If no frame has arrived whole for this long, prediction reconciles with the newest.
	wholeFrameTimeout = 500 * time.Millisecond
)

// runAhead is the client's half of each tick: it samples the inputs, sends them, and predicts their result.
// Its clock runs ahead of the server's, so that they arrive just in time.
func (c *Client) runAhead(now time.Time) error {
	if len(c.outboxes) == 0 && len(c.systems) == 0 && !c.replica.Delegations || c.roundTrip() == 0 {
		return nil
	}
	t, err := c.advanceInputClock(now)
	if err != nil {
		return err
	}
	c.sampleInputs(int64(math.Floor(t)))
	c.sendInputs()
	if len(c.systems) == 0 {
		return nil
	} else if c.redrawing {
		return c.predictor.Redraw(t - c.drawBehind)
	}

	frame := c.replica.CompleteFrame
	if newest := c.replica.NewestFrame(); newest-frame > int64(c.cadence.Frames(wholeFrameTimeout)) {
		frame = newest
	}
	if c.migration.crossing() {
		frame = 0 // by now this server may only mirror the player
	}
	if err := c.predictor.Reconcile(frame); err != nil {
		return err
	}
	c.predictor.Advance(c.inputTick)
	c.reportMisprediction(now)
	return c.predictor.Draw(t - c.drawBehind)
}

func (c *Client) advanceInputClock(now time.Time) (float64, error) {
	target := max(c.present+c.lead(), 0)
	t := c.inputClock.Advance(now, target, c.sync.Speed())
	if t-target < max(c.sync.Ticks(farAhead), 2) {
		return t, nil
	}
	c.inputClock.Set(now, target)
	c.inputTick = int64(math.Floor(target))
	c.sentTick = c.inputTick
	c.recorder.SetBack(c.inputTick)
	for _, o := range c.outboxes {
		o.sampled = c.inputTick
	}
	return target, c.predictor.SetBack(c.inputTick)
}

func (c *Client) sampleInputs(tick int64) {
	if c.inputTick == 0 {
		c.inputTick = max(tick-1, 0) // the server runs the ticks before with no input, and so must the prediction
	}
	stale := c.cadence.Ticks(max(staleInput, 2*c.frameTime))
	for n := max(c.inputTick+1, tick-int64(c.config.MaxReplay)-1, 1); n <= tick; n++ {
		for _, o := range c.outboxes {
			o.sample(n, float64(tick-n) <= stale)
		}
	}
	c.inputTick = max(c.inputTick, tick)
}

func (c *Client) sendInputs() {
	c.recorder.Confirm(c.replica.Status.PressesRun, c.replica.NewestFrame())
	fresh := c.inputTick - c.sentTick
	if fresh < c.ticksPerPacket() {
		return
	}
	count := input.RunLength(c.ticksPerPacket(), fresh)
	c.recorder.Send(c.uplink, c.inputTick, count)
	c.sentTick = c.inputTick
	if c.migration.crossing() {
		c.sendInputsAhead(count)
	}
}

func (c *Client) ticksPerPacket() int64 {
	if c.config.InputRate == 0 {
		return 1
	}
	return int64((c.cadence.TickRate + c.config.InputRate - 1) / c.config.InputRate)
}

// lead is how far the input clock runs ahead of the server's present, in ticks.
func (c *Client) lead() float64 {
	trip, margin := c.roundTrip(), time.Duration(c.replica.Status.InputMarginMillis)*time.Millisecond
	// The round trip is known to an eighth, and an input waits for the frame after its tick.
	return c.sync.Ticks(trip/2+trip/8+c.frameTime+margin) + c.sync.Jitter() + float64(c.ticksPerPacket()-1)
}
