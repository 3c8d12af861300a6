package afterimage

import (
	"log/slog"
	"time"

	"github.com/afterimage/afterimage/internal/client"
)

// ClientConfig tunes a client. The zero value works.
type ClientConfig struct {
	// Delay, if set, fixes how far behind the server's present the world is drawn. By default it adapts: half the
	// round trip, one send interval, and more under jitter and loss.
	Delay time.Duration
	// Present draws the world at the server's present, by extrapolating, in place of any delay.
	Present bool
	// MaxExtrapolation is how long the picture runs on once the link has gone silent, easing to a stop. It defaults to
	// 250 ms. After a stall of the server, the picture takes about as long again to be right.
	MaxExtrapolation time.Duration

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
	// PlaybackWindow is how much of the past the client keeps for [Client.Playback], up to 894 ticks. It defaults to none.
	PlaybackWindow time.Duration
	// ExactSchema refuses a server whose schema differs at all.
	ExactSchema bool
	// Logger hears of each [Misprediction], at the debug level. It defaults to slog.Default.
	Logger *slog.Logger
}

// A Client receives a server's world and draws it into its Views.
type Client client.Client

func (c *Client) core() *client.Client { return (*client.Client)(c) }

// NewClient returns a client that is not connected yet. Most games call connect.Dial instead.
func NewClient(s *Schema, config ClientConfig) (*Client, error) {
	made, err := client.New(s.core(), client.Config(config))
	return (*Client)(made), err
}

// Hello returns what to pass to [Server.Greet]. Once the client has started, that asks to resume its session.
func (c *Client) Hello() []byte { return c.core().Hello() }

// Start puts the client on a connection, given the welcome that [Server.Greet] returned.
func (c *Client) Start(conn Conn, welcome []byte) error { return c.core().Start(conn, welcome) }

// Update reads what has arrived, sends what is due, and moves every View to the render time for now. Call it once a
// frame. An error means that the connection has ended; it is a [*DisconnectError] if the server gave a reason.
func (c *Client) Update(now time.Time) error { return publicError(c.core().Update(now)) }

// Close tells the server that the client is leaving, and disconnects.
func (c *Client) Close() error {
	c.core().Close()
	return nil
}

// RenderTime returns the server time that the Views show, in ticks. It never runs backwards.
func (c *Client) RenderTime() float64 { return c.core().RenderTime() }

// Playback returns a second client that shows again the last few seconds that this one has received, as for a
// kill-cam. It needs a [ClientConfig.PlaybackWindow]. Each entity is the same Entity in both, with a value of its own.
//
// It plays from its first Update at the pace of the times given, and after its end Update returns [io.EOF]. It has no
// messages and predicts nothing. Use it on the same goroutine as this client.
func (c *Client) Playback(last time.Duration) (*Client, error) {
	made, err := c.core().Playback(last)
	return (*Client)(made), err
}

// Loaded reports whether everything that the client could see when it joined, or when the round began, is on
// screen.
func (c *Client) Loaded() bool { return c.core().Loaded() }

// Paused reports whether the server is paused.
func (c *Client) Paused() bool { return c.core().Paused() }

// Interrupted reports whether the last Update carried on after the failure of a server, in a world of several. The
// world may have gone back to a checkpoint, and reliable messages and presses, to and from this client, may be lost.
func (c *Client) Interrupted() bool { return c.core().Interrupted() }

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
	// Misprediction is the cause of the last correction.
	Misprediction Misprediction
	// MessagesDropped counts the unreliable messages for which the link had no room.
	MessagesDropped int64
	// UpdatesDeferred counts the ticks in which a delegated entity had to wait its turn, as too many had changed.
	UpdatesDeferred int64
}

// Stats returns the client's figures.
func (c *Client) Stats() ClientStats {
	s := c.core().Stats()
	return ClientStats{
		s.RoundTrip, s.Delay, s.Loss, s.BytesReceived, s.Corrections, s.CorrectedDistance, Misprediction(s.Misprediction),
		s.MessagesDropped, s.UpdatesDeferred,
	}
}
