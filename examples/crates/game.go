package main

import (
	"slices"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// A Body is all that the engine needs to know of a thing from one tick to the next.
type Body struct {
	Pos   geom.Vec2 `net:"position,step=0.01"`
	Vel   geom.Vec2 `net:"velocity,step=0.01,threshold=0.05"`
	Angle float32   `net:"angle,bits=10"`
	Spin  float32   `net:"step=0.01,threshold=0.05"`
}

func (b *Body) moving() bool { return b.Vel != geom.Vec2{} || b.Spin != 0 }

// A Crate slides on the floor, seen from above.
type Crate struct{ Body }

// A Player is a disc that pushes.
type Player struct {
	Body
	// Stick is the last input, with which other clients predict the player.
	Stick Stick
}

// A Stick is where a player wants to go.
type Stick struct {
	Way geom.Vec2 `net:"min=-1,max=1,bits=8"`
}

// A game is what the server and its clients share.
type game struct {
	schema  *afterimage.Schema
	players afterimage.EntityType[Player]
	crates  afterimage.EntityType[Crate]
	sticks  afterimage.InputType[Stick]
}

// newGame takes the crates' prediction so that a test can compare what each choice costs.
func newGame(crates afterimage.Prediction) game {
	schema := afterimage.NewSchema("crates", 30)
	return game{
		schema:  schema,
		players: afterimage.Entities[Player](schema, afterimage.EntityConfig{Prediction: afterimage.PredictedByAll}),
		crates:  afterimage.Entities[Crate](schema, afterimage.EntityConfig{Prediction: crates}),
		sticks:  afterimage.Inputs[Stick](schema),
	}
}

// move is one tick. The server runs it for all that is awake, and a client for what it predicts.
func (g game) move(step *afterimage.Step, physics *engine) {
	g.wake(step)
	for e, player := range g.players.In(step).Simulated() {
		// A client has no input for the others. The server's guess counts, since it stops a silent player.
		if in := g.sticks.In(step).For(e); !in.Guessed || step.Server() != nil {
			player.Stick = in.Value
		}
		physics.addPlayer(&player.Body, player.Stick.Way.Normalize())
	}
	for _, crate := range g.crates.In(step).Simulated() {
		physics.addCrate(&crate.Body)
	}
	physics.step(step.Dt)
	for e, crate := range g.crates.In(step).Simulated() {
		if !crate.moving() {
			step.Sleep(e)
		}
	}
}

// wakeRadius takes in a crate that is hit and the one behind it.
const wakeRadius = 2.5 * crateSize

// wake wakes the crates that something may hit in this tick, since the engine is not given those that sleep.
func (g game) wake(step *afterimage.Step) {
	crates := g.crates.In(step)
	var movers []geom.Vec2
	for _, player := range g.players.In(step).Simulated() {
		movers = append(movers, player.Pos)
	}
	for _, crate := range crates.Simulated() {
		movers = append(movers, crate.Pos)
	}
	for e, crate := range crates.All() {
		if slices.ContainsFunc(movers, func(at geom.Vec2) bool { return at.Distance(crate.Pos) < wakeRadius }) {
			crates.Get(e)
		}
	}
}
