package lockstep

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/lockstep/rollback"
	"github.com/afterimage/afterimage/internal/lockstep/tickinput"
	"github.com/afterimage/afterimage/internal/transport/pipe"
)

// maxTicks bounds each of a client's settings that counts ticks.
const maxTicks = 128

// ClientConfig tunes a client. The zero value is strict lockstep, with as little delay as the network allows.
// Clients in one match may differ: all give a tick's input at the same moment, whatever they show.
type ClientConfig[I any] struct {
	// Input gives the player's input for a tick. It is called in order and never twice for a tick, but skips those
	// that a long pause has lost. The default gives the zero input.
	Input func(tick int64) I
	// InputDelay is the least number of ticks from giving an input to showing its tick. The delay grows by itself
	// when this and MaxPrediction together do not cover the network's.
	InputDelay int
	// MaxPrediction is how many ticks the game may run ahead of the decided inputs, on the guess that the others hold
	// theirs. With 0 it never rolls back. A spectator never predicts.
	MaxPrediction int
	// SelfTest, if set, rolls back this many ticks after every step, and fails Update if a checksum then changes.
	SelfTest int
}

// A Client runs a game in step with a match. It serves one connection: to rejoin, make another for the same Game.
type Client struct {
	connection
	*compiled
	up, down                  tickinput.Format
	sample                    func(tick int64) []byte
	inputDelay, maxPrediction int64

	seat int
	// A client is seated by the relay, has begun once it has a state, and is live once it has caught up.
	seated, fromStart, begun, live bool

	// relay follows the relay's clock, so that every player gives a tick's input at the same moment, however far.
	// decisions follows the arrival of decided ticks, so that they play out evenly.
	relay, decisions remoteClock
	updatedAt        time.Time

	relayClock     int64 // the newest reading of it that has arrived
	present        int64 // the estimate of it now
	decided        tickinput.Log[tickinput.Frame]
	inputs         tickinput.Log[tickinput.Frame] // the player's own
	inputsAcked    int64
	inputsSentAt   time.Time
	timeline       rollback.Timeline
	checksum       uint32 // of the confirmed tick
	batch          []byte // the next message of checksums
	snapshotWanted bool
	snapshotErr    error // why the last was rejected
	desyncs        []*Desync
}

// NewClient returns a client that is not connected yet. A client that joins before the match starts takes the game
// as it is for tick 0; a later one loads a snapshot into it.
func NewClient[I any](s *Schema[I], game Game[I], config ClientConfig[I]) (*Client, error) {
	if s.err != nil {
		return nil, s.err
	}
	if game == nil {
		return nil, errors.New("lockstep: the game is nil")
	}
	counts := []int{config.InputDelay, config.MaxPrediction, config.SelfTest}
	if slices.Min(counts) < 0 || slices.Max(counts) > maxTicks {
		return nil, fmt.Errorf("lockstep: client config: InputDelay, MaxPrediction and SelfTest go from 0 to %d", maxTicks)
	}
	var simulation rollback.Game = &unpacker[I]{Game: game, binding: s.binding}
	if config.SelfTest > 0 {
		simulation = &rollback.SelfTest{Game: simulation, Depth: config.SelfTest}
	}
	c := &Client{
		compiled: &s.compiled, up: s.format(), down: s.format(), sample: s.sampler(config.Input), seat: Spectator,
		relay: newRemoteClock(s.cadence), decisions: newRemoteClock(s.cadence),
		inputDelay: int64(config.InputDelay), maxPrediction: int64(config.MaxPrediction),
	}
	c.timeline = rollback.Timeline{Game: simulation, Guess: c.guess, Confirm: c.confirm}
	return c, nil
}

// sampler returns a function that gives a tick's packed input, valid until the next call.
func (s *Schema[I]) sampler(input func(tick int64) I) func(tick int64) []byte {
	var value I
	var packed []byte
	return func(tick int64) []byte {
		if input != nil {
			value = input(tick)
		}
		packed, _ = s.binding.Marshal(packed[:0], nil, unsafe.Pointer(&value), nil)
		return packed
	}
}

// Hello returns what to pass to connect.Dialer.Open, or to [Relay.Greet].
func (c *Client) Hello() []byte { return slices.Clone(c.handshake) }

// Start puts the client on a connection, given the relay's welcome. If it fails, it closes the connection.
func (c *Client) Start(conn afterimage.Conn, welcome []byte) error {
	err := c.checkHandshake(welcome, "server")
	if c.conn != nil {
		err = errors.New("lockstep: the client has been started already")
	}
	if err != nil {
		return errors.Join(err, conn.Close())
	}
	c.connection = newConnection(conn, c.cadence.TickRate)
	return nil
}

// StartLocal joins a relay in this process, which may tick on any goroutine. data is attached to the peer.
func (c *Client) StartLocal(relay *Relay, data any) error {
	welcome, err := relay.Greet(c.Hello())
	if err != nil {
		return err
	}
	near, far := pipe.New()
	if err := c.Start(untimed{near}, welcome); err != nil {
		return err
	}
	relay.Accept(untimed{far}, data)
	return nil
}

// untimed hides a pipe's wall-clock stamps, so that a packet counts as arriving when it is read.
type untimed struct{ *pipe.End }

func (u untimed) Receive() ([]byte, time.Time, error) {
	payload, _, err := u.End.Receive()
	return payload, time.Time{}, err
}

// Update reads what has arrived, takes the inputs that are due, and runs the game up to now. Call it once a frame.
// An error means that the connection has ended; it is a [*afterimage.DisconnectError] if the relay gave a reason.
func (c *Client) Update(now time.Time) error {
	if c.conn == nil {
		return errors.New("lockstep: the client has not been started")
	}
	c.desyncs = nil
	c.receive(now, maxPacketsPerUpdate, c)
	if c.err == nil {
		c.update(now)
	}
	return c.err
}

// Close tells the relay that the client is leaving, and disconnects.
func (c *Client) Close() error {
	if c.conn != nil {
		c.disconnect("the client left")
	}
	return nil
}

// Seat returns the client's seat. It is Spectator for one that watches, and until the relay has answered.
func (c *Client) Seat() int { return c.seat }

// Live reports whether the match has started and the client has caught up with it.
func (c *Client) Live() bool { return c.live }

// Tick returns the tick that the game shows. It never runs backwards.
func (c *Client) Tick() int64 { return c.timeline.Tick() }

// Confirmed returns the newest tick that the game has run and that no rollback can change.
func (c *Client) Confirmed() int64 { return c.timeline.Confirmed }

// Desyncs yields those that the relay reported in the latest Update.
func (c *Client) Desyncs() iter.Seq[*Desync] { return slices.Values(c.desyncs) }

// ClientStats describes how a client is doing.
type ClientStats struct {
	RoundTrip time.Duration
	// InputDelay is the ticks from an input given now to the tick on screen.
	InputDelay int
	// Rollbacks counts the wrong guesses, and Replayed the ticks that ran again because of them.
	Rollbacks, Replayed int64
}

// Stats returns the client's figures.
func (c *Client) Stats() ClientStats {
	stats := ClientStats{Rollbacks: c.timeline.Rollbacks, Replayed: c.timeline.Replayed}
	if c.live {
		stats.RoundTrip = c.reliable.Packets.Path.RoundTrip
		stats.InputDelay = int(c.present - c.Tick())
	}
	return stats
}
