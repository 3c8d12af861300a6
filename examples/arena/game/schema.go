// Package game holds the rules of the arena, a team shooter for up to 64 players, with rifles, rockets, pickups, jeeps,
// fog of war, a kill-cam and rounds. It opens no socket and draws nothing.
//
// This file has what travels, and steps.go what both ends run. A [Match] is the server's side, and a [Player] a client's.
package game

import (
	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// TickRate is in ticks a second. Times are in ticks, and sizes in metres.
const TickRate = 60

// A Score is a player's row of the scoreboard. It lasts from joining to leaving.
type Score struct {
	Name          string `net:"len=24,spawn"`
	Team          uint8  `net:"max=1,spawn"`
	Kills, Deaths uint16
	RespawnAt     uint32            `net:"owner"`
	Soldier       afterimage.Entity `net:"server"`
}

// A Soldier is a player's body for one life.
type Soldier struct {
	Jeep   afterimage.Entity `net:"parent"`
	Team   uint8             `net:"max=1,spawn"`
	Pos    geom.Vec3         `net:"position,step=0.01"`
	Vel    geom.Vec3         `net:"step=0.01,owner"`
	Yaw    float32           `net:"angle,bits=12"`
	Pitch  float32           `net:"min=-1.6,max=1.6,bits=10"`
	Crouch float32           `net:"min=0,max=1,bits=5"`
	Health uint8             `net:"max=100,team"`

	Bullets, Rockets uint8 `net:"owner"`
	// A timer is the tick at which it ends, so it costs no bytes while it runs.
	NextShot, NextDash uint32 `net:"owner"`
}

// A Rocket flies straight until it meets something.
type Rocket struct {
	Pos  geom.Vec3 `net:"position,step=0.01"`
	Vel  geom.Vec3 `net:"velocity,step=0.01"`
	Team uint8     `net:"max=1,spawn"`
}

// A Jeep is owned, and so predicted, by its driver.
type Jeep struct {
	Pos   geom.Vec3 `net:"position,step=0.01"`
	Yaw   float32   `net:"orientation,angle,bits=12"`
	Speed float32   `net:"step=0.01,owner"`
}

// A Pickup goes to the first soldier who touches it.
type Pickup struct {
	Pos  geom.Vec3 `net:"position,step=0.01"`
	Kind string    `net:"enum=ammo|medkit,spawn"`
}

// A Round is the state of the match.
type Round struct {
	Number uint16
	EndsAt uint32
	Kills  [2]uint16 // by team
}

// A Command is a player's input for one tick.
type Command struct {
	Forward, Side int8    `net:"min=-1,max=1"`
	Yaw           float32 `net:"angle,bits=16"`
	Pitch         float32 `net:"min=-1.6,max=1.6,bits=16,keep"`
	Crouch        bool

	Jump, Dash, Fire, Launch, Use bool `net:"press"`
}

// A Kill is a line of the kill feed. It names Scores, since a Soldier may be hidden or gone.
type Kill struct{ Killer, Victim afterimage.Entity }

// A Line is a line of chat. The server fills in Name.
type Line struct {
	Name string `net:"len=24"`
	Text string `net:"len=120"`
}

// A Blast shows where a rocket went off.
type Blast struct {
	Pos geom.Vec3 `net:"step=0.1"`
}

var predicted = afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner}

// The schema and its handles.
var (
	Schema = afterimage.NewSchema("arena", TickRate)

	Scores   = afterimage.Entities[Score](Schema)
	Soldiers = afterimage.Entities[Soldier](Schema, predicted)
	Rockets  = afterimage.Entities[Rocket](Schema, predicted)
	Jeeps    = afterimage.Entities[Jeep](Schema, predicted)
	Pickups  = afterimage.Entities[Pickup](Schema)
	Rounds   = afterimage.Entities[Round](Schema)

	Commands = afterimage.Inputs[Command](Schema)

	Kills  = afterimage.Messages[Kill](Schema)
	Chat   = afterimage.Messages[Line](Schema, afterimage.MessageConfig{Sender: afterimage.FromAnyone, Channel: "chat"})
	Blasts = afterimage.Messages[Blast](Schema, afterimage.MessageConfig{Delivery: afterimage.Unreliable})
)
