package main

import (
	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// The crates stand in rows from y = 0 on, and players enter below the first.
const (
	crateCount, perRow, spacing = 500, 25, 3
	entranceY                   = -8
)

// newServer returns a server with its crates, and its step.
func (g game) newServer() (*afterimage.Server, func(*afterimage.Step), error) {
	server, err := afterimage.NewServer(g.schema, afterimage.ServerConfig{})
	if err != nil {
		return nil, nil, err
	}
	for i := range crateCount {
		at := geom.Vec2{X: float32(i%perRow - perRow/2), Y: float32(i / perRow)}.Scale(spacing)
		server.Sleep(g.crates.Table(server).Spawn(Crate{Body{Pos: at}}))
	}
	physics, players := newEngine(), g.players.Table(server)
	return server, func(step *afterimage.Step) {
		for peer := range server.Joined() {
			players.SpawnFor(peer, Player{Body: Body{Pos: geom.Vec2{X: float32(spacing * players.Len()), Y: entranceY}}})
		}
		g.move(step, physics)
	}, nil
}
