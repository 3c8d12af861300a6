package nettest

import (
	"container/heap"
	"errors"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

// An endpoint is what a Player and a MatchPlayer share: their links, their own clock, and the timing of their frames.
type endpoint struct {
	sim      *simulation
	up, down *Link
	update   func(time.Time) error
	onFrame  *func()
	err      error

	joinedAt, due time.Time // due is the time of the next frame
	frameTime     time.Duration
	drift         float64
	number, index int // in the order of joining, which breaks ties; and in the frameHeap
}

func (s *simulation) newEndpoint() endpoint {
	newLink := func() *Link {
		return &Link{link: netsim.NewLink(netsim.Profile(s.profile), s.random.Uint64()), now: &s.now}
	}
	e := endpoint{sim: s, up: newLink(), down: newLink(), joinedAt: s.now, frameTime: s.frameTime}
	// Frames fall anywhere between ticks, as they do on a real machine.
	e.due = s.now.Add(1 + time.Duration(s.random.Int64N(int64(s.frameTime))))
	return e
}

// Err returns what the client's last update returned.
func (p *endpoint) Err() error { return p.err }

// SetProfile changes the network between this player and the server or relay, both ways.
func (p *endpoint) SetProfile(profile Profile) error {
	return errors.Join(p.up.SetProfile(profile), p.down.SetProfile(profile))
}

// Freeze has the client skip its updates for a while, as in a long hitch.
func (p *endpoint) Freeze(d time.Duration) {
	if p.err == nil {
		p.due = p.due.Add(max(d, 0))
		heap.Fix(&p.sim.clients, p.index)
	}
}

// SetFrameRate changes how often this client updates, per second. Zero returns to the rate in the Config.
func (p *endpoint) SetFrameRate(rate int) {
	p.frameTime = p.sim.frameTime
	if rate > 0 {
		p.frameTime = time.Second / time.Duration(rate)
	}
}

// SetClockDrift makes the client's clock run fast by a share, or slow if that is negative. Call it right after Join.
func (p *endpoint) SetClockDrift(share float64) { p.drift = share }

func (p *endpoint) localTime(t time.Time) time.Time {
	return t.Add(time.Duration(float64(t.Sub(p.joinedAt)) * p.drift))
}

func (p *endpoint) connect() (serverEnd *netsim.Conn, clientEnd localConn) {
	serverEnd, conn := netsim.Connect(&p.sim.now, p.up.link, p.down.link)
	serverEnd.SendDelay = &p.sim.tickTime
	return serverEnd, localConn{conn, p}
}

// A localConn stamps arrivals by the client's own clock.
type localConn struct {
	*netsim.Conn
	client *endpoint
}

func (c localConn) Receive() ([]byte, time.Time, error) {
	payload, at, err := c.Conn.Receive()
	return payload, c.client.localTime(at), err
}

// intended reports whether a client ended because it was dropped, closed or sent away.
func intended(err error) bool {
	_, told := errors.AsType[*afterimage.DisconnectError](err)
	return told || errors.Is(err, ErrDropped) || errors.Is(err, netsim.ErrClosed)
}
