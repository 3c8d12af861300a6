package region

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

const (
	idBytes     = 8
	ticketBytes = idBytes + 16
	// parkedPackets is how many are thrown away in a tick, of a connection that waits for its player.
	parkedPackets = 64
)

// A Key is a world's secret.
type Key [32]byte

// ticket lets a client claim its player at any region.
func (k Key) ticket(player uint64) []byte {
	id := binary.BigEndian.AppendUint64(nil, player)
	mac := hmac.New(sha256.New, k[:])
	mac.Write(id)
	return mac.Sum(id)[:ticketBytes]
}

func (k Key) playerOf(ticket []byte) (player uint64, ok bool) {
	if len(ticket) != ticketBytes {
		return 0, false
	}
	player = binary.BigEndian.Uint64(ticket)
	return player, hmac.Equal(ticket, k.ticket(player))
}

// identify gives every region the same identity for an entity, and the client no hint of its ID, which counts spawns.
func (k Key) identify(observer, entity uint64) uint64 {
	var input [len(k) + 2*idBytes]byte
	binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(append(input[:0], k[:]...), observer), entity)
	sum := sha256.Sum256(input[:])
	return binary.BigEndian.Uint64(sum[:]) >> (64 - wire.IdentityBits)
}

// A claim is a connection that a client has made with its ticket, maybe ahead of its player.
type claim struct {
	player uint64
	conn   afterimage.Conn
}

// Stalled reports whether the last tick was idle, so that the region may be running elsewhere.
func (r *Region) Stalled() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stalled
}

// IsTicket tells a hello's ticket from the secret of a session.
func IsTicket(resume []byte) bool { return len(resume) == ticketBytes }

// Greet is Server.Greet, but also takes a hello with a ticket.
func (r *Region) Greet(hello []byte) (welcome []byte, err error) {
	handshake, err := wire.ParseHandshake(hello, "client")
	if err != nil || !IsTicket(handshake.Resume) {
		return r.server.Greet(hello)
	}
	if _, ok := r.config.Key.playerOf(handshake.Resume); !ok {
		return nil, errors.New("the ticket is not from this world")
	}
	if hello, err = (wire.Handshake{Schema: handshake.Schema, Exact: true}).Marshal(); err != nil {
		return nil, err
	}
	return r.server.Greet(hello)
}

// Accept is Server.Accept.
func (r *Region) Accept(conn afterimage.Conn, data any) { r.server.Accept(conn, data) }

// Resume is Server.Resume, but also takes a ticket.
func (r *Region) Resume(conn afterimage.Conn, session []byte) {
	player, ok := r.config.Key.playerOf(session)
	if !ok {
		r.server.Resume(conn, session)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		_ = conn.Close()
	} else {
		r.claims = append(r.claims, claim{player, conn})
	}
}

// seatPlayers gives players the connections that wait for them, and keeps the others alive. A stalled region keeps
// none, so that their clients go on looking.
func (r *Region) seatPlayers(stalled bool) {
	r.mu.Lock()
	claims := r.claims
	r.claims, r.stalled = nil, stalled
	r.mu.Unlock()
	for _, c := range claims {
		if earlier := r.parked[c.player]; earlier != nil {
			_ = earlier.Close()
		}
		r.parked[c.player] = c.conn
	}
	for id, conn := range r.parked {
		switch p := r.byID[id]; {
		case !stalled && p != nil && p.Connect(conn):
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
