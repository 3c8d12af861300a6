package region

import (
	"sync"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server"
)

// parkedPackets is how many are thrown away in a tick, of a connection that waits for its player.
const parkedPackets = 64

// A Lobby takes the connections that clients make with their tickets, ahead of their players and maybe of their region.
// It is safe for concurrent use.
type Lobby struct {
	tickets *Tickets
	greeter *server.Server

	mu     sync.Mutex
	claims map[uint64]afterimage.Conn // by player
	closed bool
}

// NewLobby takes a server that has been made a region's, to greet with.
func NewLobby(tickets *Tickets, greeter *server.Server) *Lobby {
	return &Lobby{tickets: tickets, greeter: greeter, claims: map[uint64]afterimage.Conn{}}
}

// Greet takes only a hello with a ticket.
func (l *Lobby) Greet(hello []byte) (welcome []byte, err error) {
	handshake, err := wire.ParseHandshake(hello, "client")
	if err == nil {
		_, err = l.tickets.Open(handshake.Resume)
	}
	if handshake.Resume = nil; err == nil {
		hello, err = handshake.Marshal()
	}
	if err != nil {
		return nil, err
	}
	return l.greeter.Greet(hello)
}

// Accept is never called, since Greet takes no new player.
func (l *Lobby) Accept(conn afterimage.Conn, _ any) { _ = conn.Close() }

// Resume keeps a connection for its player. The ticket may have expired since Greet.
func (l *Lobby) Resume(conn afterimage.Conn, sealed []byte) {
	ticket, _ := l.tickets.Open(sealed)
	l.mu.Lock()
	if !l.closed && ticket.Player != 0 {
		conn, l.claims[ticket.Player] = l.claims[ticket.Player], conn
	}
	l.mu.Unlock()
	if conn != nil {
		_ = conn.Close()
	}
}

func (l *Lobby) take() (claims map[uint64]afterimage.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.claims) > 0 {
		claims, l.claims = l.claims, map[uint64]afterimage.Conn{}
	}
	return claims
}

// Close ends the connections that wait, and all later ones.
func (l *Lobby) Close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	for _, conn := range l.take() {
		_ = conn.Close()
	}
}

// Stalled reports whether the last tick was idle, so that the region may be running elsewhere.
func (r *Region) Stalled() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stalled
}

// Greet is Server.Greet, but also takes a hello with a ticket.
func (r *Region) Greet(hello []byte) (welcome []byte, err error) {
	if handshake, err := wire.ParseHandshake(hello, "client"); err == nil && IsTicket(handshake.Resume) {
		return r.config.Lobby.Greet(hello)
	}
	return r.server.Greet(hello)
}

// Resume is Server.Resume, but also takes a ticket.
func (r *Region) Resume(conn afterimage.Conn, session []byte) {
	if IsTicket(session) {
		r.config.Lobby.Resume(conn, session)
	} else {
		r.server.Resume(conn, session)
	}
}

// seatPlayers gives players the connections that wait for them, and keeps the others alive. A stalled region keeps
// none, so that their clients go on looking.
func (r *Region) seatPlayers(stalled bool) {
	r.mu.Lock()
	r.stalled = stalled
	r.mu.Unlock()
	for player, conn := range r.config.Lobby.take() {
		if earlier := r.parked[player]; earlier != nil {
			_ = earlier.Close()
		}
		r.parked[player] = conn
	}
	for id, conn := range r.parked {
		switch p := r.byID[id]; {
		case !stalled && p != nil && p.Connect(conn):
			p.status.Seamless, p.seated = p.status.Seamless && !p.seated, true // an earlier session may have had messages
			delete(r.parked, id)
		case stalled || !drain(conn):
			_ = conn.Close()
			delete(r.parked, id)
		}
	}
}

// drain discards what has arrived, and reports whether a connection is still open.
func drain(conn afterimage.Conn) bool {
	for range parkedPackets {
		if packet, _, err := conn.Receive(); packet == nil {
			return err == nil
		}
	}
	return true
}
