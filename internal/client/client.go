// Package client is the player's end: it decodes the server's packets, draws the world a little behind the server, and
// predicts a little ahead of it. It opens no socket and reads no clock, and what it draws never goes back in time.
// It holds values only by pointer, so it serves Go types and types described at run time alike.
//
// The root package defines its Client, View and Outbox over the types here, which therefore export no fields, and
// documents each method. Start reading at Client.Update.
//
// A client cannot tell a stalled server from a dead link. The render clock may never go back, so it waits. Inputs must
// flow through an outage of the way down, so their clock runs on, and is set back if the server has stood still. View
// times only rise, so they tell the server which inputs are from before that. Delegated state rides the input clock
// too, and so needs no jitter buffer of its own on the server.
package client

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/afterimage/afterimage/internal/client/input"
	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/predict"
	"github.com/afterimage/afterimage/internal/client/redial"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

var errNotStarted = errors.New("afterimage: the client has not been started")

// A Client receives a server's world and draws it into its Views.
type Client struct {
	*terms
	declared
	config Config
	views  []*View

	*session
	migration     *migration // nil unless the world has several servers
	playback      *playback  // nil unless this is one
	err           error
	interpolator  *interpolate.Interpolator
	renderClock   clock.Slew
	renderStopped bool    // by a silent link
	present       float64 // the server's time, in ticks
	lastUpdate    time.Time
	frameTime     time.Duration // smoothed
	bytesIn       int64

	// Inputs are sampled up to inputTick, and sent up to sentTick.
	inputClock          clock.Slew
	inputTick, sentTick int64
	recorder            *input.Recorder
	outboxes            []*Outbox
	predictor           *predict.Predictor
	systems             []func(clock.Step)
	physics             []Physics
	stepTick            int64 // the last that prediction ran
	report              report
	// drawBehind is how many ticks late the prediction is drawn. redrawing is set within a Redraw.
	drawBehind float64
	redrawing  bool

	delegations   []*delegation
	delegationOf  map[*interpolate.RenderedEntity]*delegation
	delegatedTick int64
	// nextDelegation is the first that found no room, and so goes first in the next tick.
	nextDelegation  int
	updatesDeferred int64

	inboxes  []message.Inbox[struct{}]
	calls    []*call
	lastCall uint32
	inflated int // bytes of messages, in this update

	messagesDropped int64
}

// New returns a client that is not connected yet.
func New(r *registry.Registry, config Config) (*Client, error) {
	types, err := r.Compile()
	if err != nil {
		return nil, err
	}
	if err := config.complete(types.Described.TickRate); err != nil {
		return nil, fmt.Errorf("afterimage: client config: %w", err)
	}
	c := newClient(types, config, newTerms(types, wire.Handshake{Schema: &types.Described, SendRate: types.Described.TickRate}))
	if err := c.makeHello(&c.welcome, config.ExactSchema); err != nil {
		return nil, err
	}
	return c, nil
}

func newClient(own *registry.Types, config Config, agreed *terms) *Client {
	c := &Client{config: config}
	c.predictor = &predict.Predictor{Simulation: simulation{c}, MaxReplay: config.MaxReplay, SnapDistance: float64(config.SnapDistance)}
	c.declare(own)
	c.begin(agreed)
	return c
}

// begin starts afresh on some terms.
func (c *Client) begin(agreed *terms) {
	c.session = c.newSession(agreed)
	c.use(agreed)
	c.renderClock, c.inputClock = clock.Slew{Cadence: c.cadence}, clock.Slew{Cadence: c.cadence}
}

// newInterpolator draws the session's replica into the views.
func (c *Client) newInterpolator() {
	var views []*interpolate.TypeView
	for _, v := range c.views {
		views = append(views, v.drawn)
	}
	was := c.interpolator
	if c.interpolator = interpolate.New(c.replica, c.cadence, views); was != nil {
		c.interpolator.Time = was.Time
	}
	c.predictor.Use(c.interpolator, c.cadence, c.replica)
}

// Hello returns what the server is to Greet.
func (c *Client) Hello() []byte { return c.hello }

