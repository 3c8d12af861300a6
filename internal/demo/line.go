package demo

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/netsim"
	"github.com/afterimage/afterimage/internal/probe"
)

// maxInFlight bounds the datagrams that a line holds back in each direction.
const maxInFlight = 512

// A line is a real connection with a simulated network added to it, in both directions.
type line struct {
	mu       sync.Mutex
	conn     afterimage.Conn
	up, down *netsim.Link
	timer    *time.Timer // for the next datagram to leave down
	err      error
}

func newLine(conn afterimage.Conn) *line {
	perfect := func() *netsim.Link { return netsim.NewLink(netsim.Profile{}, rand.Uint64()) }
	l := &line{conn: conn, up: perfect(), down: perfect()}
	l.timer = time.AfterFunc(time.Hour, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.release(time.Now())
	})
	return l
}

// shape sets the network on a peer's line. A peer that resumes has a new one, so call it in every tick.
func shape(peer *afterimage.Peer, network netsim.Profile) {
	_, conn := probe.Peer(peer)
	if l, ok := conn.(*line); ok {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.up.SetProfile(network)
		l.down.SetProfile(network)
	}
}

func (l *line) Send(payload []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now := time.Now(); l.down.InFlight() < maxInFlight {
		l.down.Send(now, payload)
		l.release(now)
	}
}

func (l *line) release(now time.Time) {
	for d, ok := l.down.Receive(now); ok; d, ok = l.down.Receive(now) {
		l.conn.Send(d.Payload)
	}
	if next, ok := l.down.NextArrival(); ok {
		l.timer.Reset(next.Sub(now))
	}
}

func (l *line) Receive() ([]byte, time.Time, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for n := l.up.InFlight(); n < maxInFlight && l.err == nil; n++ {
		payload, arrived, err := l.conn.Receive()
		if l.err = err; payload == nil {
			break
		}
		l.up.Send(arrived, payload)
	}
	if d, ok := l.up.Receive(time.Now()); ok {
		return d.Payload, d.Arrived, nil
	}
	if l.up.InFlight() > 0 {
		return nil, time.Time{}, nil // a goodbye may be among them
	}
	return nil, time.Time{}, l.err
}

func (l *line) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.release(time.Now().Add(time.Hour))
	l.timer.Stop()
	return l.conn.Close()
}
