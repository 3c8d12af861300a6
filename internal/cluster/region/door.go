package region

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"sync"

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

// identify gives every region the same name for an entity, and the client no hint of its ID, which counts spawns.
func (k Key) identify(observer, entity uint64) uint64 {
	var input [len(k) + 2*idBytes]byte
	binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(append(input[:0], k[:]...), observer), entity)
	sum := sha256.Sum256(input[:])
	return binary.BigEndian.Uint64(sum[:]) >> (64 - wire.IdentityBits)
}

// A door holds the connections that clients have made ahead of their players.
type door struct {
	parked map[uint64]afterimage.Conn

	mu      sync.Mutex
	knocks  []knock
	stalled bool
	closed  bool
}

type knock struct {
	player uint64
	conn   afterimage.Conn
}

// Stalled reports whether the last tick was idle, so that the region may be running elsewhere.
func (r *Region) Stalled() bool {
	d := &r.players.door
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.stalled
}

// IsTicket tells a hello's ticket from the secret of a session.
func IsTicket(resume []byte) bool { return len(resume) == ticketBytes }

// Greet is the server's, and also takes a hello with a ticket.
func (r *Region) Greet(hello []byte) (welcome []byte, err error) {
	g, err := wire.ParseHandshake(hello, "client")
	if err != nil || !IsTicket(g.Resume) {
		return r.server.Greet(hello)
	}
	if _, ok := r.config.Key.playerOf(g.Resume); !ok {
		return nil, errors.New("the ticket is not from this world")
	}
	if hello, err = (wire.Handshake{Schema: g.Schema}).Marshal(); err != nil {
		return nil, err
	}
	return r.server.Greet(hello)
}

// Accept is the server's.
func (r *Region) Accept(conn afterimage.Conn, data any) { r.server.Accept(conn, data) }

// Resume is the server's, and also takes a ticket.
func (r *Region) Resume(conn afterimage.Conn, session []byte) {
	player, ok := r.config.Key.playerOf(session)
	if !ok {
		r.server.Resume(conn, session)
		return
	}
	d := &r.players.door
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		_ = conn.Close()
	} else {
		d.knocks = append(d.knocks, knock{player, conn})
	}
}

// seat gives players the connections that wait for them, and keeps the others alive. A stalled region keeps none, so
// that their clients go on looking.
func (ps *players) seat(stalled bool) {
	d := &ps.door
	d.mu.Lock()
	knocks := d.knocks
	d.knocks, d.stalled = nil, stalled
	d.mu.Unlock()
	for _, k := range knocks {
		if earlier := d.parked[k.player]; earlier != nil {
			_ = earlier.Close()
		}
		d.parked[k.player] = k.conn
	}
	for id, conn := range d.parked {
		p := ps.byID[id]
		switch {
		case !stalled && p != nil && p.Connect(conn):
			delete(d.parked, id)
		case stalled || !drain(conn):
			_ = conn.Close()
			delete(d.parked, id)
		}
	}
}

// drain reports whether a connection is still open.
func drain(conn afterimage.Conn) bool {
	for range parkedPackets {
		if packet, _, err := conn.Receive(); packet == nil {
			return err == nil
		}
	}
	return true
}

func (ps *players) close() {
	ps.door.mu.Lock()
	ps.closed = true
	ps.door.mu.Unlock()
	ps.seat(true)
}
