package afterimage

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/predict"
	"github.com/afterimage/afterimage/internal/client/redial"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server/input"
)

var errNotStarted = errors.New("afterimage: the client has not been started")

// ClientConfig tunes a client. The zero value works.
type ClientConfig struct {
	// Delay, if set, fixes how far behind the server's present the world is drawn. By default it adapts: half the
	// round trip, one send interval, and more under jitter and loss.
	Delay time.Duration
	// Present draws the world at the server's present, by extrapolating, in place of any delay.
	Present bool

	// InputRate, if set, batches inputs into this many packets a second. It defaults to one a tick.
	InputRate int
	// MaxReplay bounds the ticks that prediction runs again after a correction. It defaults to 128.
	MaxReplay int
	// SnapDistance is the correction from which a predicted entity jumps, and does not glide. It defaults to 3.
	SnapDistance float32
	// MaxQueuedBytes bounds the messages that wait to be sent. It defaults to 16 MiB.
	MaxQueuedBytes int
	// MaxStateBytes bounds the memory that a server's entities and their recent states may take. It defaults to 1 GiB.
	MaxStateBytes int64
}

func (c *ClientConfig) complete() error {
	c.MaxReplay, c.SnapDistance = cmp.Or(c.MaxReplay, 128), cmp.Or(c.SnapDistance, 3)
	c.MaxQueuedBytes = cmp.Or(c.MaxQueuedBytes, defaultQueuedBytes)
	c.MaxStateBytes = cmp.Or(c.MaxStateBytes, replica.DefaultMaxBytes)
	switch {
	case c.Delay < 0 || c.Delay > 0 && c.Present:
		return errors.New("give a positive Delay, or Present, or neither")
	case c.InputRate < 0 || c.MaxReplay < 0 || c.MaxQueuedBytes < 0 || c.MaxStateBytes < 0 || !isAmount(c.SnapDistance):
		return errors.New("the InputRate, MaxReplay, SnapDistance, MaxQueuedBytes or MaxStateBytes is negative")
	}
	return nil
}

// A Client receives a server's world and draws it into its Views.
type Client struct {
	schema *Schema
	config ClientConfig
	casts  []*interpolate.TypeView

	*leg
	travel  *travel // nil unless the world has several servers
	err     error
	cadence clock.Cadence
	stage   *interpolate.Interpolator
	render  clock.Slew
	present float64

	lastUpdate time.Time
	frameTime  time.Duration

	maxDatagram int
	received    int64

	// ahead is the input clock. Inputs are fixed up to inputTick, and sent up to sentTick.
	ahead               clock.Slew
	inputTick, sentTick int64
	inputs              *input.Recorder
	outboxes            []anyOutbox
	predictor           *predict.Predictor
	systems             []func(*Step)
	physics             []Physics
	step                Step

	controls    []*control
	controlOf   map[*interpolate.RenderedEntity]*control
	controlTick int64

	trays    []anyTray
	calls    []*call
	lastCall uint32
	inflated int // bytes of mail, in this update
}

// NewClient returns a client that is not connected yet. Most games call connect.Dial instead.
func NewClient(s *Schema, config ClientConfig) (*Client, error) {
	if err := s.compile(); err != nil {
		return nil, err
	}
	if err := config.complete(); err != nil {
		return nil, fmt.Errorf("afterimage: client config: %w", err)
	}
	hello, err := wire.Handshake{Schema: &s.described}.Marshal()
	if err != nil {
		return nil, fmt.Errorf("afterimage: %w", err)
	}
	c := &Client{schema: s, config: config, trays: s.newTrays(), inputs: input.NewRecorder(len(s.inputs))}
	c.step.client = c
	for _, t := range s.entities {
		cast := &interpolate.TypeView{Binding: t.binding}
		cast.Values = t.newView(c, t, cast)
		c.casts = append(c.casts, cast)
	}
	for _, t := range s.inputs {
		c.outboxes = append(c.outboxes, t.newOutbox(c, t))
	}
	c.predictor = &predict.Predictor{
		Sets: make([]*predict.TypeSet, len(c.casts)), Simulation: game{c},
		MaxReplay: config.MaxReplay, SnapDistance: float64(config.SnapDistance),
	}
	c.use(s.described.TickRate)
	c.hello = hello
	return c, nil
}

