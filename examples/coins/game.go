package main

import (
	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// A Runner is a player's body.
type Runner struct {
	Pos   geom.Vec2 `net:"position,step=0.01"`
	Coins uint16    `net:"owner"`
}

// A Coin waits to be taken.
type Coin struct {
	Pos geom.Vec2 `net:"position,step=0.01"`
}

// A Stick is where a player wants to go.
type Stick struct {
	Way geom.Vec2 `net:"min=-1,max=1,bits=8"`
}

// Taken tells those nearby who took a coin.
type Taken struct{ By afterimage.Entity }

var (
	game    = afterimage.NewSchema("coins", 30) // ticks a second
	runners = afterimage.Entities[Runner](game, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	coins   = afterimage.Entities[Coin](game)
	sticks  = afterimage.Inputs[Stick](game)
	takings = afterimage.Messages[Taken](game)
)

// run is one tick of a runner. The server runs it, and the player's client predicts with it.
func run(step *afterimage.Step, _ afterimage.Entity, r *Runner, in Stick) {
	const speed = 8
	r.Pos = r.Pos.Add(in.Way.Normalize().Scale(speed * step.Dt))
}
