package host

import (
	"crypto/rand"
	"net/netip"
	"sync"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/udp"
)

// holdTime outlasts the token a little, for a handshake that ends at the last moment.
const holdTime = udp.TokenLifetime + time.Second

// seats counts clients from the moment they are given a token, so that a token never leads to a full server.
// A seat is claimed once, by whichever transport comes first.
type seats struct {
	quota *quota

	mu       sync.Mutex
	lastID   uint64
	byID     map[uint64]*seat // those that are not claimed yet
	byToken  map[string]*seat
	origins  map[string]int // how many of them each site was given
	sessions map[sessionKey]*session
}

type seat struct {
	rooms.Target
	origin  string // of the page that asked for it
	room    string
	account rooms.Account
	// secret is set for a resume, and resumed too if that session has a seat here.
	secret  []byte
	resumed *session
	release func()
	// releaseQuota is nil while a session holds the place in the quota.
	releaseQuota func()

	// reserve sets these.
	clientID uint64 // claims it over UDP; never 0
	token    string // claims it over WebTransport or WebSocket
	expiry   *time.Timer
}

func newSeats(limit, limitPerAddr int) *seats {
	return &seats{
		quota: newQuota("clients", "full", limit, limitPerAddr), byID: map[uint64]*seat{}, byToken: map[string]*seat{},
		origins: map[string]int{}, sessions: map[sessionKey]*session{},
	}
}

// reserve holds a seat for holdTime. If it cannot, it releases the seat.
func (s *seats) reserve(reserved *seat, from netip.Addr) (err error) {
	releaseTarget := reserved.release
	if reserved.resumed != nil {
		reserved.resumed.resumes.Add(1)
	} else if reserved.releaseQuota, err = s.quota.take(from); err != nil {
		releaseTarget()
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	reserved.clientID, reserved.token = s.lastID, rand.Text()
	reserved.release = sync.OnceFunc(func() {
		s.mu.Lock()
		releaseQuota := reserved.releaseQuota
		reserved.releaseQuota = nil
		s.mu.Unlock()
		if releaseQuota != nil {
			releaseQuota()
		}
		if reserved.resumed != nil {
			reserved.resumed.resumes.Add(-1)
		}
		releaseTarget()
	})
	s.origins[reserved.origin]++
	reserved.expiry = time.AfterFunc(holdTime, func() { s.cancel(reserved) })
	s.byID[reserved.clientID], s.byToken[reserved.token] = reserved, reserved
	return nil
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
		s.origins[reserved.origin]--
		if s.origins[reserved.origin] == 0 {
			delete(s.origins, reserved.origin)
		}
	}
	return reserved
}

// cancel does nothing to a seat that is claimed, or was never reserved.
func (s *seats) cancel(reserved *seat) {
	if s.claim(reserved.clientID) != nil {
		reserved.release()
	}
}

// A resumption stands in for the data of a client that already has a peer. It is the session's secret.
type resumption []byte

func acceptOrResume(acceptor rooms.Acceptor, conn afterimage.Conn, data any) {
	session, resuming := data.(resumption)
	if !resuming {
		acceptor.Accept(conn, data)
	} else if resumer, ok := acceptor.(rooms.Resumer); ok {
		resumer.Resume(conn, session)
	} else {
		conn.Close()
	}
}

type hookedConn struct {
	afterimage.Conn
	onClose  func()
	keepSeat func(session string) link.Seat
	linger   func(time.Duration, func(time.Time) bool)
}

// Linger implements link.Lingerer.
func (c *hookedConn) Linger(interval time.Duration, poll func(time.Time) bool) {
	c.linger(interval, poll)
}

// KeepSeat implements link.Seated.
func (c *hookedConn) KeepSeat(session string) link.Seat { return c.keepSeat(session) }

func (c *hookedConn) Close() error {
	defer c.onClose()
	return c.Conn.Close()
}
