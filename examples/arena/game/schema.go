// Package game holds the rules of the arena, a top-down shooter: what travels, the steps that server and client
// share, the [Referee] that runs on the server, and a [Player] for a client. It opens no socket and draws nothing.
package game

import (
	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// Sizes are in metres, and times in ticks.
const (
	TickRate      = 30
	HalfWidth     = 20 // of the square floor
	FighterRadius = 0.3
	CarRadius     = 1
	FullHealth    = 100
	GunDamage     = 10
	Reach         = 2 // within which a fighter can grab the crate
)

// A Fighter is a player on foot.
type Fighter struct {
	Pos    geom.Vec2 `net:"position,step=0.01"`
	Vel    geom.Vec2 `net:"owner"`
	Name   string    `net:"len=24,spawn"`
	Health uint8     `net:"max=100,reliable"`
	Score  uint16    `net:"reliable"`
	// Ticks until each weapon is ready.
	GunWait, RocketWait uint8 `net:"owner"`
}

// A Car is a player in a bumper car. Push travels so that others can predict where it is going.
type Car struct {
	Pos  geom.Vec2 `net:"position,step=0.01"`
	Vel  geom.Vec2 `net:"step=0.01"`
	Push geom.Vec2 `net:"step=0.01,snap"`
}

// A Rocket flies until it meets something or its fuse ends.
type Rocket struct {
	Pos     geom.Vec2         `net:"position,step=0.01"`
	Vel     geom.Vec2         `net:"owner"`
	Fuse    uint8             `net:"owner"`
	Shooter afterimage.Entity `net:"owner"`
}

// A Wall stops fighters, cars and shots.
type Wall struct {
	Pos  geom.Vec2 `net:"position"`
	Half geom.Vec2
}

// A Crate is moved by the client of the fighter who holds it.
type Crate struct {
	Pos    geom.Vec2 `net:"position,step=0.01"`
	Holder afterimage.Entity
}

// A Stick is a player's input.
type Stick struct {
	Move         geom.Vec2 `net:"min=-1,max=1,bits=8"`
	Aim          geom.Vec2 `net:"step=0.01,keep"` // the point under the cursor
	Fire, Launch bool      `net:"press"`
}

// A Line is a line of chat. The server fills in Name.
type Line struct {
	Name string `net:"len=24"`
	Text string `net:"len=200"`
}

// A Tracer shows where a shot went.
type Tracer struct {
	From, To geom.Vec2 `net:"step=0.05"`
}

// A Grab asks to pick up a crate, or to let go of it. The answer is a Grip.
type Grab struct{ Crate afterimage.Entity }

// A Grip says whether the fighter now holds the crate.
type Grip struct{ Held bool }

// A Ride asks to go on in a car, or on foot.
type Ride struct{ InCar bool }

// The schema and its handles.
var (
	Schema = afterimage.NewSchema("arena", TickRate)

	Fighters = afterimage.Entities[Fighter](Schema, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	Rockets  = afterimage.Entities[Rocket](Schema, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	Cars     = afterimage.Entities[Car](Schema, afterimage.EntityConfig{Prediction: afterimage.PredictedByAll})
	Walls    = afterimage.Entities[Wall](Schema)
	Crates   = afterimage.Entities[Crate](Schema)

	Sticks = afterimage.Inputs[Stick](Schema)

	Chat = afterimage.Messages[Line](Schema, afterimage.MessageConfig{
		Sender: afterimage.FromAnyone, Channel: "chat",
	})
	Rides   = afterimage.Messages[Ride](Schema, afterimage.MessageConfig{Sender: afterimage.FromAnyone})
	Tracers = afterimage.Messages[Tracer](Schema, afterimage.MessageConfig{Delivery: afterimage.Unreliable})
	Grabs   = afterimage.Requests[Grab, Grip](Schema)
)
