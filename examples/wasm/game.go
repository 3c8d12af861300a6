// Command wasm is a game of drifting pucks whose server and browser client are one Go package, and share one step
// function. Run it with "go run ./examples/wasm" and open the URL that it prints, in several windows if you like.
package main

import (
	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

const (
	rinkSize = 40
	thrust   = 60
	drag     = 4
)

// A Puck is a player.
type Puck struct {
	Pos geom.Vec2 `net:"position,step=0.01"`
	Vel geom.Vec2 `net:"owner,step=0.01"`
}

// A Stick is what a player holds down: -1, 0 or 1 on each axis.
type Stick struct {
	X, Y int8
}

var (
	game   = afterimage.NewSchema("pucks", 30)
	pucks  = afterimage.Entities[Puck](game, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	sticks = afterimage.Inputs[Stick](game)
)

// glide is one tick. The server runs it for every puck, and each browser predicts its own with it.
func glide(step *afterimage.Step, _ afterimage.Entity, puck *Puck, stick Stick) {
	slide(&puck.Pos.X, &puck.Vel.X, stick.X, step.Dt)
	slide(&puck.Pos.Y, &puck.Vel.Y, stick.Y, step.Dt)
}

func slide(pos, vel *float32, push int8, dt float32) {
	*vel += (float32(min(max(push, -1), 1))*thrust - *vel*drag) * dt
	*pos = min(max(*pos+*vel*dt, 0), rinkSize)
}
