package server

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/input"
	"github.com/afterimage/afterimage/internal/server/rewind"
	"github.com/afterimage/afterimage/internal/server/snapshot"
)

const hysteresisTime = 2 * time.Second

// A Peer is a client, as the server sees it.
type Peer struct {
	server     *Server
	id         uint64 // its sender's, which any goroutine may read
	conn       link.Conn
	data       any
	sender     *snapshot.Sender
	joinedTick int64
	err        error

	following []uint64
	fixed     []geom.Vec3
	// viewpointsSet is set once the game has chosen viewpoints itself.
	viewpointsSet bool
	curveIndex    uint64 // see pipeline.nearby
	spectator     *spectator
	wasFull       bool // its view, which is logged once

	session string
	seat    link.Seat // or nil
	// lost is why the connection failed, while the peer has yet to resume.
	lost   error
	lostAt time.Time

	ack      link.Ack
	reader   uplink.Reader
	received message.ReceiveQueue
	queue    input.Queue
	inputs   []takenInput
	timing   input.Timing // of this tick's arrivals
	bunches  clock.Jitter
	// packetView is the newest view time in the packet being read.
	packetView float64
	// These two are as the client last reported them.
	corrections   int64
	misprediction wire.Misprediction
	edits         rewind.Edits
	// excepted is set while a message that leaves the peer out is being posted.
	excepted bool
	reads    link.ReadLimit
	// inflated is the bytes of compressed messages that later ticks have yet to make up for.
	inflated int
	// proposals lists the grants that have updates waiting.
	proposals []*grant
	// inputTick is the tick that this tick's input was meant for, and spawned counts, by type, what it has spawned.
	inputTick int64
	spawned   []int

	migration
}

func (s *Server) newPeerID() uint64 {
	if s.world.IsRegion() {
		return s.world.NewID()
	}
	s.lastPeerID++
	return s.lastPeerID
}

func (s *Server) newSender(id uint64) *snapshot.Sender {
	sender := snapshot.NewSender(&s.source, len(s.limits.StreamBytes), s.types.FirstSeq)
	sender.ID, sender.Hysteresis, sender.HysteresisFrames = id, s.config.Hysteresis, s.source.Cadence.Frames(hysteresisTime)
	return sender
}

func (s *Server) newPeer(a arrival, id uint64) *Peer {
	p := &Peer{server: s, id: id, conn: a.conn, data: a.data, sender: s.newSender(id), joinedTick: s.step.Tick}
	s.peersByID[id] = p
	p.queue.TakeOver(&input.Backlog{Run: uint8(s.types.FirstSeq)}, s.step.Tick)
	p.SetViewRadius(s.config.ViewRadius)
	p.SetTolerance(s.config.Tolerance)
	p.SetBudget(s.config.Budget)
	for _, r := range s.rules {
		r.add(p)
	}
	return p
}

// Sender returns what the server knows of the client's view, for the project's own tools to read.
func (p *Peer) Sender() *snapshot.Sender { return p.sender }

// Conn returns the peer's present connection.
func (p *Peer) Conn() link.Conn { return p.conn }

// Data returns what Accept was given.
func (p *Peer) Data() any { return p.data }

// Err returns why the peer left, or nil.
func (p *Peer) Err() error {
	if p.moved {
		return errMoved
	}
	return p.err
}

func (p *Peer) end(err error, told string) {
	if p.err != nil {
		return
	}
	p.endSession()
	p.err = err
	if told == "" && !errors.As(err, new(*wire.DisconnectError)) {
		_ = p.conn.Close() // it has failed already
		return
	}
	link.CloseWith(p.conn, wire.AppendServerDisconnect(nil, told))
}

// fail ends the connection over something that the client sent.
func (p *Peer) fail(err error) { p.end(err, cmp.Or(wire.ReasonOf(err), "goodbye")) }

// Owned returns a copy of the list of entities that the peer owns.
func (p *Peer) Owned() []uint64 { return slices.Clone(p.sender.Owned(p.server.world)) }

// PeerStats has the fields of the public type.
type PeerStats struct {
	RoundTrip time.Duration
	Loss      float64
	Budget    int
	BytesSent int64
	InView    int
	Away      bool

	Corrections   int64
	Misprediction wire.Misprediction
	ViewFull      bool

	MessagesDropped int64
}

// Stats returns the peer's figures.
func (p *Peer) Stats() PeerStats {
	path := p.sender.Path()
	return PeerStats{
		path.RoundTrip, path.Loss, p.sender.Budget.Rate(), p.sender.BytesSent, p.sender.InView(), p.lost != nil,
		p.corrections, p.misprediction, p.sender.Full, p.sender.MessagesDropped,
	}
}

func (p *Peer) isSentTo() bool { return p.err == nil && !p.awaitsConn }

func (p *Peer) send(w *snapshot.Worker) {
	if !p.isSentTo() {
		return
	}
	if p.reader.Ack(&p.ack, w.Now) {
		p.sender.AckMessages(&p.ack)
	}
	p.sender.Status.Paused = p.server.step.Paused
	p.sender.Status.SetSpeed(p.server.pace.Speed())
	p.updateViewpoints()
	if p.catchingUp {
		p.catchUp()
	}
	p.sender.Send(w, p.conn)
	if p.sender.Full && !p.wasFull {
		p.wasFull = true
		p.server.config.Logger.Warn("afterimage: a client's view is full, and leaves out what is farthest; set a ViewRadius",
			"peer", p.sender.ID, "limit", p.sender.MaxSlots)
	}
}

func (p *Peer) destroyOwned() {
	for _, e := range p.Owned() {
		p.server.Destroy(e)
	}
}

func (p *Peer) cleanUp() {
	p.destroyOwned()
	delete(p.server.peersByID, p.sender.ID)
	p.leaveRules()
	p.server.members.remove(p)
}

func (p *Peer) leaveRules() {
	for _, r := range p.server.rules {
		r.remove(p)
	}
}
