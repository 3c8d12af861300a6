// Package nettest runs a server and its clients on a seeded virtual network, in virtual time, so that a game can test
// its netcode in a few lines. The same seed always gives the same run.
//
// Every sample that a client decodes is checked against the server. The first fault fails the next call that returns
// an error. Start with [New] and [Network.Join], or with [NewMatch] for a lockstep game.
package nettest

import (
	"errors"
	"fmt"
	"math"
	"slices"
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

	simulation
	schema  *afterimage.Schema
	server  *afterimage.Server
	players []*Player
	joining map[*netsim.Conn]*Player // by the server's end of the connection
	cost    cost
	// lingering are the connections of peers that were sent away, as a host would run them.
	lingering []func(time.Time) bool
}

// A serverConn is the server's end of a connection.
type serverConn struct {
	*netsim.Conn
	network *Network
}

func (c serverConn) Linger(_ time.Duration, poll func(time.Time) bool) {
	c.network.lingering = append(c.network.lingering, poll)
}

// New puts a server on a virtual network.
func New(schema *afterimage.Schema, server *afterimage.Server, config Config) *Network {
	sim := newSimulation(config, server.TickRate())
	n := &Network{simulation: sim, schema: schema, server: server, joining: map[*netsim.Conn]*Player{}}
	unwrap.Server(server).Overload().UseStopwatch(n.stopwatch)
	return n
}

// Tick runs up to the end of the server's next tick.
func (n *Network) Tick() error { return n.runUpTo(math.MaxInt64, 1) }

// Run lets time pass. The server ticks and the players update as they would in that time.
func (n *Network) Run(d time.Duration) error { return n.runUpTo(d, math.MaxInt) }

func (n *Network) runUpTo(d time.Duration, ticks int) error {
	n.run(d, ticks, n.tick, func(error) {}) // Settle reports those
	for i, p := range n.players {
		if _, _, err := p.audit.Result(); err != nil {
			return fmt.Errorf("nettest: player %d: %w", i, err)
		}
	}
	return nil
}

func (n *Network) tick() {
	n.server.Tick(n.now, n.step)
	n.lingering = slices.DeleteFunc(n.lingering, func(poll func(time.Time) bool) bool { return poll(n.now) })
	for _, p := range n.players {
		if p.peer != nil && p.peer.Err() == nil {
			p.recordTick(unwrap.Server(n.server).Step().Tick)
		}
	}
}

func (n *Network) step(step *afterimage.Step) {
	for peer := range n.server.Joined() {
		if end, _ := unwrap.Peer(peer).Conn().(serverConn); n.joining[end.Conn] != nil {
			n.joining[end.Conn].peer = peer
			delete(n.joining, end.Conn)
		}
	}
	n.cost.spent += n.tickTime
	if n.Step != nil {
		n.Step(step)
	}
}

// Settle runs until there is nothing left to send or to move, and then checks that every connected player shows
// exactly what the server lets it see. Step keeps running, so it must have stopped changing things.
func (n *Network) Settle() error {
	source, deadline := unwrap.Server(n.server).Source(), n.now.Add(settleLimit)
	// Two frames go out first, so that the latest changes have been noticed.
	for first := source.Frame; source.Frame < first+2 || slices.ContainsFunc(n.players, (*Player).busy); {
		if err := n.Tick(); err != nil {
			return err
		}
		if n.now.After(deadline) {
			return errors.Join(fmt.Errorf("nettest: still not settled after %v", settleLimit), n.differences())
		}
	}
	return n.differences()
}

func (n *Network) differences() error {
	const mostPerPlayer = 5
	var all []error
	for i, p := range n.players {
		var found []error
		if p.connected() {
			found = p.audit.Differences()
		} else if p.err != nil && !intended(p.err) {
			found = []error{p.err}
		}
		for _, err := range found[:min(len(found), mostPerPlayer)] {
			all = append(all, fmt.Errorf("nettest: player %d: %w", i, err))
		}
	}
	return errors.Join(all...)
}
