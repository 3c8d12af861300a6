package main

import (
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// A match is the game on a virtual network.
type match struct {
	game
	t       *testing.T
	server  *afterimage.Server
	network *nettest.Network
}

func newMatch(t *testing.T, crates afterimage.Prediction, config nettest.Config) match {
	g := newGame(crates)
	server, tick, err := g.newServer()
	check(t, err)
	network := nettest.New(g.schema, server, config)
	network.Step = tick
	return match{g, t, server, network}
}

func (m match) join() *nettest.Player {
	player, err := m.network.Join(nil, afterimage.ClientConfig{})
	check(m.t, err)
	return player
}

func (m match) run(d time.Duration) {
	m.t.Helper()
	check(m.t, m.network.Run(d))
}

// walk sets a player's stick, straight into the rows for 1 and out of them for -1.
func (m match) walk(player *nettest.Player, y float32) {
	m.sticks.Outbox(player.Client).Set(Stick{Way: geom.Vec2{Y: y}})
}

// pushed counts the crates that have been turned and have come to rest again.
func (m match) pushed() (count int) {
	for e := range m.crates.Table(m.server).Sleeping() {
		if crate, _ := m.crates.Table(m.server).Peek(e); crate.Angle != 0 {
			count++
		}
	}
	return count
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
