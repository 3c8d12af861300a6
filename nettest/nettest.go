// Package nettest runs a server and its clients on a seeded virtual network, in virtual time, so that a game can test
// its netcode in a few lines. The same seed always gives the same run.
//
// Every sample that a client decodes is checked against the server. The first fault fails the next call that returns
// an error.
package nettest

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/transport/netsim"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// settleLimit is long enough for a large world to cross the worst of the standard networks.
const settleLimit = 2 * time.Minute

// Config sets up a Network. The zero value is a perfect network.
type Config struct {
	Profile Profile
	Seed    uint64
	// FrameRate is how often each client updates, per second. It defaults to 60.
	FrameRate int
}

// A Network is one server and the players that have joined it.
type Network struct {
	// Step is the game's step function. It may be nil, and may be replaced between calls.
	Step func(*afterimage.Step)

	schema  *afterimage.Schema
	server  *afterimage.Server
	config  Config
	random  *rand.Rand
	players []*Player
	frames  frameQueue
	joining map[*netsim.Conn]*Player // by the server's end of the connection

	start, now time.Time
	ticks      int64
}

// New puts a server on a virtual network.
func New(schema *afterimage.Schema, server *afterimage.Server, config Config) *Network {
	config.FrameRate = cmp.Or(max(config.FrameRate, 0), 60)
	start := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	return &Network{
		schema: schema, server: server, config: config,
		random: rand.New(rand.NewPCG(config.Seed, 0)), start: start, now: start, joining: map[*netsim.Conn]*Player{},
	}
}

// Now returns the virtual time.
func (n *Network) Now() time.Time { return n.now }

// Tick runs up to the end of the server's next tick.
func (n *Network) Tick() error { return n.Run(n.nextTick().Sub(n.now)) }

func (n *Network) nextTick() time.Time {
	return n.start.Add(time.Duration(n.ticks+1) * time.Second / time.Duration(n.server.TickRate()))
}

// Run lets time pass. The server ticks and the players update as they would in that time.
func (n *Network) Run(d time.Duration) error {
	end := n.now.Add(d)
	for {
		timer, next := n.frames.next(n.nextTick())
		if next.After(end) {
			n.now = end
			return n.fault()
		}
		if n.now = next; timer != nil {
			n.players[timer.number].frame()
		} else {
			n.tick()
		}
	}
}

func (n *Network) tick() {
	n.ticks++
	n.server.Tick(n.now, n.step)
	for _, p := range n.players {
		if p.peer != nil && p.peer.Err() == nil {
			p.audit.Record(p.peer)
		}
	}
}

func (n *Network) step(step *afterimage.Step) {
	for peer := range n.server.Joined() {
		conn := unwrap.Peer(peer).Conn()
		if end, ours := conn.(*netsim.Conn); ours && n.joining[end] != nil {
			n.joining[end].peer = peer
			delete(n.joining, end)
		}
	}
	if n.Step != nil {
		n.Step(step)
	}
}

func (n *Network) fault() error {
	for i, p := range n.players {
		if _, _, err := p.audit.Result(); err != nil {
			return fmt.Errorf("nettest: player %d: %w", i, err)
		}
	}
	return nil
}

// Settle runs until there is nothing left to send or to move, and then checks that every connected player shows
// exactly what the server lets it see. Step keeps running, so it must have stopped changing things.
func (n *Network) Settle() error {
	deadline := n.now.Add(settleLimit)
	// Two frames go out first, so that the latest changes have been noticed.
	for first := unwrap.Server(n.server).Source().Frame; unwrap.Server(n.server).Source().Frame < first+2 || !n.quiet(); {
		if err := n.Tick(); err != nil {
			return err
		}
		if n.now.After(deadline) {
			return errors.Join(fmt.Errorf("nettest: still not settled after %v", settleLimit), n.differences())
		}
	}
	return n.differences()
}

func (n *Network) quiet() bool {
	for _, p := range n.players {
		if p.connected() && (!p.audit.Quiet() || unwrap.Peer(p.peer).MessagesWait() || unwrap.Client(p.Client).MessagesWait()) {
			return false
		}
	}
	return true
}

func (n *Network) differences() error {
	const mostPerPlayer = 5
	var all []error
	for i, p := range n.players {
		var found []error
		if p.connected() {
			found = p.audit.Differences()
		} else if p.err != nil && !p.meantToEnd() {
			found = []error{p.err}
		}
		for _, err := range found[:min(len(found), mostPerPlayer)] {
			all = append(all, fmt.Errorf("nettest: player %d: %w", i, err))
		}
	}
	return errors.Join(all...)
}
