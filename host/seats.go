package host

import (
	"crypto/rand"
	"net/netip"
	"sync"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/udp"
)

// holdTime outlasts the token a little, for a handshake that ends at the last moment.
const holdTime = udp.TokenLifetime + time.Second

// seats counts clients from the moment they are given a token, so that a token never leads to a full server.
// A seat is claimed once, by whichever transport comes first.
type seats struct {
	quota *quota

	mu      sync.Mutex
	lastID  uint64
	byID    map[uint64]*seat // those that are not claimed yet
	byToken map[string]*seat
	origins map[string]int // how many of them each site was given
}

type seat struct {
	clientID uint64 // claims it over UDP
	token    string // claims it over WebTransport or WebSocket
	origin   string // of the page that asked for it
	data     any    // from Authenticate
	door     rooms.Acceptor
	cork     *udp.Cork
	expiry   *time.Timer
	release   func()
}

func newSeats(limit, limitPerAddr int) *seats {
	return &seats{
		quota: newQuota("clients", "full", limit, limitPerAddr), byID: map[uint64]*seat{}, byToken: map[string]*seat{},
		origins: map[string]int{},
	}
}

// reserve holds a seat for holdTime.
func (s *seats) reserve(from netip.Addr, origin string, data any, to place) (*seat, error) {
	release, err := s.quota.take(from)
	if err != nil {
		to.leave()
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	reserved := &seat{clientID: s.lastID, token: rand.Text(), origin: origin, data: data, door: to.door, cork: to.cork}
	reserved.release = sync.OnceFunc(func() {
		release()
		to.leave()
	})
	s.origins[origin]++
	reserved.expiry = time.AfterFunc(holdTime, func() { s.cancel(reserved) })
	s.byID[reserved.clientID], s.byToken[reserved.token] = reserved, reserved
	return reserved, nil
}

// find returns the unclaimed seat for a token, or nil.
func (s *seats) find(token string) *seat {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byToken[token]
}

// expects reports whether a page from origin holds a token.
func (s *seats) expects(origin string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.origins[origin] > 0
}

// claim ends a reservation and leaves its seat taken. It returns nil if there is none.
func (s *seats) claim(clientID uint64) *seat {
	s.mu.Lock()
	defer s.mu.Unlock()
	reserved := s.byID[clientID]
	if reserved != nil {
		reserved.expiry.Stop()
		delete(s.byID, clientID)
		delete(s.byToken, reserved.token)
		if s.origins[reserved.origin]--; s.origins[reserved.origin] == 0 {
			delete(s.origins, reserved.origin)
		}
	}
	return reserved
}

func (s *seats) cancel(reserved *seat) {
	if s.claim(reserved.clientID) != nil {
		reserved.release()
	}
}

// seatedConn frees its seat when it is closed.
type seatedConn struct {
	afterimage.Conn
	vacate func()
}

func (c *seatedConn) Close() error {
	defer c.vacate()
	return c.Conn.Close()
}