// Start puts the client on a connection, given the welcome.
func (c *Client) Start(conn link.Conn, welcome []byte) error {
	if c.conn != nil || c.playback != nil {
		return errors.New("afterimage: the client has been started already")
	}
	agreed, err := c.termsOf(welcome)
	if err != nil {
		return err
	}
	c.begin(agreed)
	if err := c.makeHello(&c.welcome, true); err != nil {
		return err
	}
	c.connect(conn, &c.welcome)
	if resuming, ok := conn.(*redial.Conn); ok && c.welcome.Region && resuming.DialRoom != nil {
		c.migration = &migration{dialer: &redial.RoomDialer{Dial: resuming.DialRoom, Grace: resuming.Grace, Now: resuming.Now}}
		c.migration.resumeAnywhere(c.session, resuming)
	}
	return nil
}

// WrapConn replaces the connection that the client is on now with what wrap makes of it. A resume brings a bare one.
func (c *Client) WrapConn(wrap func(link.Conn) link.Conn) {
	if resuming, ok := c.conn.(*redial.Conn); ok {
		resuming.Inner = wrap(resuming.Inner)
		return
	}
	c.conn = wrap(c.conn)
	c.uplink.Send = c.conn.Send
}

// CheckWelcome checks the figures that come with a welcome's schema.
func CheckWelcome(h *wire.Handshake) error {
	if h.SendRate < 1 || h.SendRate > h.Schema.TickRate {
		return fmt.Errorf("the server's send rate, %d, does not fit its tick rate", h.SendRate)
	}
	if h.MaxDatagram < wire.MinDatagram || h.MaxDatagram > wire.MaxDatagram {
		return fmt.Errorf("the server's datagram size, %d, is not from %d to %d",
			h.MaxDatagram, wire.MinDatagram, wire.MaxDatagram)
	}
	return nil
}

// Close disconnects with the usual reason.
func (c *Client) Close() { c.Disconnect("the client left") }

// Disconnect tells the server why the client leaves, and closes the connection.
func (c *Client) Disconnect(reason string) {
	if c.conn != nil {
		c.end(&wire.DisconnectError{Reason: reason}, reason)
	}
}

func (c *Client) end(err error, reason string) {
	if c.err != nil {
		return
	}
	disconnect := wire.AppendClientDisconnect(nil, reason)
	c.err = err
	if c.migration != nil {
		c.migration.end(disconnect)
	}
	link.CloseWith(c.conn, disconnect)
}

// RenderTime is in ticks.
func (c *Client) RenderTime() float64 { return c.interpolator.Time }

func (c *Client) roundTrip() time.Duration {
	return time.Duration(c.replica.Status.RoundTripMillis) * time.Millisecond
}

// Loaded reports whether the first full view of the round is on screen.
func (c *Client) Loaded() bool {
	frame := c.replica.LoadedFrame
	return frame != 0 && math.Floor(c.interpolator.Time) >= float64(c.cadence.Tick(frame))
}

// Paused reports whether the server is paused.
func (c *Client) Paused() bool { return c.replica.Status.Paused }

// Replica returns what has been decoded, for the project's own tools to read.
func (c *Client) Replica() *replica.Replica { return c.replica }

// Interpolator returns what is drawn, likewise.
func (c *Client) Interpolator() *interpolate.Interpolator { return c.interpolator }

// Stats has the fields of the public ClientStats.
type Stats struct {
	RoundTrip, Delay                 time.Duration
	Loss                             float64
	BytesReceived, Corrections       int64
	CorrectedDistance                float64
	Misprediction                    wire.Misprediction
	MessagesDropped, UpdatesDeferred int64
}

// Stats returns the client's figures.
func (c *Client) Stats() Stats {
	return Stats{
		RoundTrip: c.roundTrip(),
		Delay:     c.cadence.Duration((c.present - c.interpolator.Time) / c.sync.Speed()),
		Loss:      c.replica.Loss(), BytesReceived: c.bytesIn,
		Corrections: c.predictor.Stats.Corrections, CorrectedDistance: c.predictor.Stats.Distance,
		Misprediction: c.report.last, MessagesDropped: c.messagesDropped, UpdatesDeferred: c.updatesDeferred,
	}
}