func (c *Client) use(sendRate int) {
	c.cadence = clock.Cadence{TickRate: c.schema.described.TickRate, SendRate: sendRate}
	c.leg = c.newLeg()
	c.stage = interpolate.New(c.replica, c.cadence, c.casts)
	c.render = clock.Slew{Cadence: c.cadence}
	c.ahead = c.render
	c.predictor.Use(c.stage, c.cadence, c.replica.Types)
}

// Hello returns what to pass to [Server.Greet]. Once the client has started, that asks to resume its session.
func (c *Client) Hello() []byte { return c.hello }

// Start puts the client on a connection, given the welcome that [Server.Greet] returned.
func (c *Client) Start(conn Conn, welcome []byte) error {
	if c.conn != nil {
		return errors.New("afterimage: the client has been started already")
	}
	g, err := wire.ParseHandshake(welcome, "server")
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
	if g.MaxDatagram < minDatagram || g.MaxDatagram > maxDatagram {
		return fmt.Errorf("the server's datagram size, %d, is not from %d to %d",
			g.MaxDatagram, minDatagram, maxDatagram)
	}
	c.use(g.SendRate)
	g.Schema, c.maxDatagram = &c.schema.described, g.MaxDatagram
	if err := c.start(conn, &g); err != nil {
		return err
	}
	if resuming, ok := conn.(*redial.Conn); ok && g.Region && resuming.DialRoom != nil {
		c.travel = &travel{welcome: g, roamer: &redial.RoomDialer{Dial: resuming.DialRoom, Grace: resuming.Grace, Now: resuming.Now}}
		c.travel.resumeAnywhere(c.leg, resuming)
	}
	return nil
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
	if c.err != nil {
		return
	}
	goodbye := wire.AppendClientDisconnect(nil, told)
	if c.err = err; c.travel != nil {
		c.travel.end(goodbye)
	}
	hangUp(c.conn, goodbye)
}

// RenderTime returns the server time that the Views show, in ticks. It never runs backwards.
func (c *Client) RenderTime() float64 { return c.stage.Time }

func (c *Client) roundTrip() time.Duration {
	return time.Duration(c.replica.Status.RoundTripMillis) * time.Millisecond
}

// Loaded reports whether everything that the client could see when it joined, or when the round began, is on
// screen.
func (c *Client) Loaded() bool {
	frame := c.replica.LoadedFrame
	return frame != 0 && math.Floor(c.stage.Time) >= float64(c.cadence.Tick(frame))
}

// Paused reports whether the server is paused.
func (c *Client) Paused() bool { return c.replica.Status.Paused }

// ClientStats describes a client's connection.
type ClientStats struct {
	// RoundTrip is the time that a packet takes to the server and back, or 0 until that is known.
	RoundTrip time.Duration
	// Delay is how far behind the server's present the world is drawn.
	Delay time.Duration
	// Loss is the recent share of packets lost on the way from the server.
	Loss          float64
	BytesReceived int64
	// Corrections counts the predictions that were wrong in any field, and CorrectedDistance sums how far they moved the present.
	Corrections       int64
	CorrectedDistance float64
}

// Stats returns the client's figures.
func (c *Client) Stats() ClientStats {
	return ClientStats{
		RoundTrip: c.roundTrip(),
		Delay:     c.cadence.Duration(c.present - c.stage.Time), Loss: c.replica.Loss(), BytesReceived: c.received,
		Corrections: c.predictor.Stats.Corrections, CorrectedDistance: c.predictor.Stats.Distance,
	}
}
