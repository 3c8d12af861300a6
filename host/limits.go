package host

import (
	"context"
	"math"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/wait"
)

// maxRatedAddrs bounds the addresses whose joins are counted in a minute. Others meet only the other limits.
const maxRatedAddrs = 1 << 16

// addrGroup returns what limits by address count: an IPv4 address, or an IPv6 /64 since one customer has all of that.
// It is zero for an address that is unknown or on loopback, to which they do not apply.
func addrGroup(addr netip.Addr) netip.Addr {
	switch addr = addr.Unmap(); {
	case addr.IsLoopback():
		return netip.Addr{}
	case addr.Is6():
		return netip.PrefixFrom(addr, 64).Masked().Addr()
	default:
		return addr
	}
}

// quota bounds how many of something are held at once, in all and by one addrGroup.
type quota struct {
	noun, exhausted     string // for refusals
	limit, limitPerAddr int

	mu     sync.Mutex
	total  int
	held   map[netip.Addr]int
	unused chan struct{} // closed while total is zero
}

func newQuota(noun, exhausted string, limit, limitPerAddr int) *quota {
	q := &quota{noun: noun, exhausted: exhausted, limit: limit, limitPerAddr: limitPerAddr}
	q.held, q.unused = map[netip.Addr]int{}, make(chan struct{})
	close(q.unused)
	return q
}

// take returns a refusal, or a function that gives back what was taken and may be called again.
func (q *quota) take(from netip.Addr) (release func(), err error) {
	from = addrGroup(from)
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.refusal(from); err != nil {
		return nil, err
	}
	if q.total == 0 {
		q.unused = make(chan struct{})
	}
	q.total++
	q.held[from]++
	return sync.OnceFunc(func() { q.release(from) }), nil
}

// check returns the refusal that take would give now.
func (q *quota) check(from netip.Addr) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.refusal(addrGroup(from))
}

func (q *quota) refusal(from netip.Addr) error {
	switch {
	case from.IsValid() && q.held[from] >= q.limitPerAddr:
		return rooms.Refusef(http.StatusTooManyRequests,
			"too many %s from your address (limit %d)", q.noun, q.limitPerAddr)
	case q.total >= q.limit:
		return rooms.Unavailablef("the server is %s (limit %d)", q.exhausted, q.limit)
	}
	return nil
}

func (q *quota) release(from netip.Addr) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.held[from]--
	q.total--
	if q.held[from] == 0 {
		delete(q.held, from)
	}
	if q.total == 0 {
		close(q.unused)
	}
}

func (q *quota) used() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.total
}

func (q *quota) waitUntilUnused(ctx context.Context) error {
	q.mu.Lock()
	unused := q.unused
	q.mu.Unlock()
	return wait.For(ctx, unused)
}

// joinRate counts each addrGroup's joins, and starts afresh every minute.
type joinRate struct {
	limit int

	mu     sync.Mutex
	until  time.Time
	counts map[netip.Addr]int
}

func (j *joinRate) allow(from netip.Addr) error {
	from = addrGroup(from)
	if !from.IsValid() {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	now := time.Now()
	if !now.Before(j.until) {
		j.until, j.counts = now.Add(time.Minute), map[netip.Addr]int{}
	}
	switch count := j.counts[from]; {
	case count >= j.limit:
		return rooms.Refusef(http.StatusTooManyRequests,
			"too many joins from your address (limit %d a minute); try again in %v",
			j.limit, j.until.Sub(now).Truncate(time.Second)+time.Second)
	case count > 0 || len(j.counts) < maxRatedAddrs:
		j.counts[from]++
	}
	return nil
}

// pageSockets are what one address may have for the game's own pages, beyond a socket for each client and handshake.
const pageSockets = 128

// addressLimiter closes a TCP connection at once if its address has too many. Making it wait would hold up the others.
type addressLimiter struct {
	net.Listener
	config *Config
	quota  *quota
}

func (c *Config) limitByAddress(listener net.Listener) net.Listener {
	each := 2*min(c.MaxClientsPerAddr, math.MaxInt/4) + pageSockets
	return &addressLimiter{listener, c, newQuota("connections", "full", math.MaxInt, each)}
}

func (l *addressLimiter) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		from := parseAddr(conn.RemoteAddr().String())
		if l.config.trusts(from) {
			return conn, nil // it speaks for many players
		}
		release, err := l.quota.take(from)
		if err == nil {
			return &countedConn{conn, release}, nil
		}
		l.config.Logger.Debug("connection refused", "from", from, "reason", err)
		conn.Close()
	}
}

type countedConn struct {
	net.Conn
	release func()
}

func (c *countedConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}
