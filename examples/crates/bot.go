package main

import (
	"math/rand/v2"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// newBot returns what follows each Update. It runs from one random place to the next, through whatever is in the way.
// All bots keep to the same 20 m square, so that they meet.
func (g game) newBot(client *afterimage.Client, seed uint64) func() {
	random := rand.New(rand.NewPCG(seed, 0))
	var goal geom.Vec2
	return func() {
		for _, own := range g.players.View(client).Owned() {
			for own.Pos.Distance(goal) < 2 {
				goal = geom.Vec2{X: 20*random.Float32() - 10, Y: 20 * random.Float32()}
			}
			g.sticks.Outbox(client).Set(Stick{Way: goal.Sub(own.Pos).Normalize()})
		}
	}
}
