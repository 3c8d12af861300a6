package afterimage

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/input"
	"github.com/afterimage/afterimage/internal/server/snapshot"
)

const (
	// maxPacketsPerTick bounds the work that one client can cause.
	maxPacketsPerTick = 64
	// A client that reaches it in every tick for floodTime, and for floodTicks at least, is sent away.
	floodTime, floodTicks = 5 * time.Second, 100
	// A goodbye is never acknowledged, so it is sent several times.
	goodbyeCopies      = 5
	hysteresisPatience = 2 * time.Second
)

// A DisconnectError is the reason that one end gave for ending a connection on purpose.
type DisconnectError struct{ Reason string }

func (e *DisconnectError) Error() string { return "disconnected: " + e.Reason }

// asDisconnect turns the peer's goodbye into the error that games see.
func asDisconnect(err error) error {
	if goodbye, ok := errors.AsType[wire.Disconnect](err); ok {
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
	sender     *snapshot.Sender
	joinedTick int64
	err        error

	following []Entity
	fixed     []geom.Vec3
	// aimed is set once the game has chosen viewpoints itself.
	aimed bool
	place uint64 // see framer.nearby

	session string
	// lost is why the connection failed, while the peer has yet to resume.
	lost   error
	lostAt time.Time

	ack    link.Ack
	reader uplink.Reader
	mail   message.ReceiveQueue
	queue  input.Queue
	inputs []takenInput
	late   bool
	// excepted is set while a message that leaves the peer out is being posted.
	excepted bool
	// flooding counts the ticks on end in which the client has reached maxPacketsPerTick.
	flooding int
	// inflated is the bytes of compressed mail that later ticks have yet to make up for.
	inflated int
	// proposing lists the grants that have an update for this tick.
	proposing []*grant
	// inputTick is the tick that this tick's input was meant for, and spawned counts, by type, what it has spawned.
	inputTick int64
	spawned   []int

	journey
}

func (s *Server) newPeerID() uint64 {
	if s.world.IsRegion() {
		return s.world.NewID()
	}
	s.lastPeerID++
	return s.lastPeerID
}

func (s *Server) newSender(id uint64) *snapshot.Sender {
	f := snapshot.NewSender(&s.source, len(s.schema.described.Channels))
	f.ID, f.Hysteresis, f.HysteresisFrames = id, s.config.Hysteresis, s.source.Cadence.Frames(hysteresisPatience)
	if s.world.IsRegion() {
		f.AddRegionStream()
	}
	return f
}

func (s *Server) newPeer(a arrival, id uint64) *Peer {
	p := &Peer{server: s, conn: a.conn, data: a.data, sender: s.newSender(id), joinedTick: s.step.Tick}
	s.peersByID[id] = p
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
// A peer that has moved to another server of the same world has left this one too.
func (p *Peer) Err() error {
	if p.moved {
		return errMoved
	}
	return p.err
}

// Kick disconnects the peer and tells it why, in up to 255 bytes. It leaves in the next tick.
func (p *Peer) Kick(reason string) {
	if !p.moved {
		p.end(&DisconnectError{reason}, reason)
	}
}

func (p *Peer) end(err error, told string) {
	if p.err != nil {
		return
	}
	p.endSession()
	if p.err = err; told == "" && !errors.As(err, new(*DisconnectError)) {
		_ = p.conn.Close() // it has failed already
		return
	}
	hangUp(p.conn, wire.AppendServerDisconnect(nil, told))
}

// fail ends the connection over something that the client sent.
func (p *Peer) fail(err error) { p.end(asDisconnect(err), cmp.Or(err.Error(), "goodbye")) }

// Owned yields the entities that the peer owns.
func (p *Peer) Owned() iter.Seq[Entity] {
	return func(yield func(Entity) bool) {
		for _, id := range slices.Clone(p.sender.Owned(p.server.world)) {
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
	// Away is set while the connection is down and the client may yet resume.
	Away bool
}

// Stats returns the peer's figures.
func (p *Peer) Stats() PeerStats {
	path := p.sender.Path()
	return PeerStats{path.RoundTrip, path.Loss, p.sender.Budget.Rate(), p.sender.BytesSent, p.sender.InView(), p.lost != nil}
}

func (p *Peer) readPackets(now time.Time) {
	for n := 0; n < maxPacketsPerTick && p.err == nil; n++ {
		packet, arrived, err := p.conn.Receive()
		if packet == nil {
			if p.flooding = 0; err != nil {
				p.lose(err, now)
			}
			return
		}
		if err := p.read(packet, arrived); err != nil {
			p.fail(err)
		}
	}
	if p.flooding++; p.flooding >= floodTicks && p.server.source.Cadence.Duration(float64(p.flooding)) >= floodTime {
		reason := fmt.Sprintf("the client kept sending %d or more packets a tick", maxPacketsPerTick)
		p.end(&DisconnectError{reason}, reason)
	}
}

func (p *Peer) receive(now time.Time) {
	p.readPackets(now)
	p.expire(now)
	if p.sender.QueuedFields() > p.server.config.MaxQueuedBytes {
		p.Kick("too many changes of reliable fields were waiting to be sent")
	}
	if p.sender.Overflowed {
		p.Kick(queueFull)
	}
	p.judgeProposals()
	if len(p.server.schema.inputs) > 0 {
		p.takeInputs()
	}
	p.openMail()
}

func (p *Peer) read(packet []byte, arrived time.Time) error {
	if len(packet) > maxDatagram {
		return fmt.Errorf("the client sent a datagram of %d bytes, over the limit of %d", len(packet), maxDatagram)
	}
	body, err := wire.ParseClientHeader(packet, &p.ack)
	if err != nil {
		return err
	}
	if p.sender.Acknowledge(&p.ack, arrived); len(body) == 0 {
		return nil
	}
	return p.reader.Read(body, arrived, &p.server.limits, listener{p})
}

func (p *Peer) send(w *snapshot.Worker) {
	if p.err != nil || p.unseated {
		return
	}
	if p.reader.Ack(&p.ack, w.Now) {
		p.sender.AckMessages(&p.ack)
	}
	p.sender.Status.Paused = p.server.step.Paused
	p.aim()
	p.sender.Send(w, p.conn)
}

func (p *Peer) cleanUp() {
	for e := range p.Owned() {
		p.server.Destroy(e)
	}
	delete(p.server.peersByID, p.sender.ID)
	p.leaveRules()
	p.server.members.remove(p)
}

func (p *Peer) leaveRules() {
	for _, r := range p.server.rules {
		r.dismiss(p)
	}
}
