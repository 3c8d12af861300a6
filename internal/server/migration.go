package server

import (
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/input"
	"github.com/afterimage/afterimage/internal/server/snapshot"
)

const maxReadyBytes = binary.MaxVarintLen64

var (
	errMoved        = errors.New("the player has moved to another server")
	errNoConnection = errors.New("the player has no connection to this server")
)

// migration is a peer's part in a world of several servers.
type migration struct {
	// migrated is set for one that joined elsewhere. It awaitsConn until it has had a connection here.
	migrated, awaitsConn bool
	sessionSeen          bool
	readyFor             int64
	// movedAfter is the Order of the last message before the player moved, and movedIn the frame before.
	moved      bool
	movedAfter uint64
	movedIn    int64

	// A player that has come is catchingUp from its cursor until its first frame. caughtUpTo is the Order of the last
	// message before that frame, and until then of the last before it came.
	catchingUp bool
	cursor     Cursor
	caughtUpTo uint64
}

// A PlayerState is what a game has set for a peer. It is stored by the names of its fields.
type PlayerState struct {
	ID uint64
	// Crossings counts its handovers.
	Crossings uint32
	// Unknown is what Data held that the server which wrote it has no field for.
	Data    []byte
	Unknown persist.Unknown
	Cursor  Cursor
	Owned   []uint64

	Following []uint64
	Fixed     []geom.Vec3
	Aimed     bool
	// Points are where it last saw from, which holds once all that it followed is gone.
	Points    []geom.Vec3
	Radius    float32
	Zones     []string
	Overrides map[uint64]bool
	// Groups has the player's group in each rule, and RuleTypes the entity type of that rule.
	Groups    [][]byte
	RuleTypes []string

	Relevance map[uint64]float32
	Tolerance snapshot.Tolerance
	Budget    int

	Inputs input.Backlog

	Spectated     Spectated
	SpectatedFrom []geom.Vec3
	// Predicted are the entities of others that its client predicts.
	Predicted []uint64
}

// Admit adds a player who has joined elsewhere, and has no connection here yet.
func (r Region) Admit(player *PlayerState, data any, now time.Time) *Peer {
	p := r.newPeer(arrival{conn: link.NoConn{}, data: data}, player.ID)
	p.migrated, p.awaitsConn, p.joinedTick = true, true, r.step.Tick+1
	p.lost, p.lostAt = errNoConnection, now
	p.catchingUp, p.cursor, p.caughtUpTo = true, player.Cursor, r.messagesSent
	p.restore(player)
	p.queue.TakeOver(&player.Inputs, r.step.Tick+1)
	r.peers = append(r.peers, p)
	r.pipeline.add([]*Peer{p})
	return p
}

// State returns what the next server needs to know of the peer.
func (p *Peer) State() (*PlayerState, error) {
	s := p.sender
	player := &PlayerState{
		ID: s.ID, Owned: p.Owned(), Following: append([]uint64(nil), p.following...), Fixed: p.fixed, Aimed: p.viewpointsSet,
		Radius: s.Radius, Zones: s.Zones(), Overrides: s.Overrides(), Relevance: s.Relevance(), Tolerance: s.Tolerance,
		Budget: s.Budget.Limit, Points: slices.Clone(p.ownPoints()), Inputs: p.queue.Backlog(p.server.step.Tick),
		Spectated: p.spectated(), Predicted: s.Predicted(),
	}
	if p.spectates() {
		player.SpectatedFrom = slices.Clone(s.Points)
	}
	var errs []error
	for _, r := range p.server.rules {
		group, err := r.marshalGroup(p)
		player.Groups, errs = append(player.Groups, group), append(errs, err)
		player.RuleTypes = append(player.RuleTypes, r.typeName())
	}
	return player, errors.Join(errs...)
}

