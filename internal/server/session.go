package server

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
)

// A session outlives its connections. Sequence numbers, baselines and messages all belong to the session, so to both ends
// a new connection is no more than the end of an outage.

const sessionOver = "the session has ended; join again"

// An arrival is a connection that waits for the next tick.
type arrival struct {
	conn    link.Conn
	data    any
	session string // to resume, if set
}

// Greet answers a client's hello with a welcome, or refuses it. Any goroutine may call it, and Accept and Resume.
func (s *Server) Greet(hello []byte) (welcome []byte, err error) {
	g, err := wire.ParseHandshake(hello, "client")
	if err != nil {
		return nil, err
	}
	if g.Resume != nil && s.peerOf(string(g.Resume)) == nil {
		return nil, errors.New(sessionOver)
	}
	changes, err := s.checkSchema(&g)
	if err != nil {
		return nil, err
	}
	if len(changes) > 0 {
		listing := s.config.handshake(s.types, s.world.IsRegion())
		listing.Changes = changes
		if welcome, err := listing.Marshal(); err == nil { // otherwise the list does not fit, and is left out
			return welcome, nil
		}
	}
	return slices.Clone(s.welcome), nil
}

// checkSchema returns how a client's schema differs, unless that is a reason to refuse it.
func (s *Server) checkSchema(hello *wire.Handshake) (changes []schema.Change, err error) {
	config, version := &s.config, 0
	switch {
	case hello.Schema != nil:
		if changes, err = schema.Compare(&s.types.Described, hello.Schema); err != nil {
			return nil, err
		}
		version = hello.Schema.Version
	case hello.Tool || hello.Resume != nil:
		return nil, nil
	case config.ExactSchema || config.MinVersion > 0:
		return nil, errors.New("the server checks each client's schema, and this one has sent none")
	}
	if version < config.MinVersion {
		return nil, fmt.Errorf("the client has version %d, and the server needs at least %d; update it", version, config.MinVersion)
	}
	if err = schema.Refusal(changes, config.ExactSchema || hello.Exact); err == nil && config.CheckClient != nil && hello.Resume == nil {
		err = config.CheckClient(version, changes)
	}
	return changes, err
}

// Accept has a peer join in the next tick.
func (s *Server) Accept(conn link.Conn, data any) { s.arrive(arrival{conn: conn, data: data}) }

// Resume replaces the connection of a session's peer in the next tick.
func (s *Server) Resume(conn link.Conn, session []byte) {
	s.arrive(arrival{conn: conn, session: string(session)})
}

func (s *Server) arrive(a arrival) {
	s.mu.Lock()
	closed, abandoned := s.closed, s.abandoned
	if closed == "" && !abandoned {
		s.arrivals = append(s.arrivals, a)
	}
	s.mu.Unlock()
	if abandoned {
		_ = a.conn.Close()
	} else if closed != "" {
		link.CloseWith(a.conn, wire.AppendServerDisconnect(nil, closed))
	}
}

func (s *Server) peerOf(session string) *Peer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sessions[session]
}

func (s *Server) admit(a arrival) {
	if a.session == "" {
		s.joined = append(s.joined, s.newPeer(a, s.newPeerID()))
		return
	}
	p := s.peerOf(a.session)
	if p == nil {
		link.CloseWith(a.conn, wire.AppendServerDisconnect(nil, sessionOver))
		return
	}
	_ = p.conn.Close() // the client has given it up
	p.conn, p.lost = a.conn, nil
	p.sender.Budget.Restart()
}

func (p uplinkHandler) Session(secret []byte) {
	s := p.server
	if p.session != "" || s.config.ResumeGrace < 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessions[string(secret)] == nil {
		p.session, p.sender.Status.Resumable = string(secret), true
		s.sessions[p.session] = p.Peer
		if seated, ok := p.conn.(link.Seated); ok {
			p.seat = seated.KeepSeat(p.session)
		}
	}
}

func (p *Peer) endSession() {
	if p.seat != nil {
		p.seat.Release()
	}
	p.server.mu.Lock()
	defer p.server.mu.Unlock()
	delete(p.server.sessions, p.session)
}

// lose notes that the connection has failed. A client that can resume has a while to do so.
func (p *Peer) lose(err error, now time.Time) {
	_ = p.conn.Close() // it has failed already
	p.conn, p.lost, p.lostAt = link.NoConn{}, err, now
	if p.session == "" && !p.migrated || p.moved {
		p.end(err, "")
	}
}

func (p *Peer) expire(now time.Time) {
	if grace := p.server.config.ResumeGrace; p.lost != nil && now.Sub(p.lostAt) >= grace && (p.seat == nil || !p.seat.Resuming()) {
		p.end(fmt.Errorf("%w, and the client did not come back within %v", p.lost, grace), "")
	}
}
