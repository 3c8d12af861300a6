package client

import (
	"errors"
	"fmt"
	"io"
	"time"
)

// A playback draws what another client has received, from one time to another, in ticks.
type playback struct {
	from, to float64
	started  time.Time
}

// Playback returns a client that draws again what this one has received, from a time ago.
func (c *Client) Playback(last time.Duration) (*Client, error) {
	switch {
	case last <= 0 || last > c.config.PlaybackWindow:
		return nil, fmt.Errorf("afterimage: cannot play back %v: it must be positive, and within the PlaybackWindow of %v",
			last, c.config.PlaybackWindow)
	case c.playback != nil || c.replica.NewestFrame() == 0:
		return nil, errors.New("afterimage: cannot play back: the client has received nothing")
	}
	from := max(c.RenderTime()-c.cadence.Ticks(last), float64(c.cadence.Tick(c.replica.FirstFrame())))
	p := newClient(c.own, c.config, c.terms)
	p.playback = &playback{from: from, to: max(float64(c.cadence.Tick(c.replica.NewestFrame())), c.RenderTime(), from)}
	p.replica = c.replica.CopySince(c.cadence.Frame(int64(from)))
	p.interpolator.PlayRecorded(p.replica)
	return p, nil
}

func (c *Client) play(now time.Time) error {
	p := c.playback
	if p.started.IsZero() {
		p.started = now
	} else if c.RenderTime() >= p.to {
		c.clearEvents()
		return io.EOF
	}
	return c.DrawAt(min(max(p.from+c.cadence.Ticks(now.Sub(p.started)), p.from, c.RenderTime()), p.to))
}