// restore undoes State, but for the inputs.
func (p *Peer) restore(player *PlayerState) {
	s, w := p.sender, p.server.world
	p.following, p.fixed, p.viewpointsSet = slices.Clone(player.Following), player.Fixed, player.Aimed
	s.Points, s.Radius, s.Tolerance, s.Budget.Limit = player.Points, player.Radius, player.Tolerance, player.Budget
	p.setZones(player.Zones)
	p.resumeSpectating(player.Spectated, player.SpectatedFrom)
	for _, id := range player.Predicted {
		if e := w.Find(id); e != nil {
			s.SetPredicted(e, true)
		}
	}
	for _, id := range player.Owned {
		s.Own(w, id)
	}
	for id, shown := range player.Overrides {
		s.Override(id, shown)
	}
	for id, factor := range player.Relevance {
		s.SetRelevance(w, id, factor)
	}
	p.restoreGroups(player.Groups, player.RuleTypes)
}

// Connect takes a connection, if the player was migrated and has no session here that its client could resume.
func (p *Peer) Connect(conn link.Conn) bool {
	if !p.migrated || p.session != "" || p.err != nil || p.moved {
		return false
	}
	if !p.awaitsConn {
		// The client has given up the session that began here, before it could be resumed.
		player, _ := p.State() // a group that could not be written would not have come
		p.sender, p.reader, p.received = p.server.newSender(p.sender.ID), uplink.Reader{}, message.ReceiveQueue{}
		p.restore(player)
	}
	_ = p.conn.Close()
	p.conn, p.lost, p.awaitsConn, p.sessionSeen, p.readyFor = conn, nil, false, false, 0
	return true
}

// TakeNewSession is true once after a session begins.
func (p *Peer) TakeNewSession() bool {
	seen := p.sessionSeen
	p.sessionSeen = true
	return !seen
}

// ReadyFor returns the last crossing that the client is ready for, once the game has had all its messages.
func (p *Peer) ReadyFor() int64 {
	if p.err != nil || p.received.HoldsFrom(wire.FirstChannel) {
		return 0
	}
	return p.readyFor
}

// readReady takes a message of the region's stream.
func (p *Peer) readReady(data []byte) error {
	s := wire.Scanner{Rest: data}
	p.readyFor = s.Frame()
	return s.Err()
}

// Depart takes the player out of the game. Its client is still sent the world, until it leaves or EndDeparted.
func (p *Peer) Depart() {
	s := p.server
	for _, g := range p.grants() {
		g.handedOver = true
	}
	p.moved, s.departed = true, append(s.departed, p)
	p.movedAfter, p.movedIn = s.messagesSent, s.source.Frame
	p.sender.EndFields(s.world)
	s.peers = slices.DeleteFunc(s.peers, func(other *Peer) bool { return other == p })
	delete(s.peersByID, p.sender.ID)
	s.members.remove(p)
}

// HasAll reports whether a departed player's client has all that was this server's to send.
func (p *Peer) HasAll() bool {
	return p.server.source.Frame > p.movedIn && p.sender.MessagesDelivered() && p.sender.FieldsDelivered()
}

func (s *Server) peerEvenIfDeparted(id uint64) *Peer {
	if p := s.peersByID[id]; p != nil {
		return p
	}
	for _, p := range slices.Backward(s.departed) {
		if p.id == id {
			return p
		}
	}
	return nil
}

// EndDeparted ends a departed player's session.
func (p *Peer) EndDeparted() { p.end(errMoved, "") }

// Ended reports whether the session has ended in any way.
func (p *Peer) Ended() bool { return p.err != nil }

// receiveFromDeparted keeps up the sessions of players who have moved on, and forgets those that have ended.
func (s *Server) receiveFromDeparted(now time.Time) {
	before := len(s.departed)
	s.departed = slices.DeleteFunc(s.departed, func(p *Peer) bool {
		p.readPackets(now)
		if p.err != nil {
			p.leaveRules()
		}
		return p.err != nil
	})
	if len(s.departed) < before {
		s.pipeline.dropEnded()
	}
}
