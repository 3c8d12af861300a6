package afterimage

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/afterimage/afterimage/internal/clock"
	"github.com/afterimage/afterimage/internal/link"
	"github.com/afterimage/afterimage/internal/playback"
	"github.com/afterimage/afterimage/internal/replica"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/wire"
)

// maxPacketsPerUpdate bounds the work that a server can cause in one frame.
const maxPacketsPerUpdate = 2 * link.Window

// ClientConfig tunes a client. The zero value works.
type ClientConfig struct {
	// Delay, if set, fixes how far behind the server's present the world is drawn. By default it adapts: half the
	// round trip, one send interval, and more under jitter and loss.
	Delay time.Duration
	// Present draws the world at the server's present, by extrapolating, in place of any delay.
	Present bool
}

// A Client receives a server's world and draws it into its Views.
type Client struct {
	schema *Schema
	config ClientConfig
	hello  []byte
	casts  []*playback.Cast

	conn    Conn
	err     error
	cadence clock.Cadence
	replica *replica.Replica
	stage   *playback.Stage
	sync    *clock.Sync
	render  clock.Slew
	present float64

	ack      link.Ack
	packet   []byte
	received int64
}

// NewClient returns a client that is not connected yet. Most games call connect.Dial instead.
func NewClient(s *Schema, config ClientConfig) (*Client, error) {
	if err := s.compile(); err != nil {
		return nil, err
	}
	if config.Delay < 0 || config.Delay > 0 && config.Present {
		return nil, errors.New("afterimage: client config: give a positive Delay, or Present, or neither")
	}
	hello, err := wire.Greeting{Schema: &s.described}.Marshal()
	if err != nil {
		return nil, fmt.Errorf("afterimage: %w", err)
	}
	c := &Client{schema: s, config: config, hello: hello}
	for _, t := range s.entities {
		cast := &playback.Cast{Binding: t.binding}
		cast.Values = t.newView(c, cast)
		c.casts = append(c.casts, cast)
	}
	c.use(s.described.TickRate)
	return c, nil
}

func (c *Client) use(sendRate int) {
	c.cadence = clock.Cadence{TickRate: c.schema.described.TickRate, SendRate: sendRate}
	c.replica = replica.New(c.schema.described.Entities, c.cadence)
	c.stage = playback.NewStage(c.replica, c.cadence, c.casts)
	c.sync, c.render = clock.NewSync(c.cadence), clock.Slew{Cadence: c.cadence}
}

// Hello returns what to pass to [Server.Greet].
func (c *Client) Hello() []byte { return c.hello }

// Start puts the client on a connection, given the welcome that [Server.Greet] returned.
func (c *Client) Start(conn Conn, welcome []byte) error {
	if c.conn != nil {
		return errors.New("afterimage: the client has been started already")
	}
	g, err := wire.ParseGreeting(welcome, "server")
	if err != nil {
		return err
	}
	if g.Schema == nil {
		return errors.New("the server's welcome holds no schema")
	}
	if difference := schema.Difference(g.Schema, &c.schema.described); difference != "" {
		return errors.New("the client's schema differs from the server's: " + difference)
	}
	if g.SendRate < 1 || g.SendRate > g.Schema.TickRate {
		return fmt.Errorf("the server's send rate, %d, does not fit its tick rate", g.SendRate)
	}
	c.conn = conn
	c.use(g.SendRate)
	return nil
}

// Update reads what has arrived and moves every View to the render time for now. Call it once a frame.
// An error means that the connection has ended; it is a [*DisconnectError] if the server gave a reason.
func (c *Client) Update(now time.Time) error {
	c.stage.Rest()
	if c.conn == nil {
		return errors.New("afterimage: the client has not been started")
	}
	if c.err != nil {
		return c.err
	}
	err := c.receive(now)
	if err == nil && c.sync.Ready() {
		err = c.stage.Draw(c.advance(now))
	}
	if err != nil {
		c.end(asDisconnect(err), err.Error())
	}
	return c.err
}

func (c *Client) receive(now time.Time) error {
	heard := false
	for range maxPacketsPerUpdate {
		packet, arrived, err := c.conn.Receive()
		if packet == nil {
			if err != nil {
				return err
			}
			break
		}
		c.received += int64(len(packet))
		header, ok, err := c.replica.Receive(packet, arrived)
		if err != nil {
			return err
		}
		if heard = true; ok && header.Fresh {
			c.sync.Observe(header.Frame, arrived)
		}
	}
	if heard {
		c.replica.Ack(&c.ack, now)
		c.packet = wire.AppendReport(c.packet[:0], &c.ack)
		c.conn.Send(c.packet)
	}
	return nil
}

func (c *Client) advance(now time.Time) float64 {
	c.present = c.sync.Present(now, c.RoundTrip())
	target := c.sync.Covered(now, c.replica.Loss())
	if c.config.Present || c.config.Delay > 0 {
		target = c.present - c.cadence.Ticks(c.config.Delay)
	}
	return max(c.render.Advance(now, target), 0)
}

// Close tells the server that the client is leaving, and disconnects.
func (c *Client) Close() error {
	const reason = "the client left"
	if c.conn != nil {
		c.end(&DisconnectError{reason}, reason)
	}
	return nil
}

func (c *Client) end(err error, told string) {
	if c.err == nil {
		c.err = err
		hangUp(c.conn, wire.AppendLeave(nil, told))
	}
}

// RenderTime returns the server time that the Views show, in ticks. It never runs backwards.
func (c *Client) RenderTime() float64 { return c.stage.Time }

// RoundTrip returns the time that a packet takes to the server and back, or 0 until that is known.
func (c *Client) RoundTrip() time.Duration {
	return time.Duration(c.replica.Status.RoundTripMillis) * time.Millisecond
}

// Loaded reports whether everything that the client could see when it joined is on screen.
func (c *Client) Loaded() bool {
	frame := c.replica.LoadedFrame
	return frame != 0 && math.Floor(c.stage.Time) >= float64(c.cadence.Tick(frame))
}

// ClientStats describes a client's connection.
type ClientStats struct {
	// Delay is how far behind the server's present the world is drawn.
	Delay time.Duration
	// Loss is the recent share of packets lost on the way from the server.
	Loss          float64
	BytesReceived int64
}

// Stats returns the client's figures.
func (c *Client) Stats() ClientStats {
	return ClientStats{c.cadence.Duration(c.present - c.stage.Time), c.replica.Loss(), c.received}
}
