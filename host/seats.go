package host

import (
	"sync"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/transport/udp"
)

// holdTime outlasts the token a little, for a handshake that ends at the last moment.
const holdTime = udp.TokenLifetime + time.Second

// seats counts clients from the moment they are given a token, so that a token never leads to a full server.
// It also keeps Authenticate's data until the client connects.
type seats struct {
	mu       sync.Mutex
	free     int
	lastID   uint64
	reserved map[uint64]reservation
}

type reservation struct {
	data   any
	expiry *time.Timer
}

func newSeats(count int) *seats {
	return &seats{free: count, reserved: map[uint64]reservation{}}
}

// reserve holds a seat for holdTime, under a new client id.
func (s *seats) reserve(data any) (clientID uint64, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.free == 0 {
		return 0, false
	}
	s.free--
	s.lastID++
	id := s.lastID
	s.reserved[id] = reservation{data, time.AfterFunc(holdTime, func() { s.cancel(id) })}
	return id, true
}

// claim ends a reservation and leaves its seat taken.
func (s *seats) claim(clientID uint64) (data any, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, ok := s.reserved[clientID]
	if ok {
		r.expiry.Stop()
		delete(s.reserved, clientID)
	}
	return r.data, ok
}

func (s *seats) cancel(clientID uint64) {
	if _, ok := s.claim(clientID); ok {
		s.vacate()
	}
}

func (s *seats) vacate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free++
}

// heldBy ties a claimed seat to a connection: closing it frees the seat.
func (s *seats) heldBy(conn afterimage.Conn) afterimage.Conn {
	return &seatedConn{conn, sync.OnceFunc(s.vacate)}
}

type seatedConn struct {
	afterimage.Conn
	vacate func()
}

func (c *seatedConn) Close() error {
	defer c.vacate()
	return c.Conn.Close()
}
