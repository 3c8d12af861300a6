package main

import (
	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// predictRadius is wakeRadius and half a second's run, so that a crate's exact state is there before it is needed.
const predictRadius = 5

// predict has a client move the bodies near its player. It interpolates the rest.
func (g game) predict(client *afterimage.Client) {
	g.players.View(client).Simulate(func(_ afterimage.Entity, p *Player) bool { return g.near(client, p.Pos) })
	g.crates.View(client).Simulate(func(_ afterimage.Entity, c *Crate) bool { return g.near(client, c.Pos) })
	physics := newEngine()
	client.PredictWorld(func(step *afterimage.Step) { g.move(step, physics) }, nil)
}

func (g game) near(client *afterimage.Client, at geom.Vec2) bool {
	for _, own := range g.players.View(client).Owned() {
		return own.Pos.Distance(at) < predictRadius
	}
	return false
}

// countNear counts the crates that a client predicts, asleep or not.
func (g game) countNear(client *afterimage.Client) (count int) {
	for _, crate := range g.crates.View(client).All() {
		if g.near(client, crate.Pos) {
			count++
		}
	}
	return count
}
