package afterimage

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/feed"
	"github.com/afterimage/afterimage/internal/link"
	"github.com/afterimage/afterimage/internal/wire"
)

const (
	// maxPacketsPerTick bounds the work that one client can cause.
	maxPacketsPerTick = 64
	// A goodbye is never acknowledged, so it is sent several times.
	goodbyeCopies      = 5
	hysteresisPatience = 2 * time.Second
)

// A DisconnectError is the reason that one end gave for ending a connection on purpose.
type DisconnectError struct{ Reason string }

func (e *DisconnectError) Error() string { return "disconnected: " + e.Reason }

// asDisconnect turns the peer's goodbye into the error that games see.
func asDisconnect(err error) error {
	if goodbye, ok := errors.AsType[wire.Goodbye](err); ok {
		return &DisconnectError{string(goodbye)}
	}
	return err
}

func hangUp(conn Conn, goodbye []byte) {
	for range goodbyeCopies {
		conn.Send(goodbye)
	}
	_ = conn.Close() // nothing could be done about a failure
}

// A Peer is a client, as the server sees it.
type Peer struct {
	server     *Server
	conn       Conn
	data       any
	feed       *feed.Feed
	joinedTick int64
	err        error

	following []Entity
	fixed     []geom.Vec3
	// aimed is set once the game has chosen viewpoints itself.
	aimed bool
	place uint64 // see framer.nearby
	ack   link.Ack
}

func (s *Server) newPeer(a arrival) *Peer {
	s.lastPeerID++
	p := &Peer{server: s, conn: a.conn, data: a.data, feed: feed.New(), joinedTick: s.step.Tick}
	p.feed.ID, p.feed.Hysteresis = s.lastPeerID, s.config.Hysteresis
	p.feed.Patience = s.source.Cadence.Frames(hysteresisPatience)
	p.SetViewRadius(s.config.ViewRadius)
	p.SetTolerance(s.config.Tolerance)
	p.SetBudget(s.config.Budget)
	for _, r := range s.rules {
		r.admit(p)
	}
	return p
}

// Data returns what the game attached to the peer when it authenticated.
func (p *Peer) Data() any { return p.data }

// Err returns why the peer left, or nil. It is a [*DisconnectError] if either end meant to disconnect.
func (p *Peer) Err() error { return p.err }

// Kick disconnects the peer and tells it why, in up to 255 bytes. It leaves in the next tick.
func (p *Peer) Kick(reason string) { p.end(&DisconnectError{reason}, reason) }

func (p *Peer) end(err error, told string) {
	if p.err != nil {
		return
	}
	if p.err = err; told == "" && !errors.As(err, new(*DisconnectError)) {
		_ = p.conn.Close() // it has failed already
		return
	}
	hangUp(p.conn, wire.AppendGoodbye(nil, told))
}

// Owned yields the entities that the peer owns.
func (p *Peer) Owned() iter.Seq[Entity] {
	return func(yield func(Entity) bool) {
		for _, id := range slices.Clone(p.feed.Owned(p.server.world)) {
			if !yield(Entity(id)) {
				return
			}
		}
	}
}

// PeerStats describes a peer's connection.
type PeerStats struct {
	RoundTrip time.Duration
	// Loss is the recent share of packets lost on the way to the client.
	Loss float64
	// Budget is the bytes a second now in force: the set budget, or less if the link is congested.
	Budget    int
	BytesSent int64
	InView    int
}

// Stats returns the peer's figures.
func (p *Peer) Stats() PeerStats {
	path := p.feed.Path()
	return PeerStats{path.RoundTrip, path.Loss, p.feed.Budget.Rate(), p.feed.BytesSent, p.feed.InView()}
}

func (p *Peer) receive() {
	for range maxPacketsPerTick {
		if p.err != nil {
			return
		}
		packet, arrived, err := p.conn.Receive()
		if packet == nil {
			if err != nil {
				p.end(err, "")
			}
			return
		}
		if _, err := wire.ParseReport(packet, &p.ack); err != nil {
			p.end(asDisconnect(err), cmp.Or(err.Error(), "goodbye"))
			return
		}
		p.feed.Acknowledge(&p.ack, arrived)
	}
}

func (p *Peer) send(w *feed.Worker) {
	if p.err == nil {
		p.aim()
		p.feed.Send(w, p.conn)
	}
}

func (p *Peer) cleanUp() {
	for e := range p.Owned() {
		p.server.Destroy(e)
	}
	for _, r := range p.server.rules {
		r.dismiss(p)
	}
}
