// Package conformance is a game that uses all of the protocol, to test clients in other languages against.
//
// Those clients and testdata/golden.json know its types, fields and orders by name, so the names must stay. A seed
// always gives the same game. Start at Game.Step, and at Game.Truth for what a client's values are compared with.
package conformance

import (
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// TickRate is the game's.
const TickRate = 30

// An Item is a struct within containers.
type Item struct {
	Name   string `net:"len=12"`
	Count  int16  `net:"min=-3,max=900"`
	Holder afterimage.Entity
}

// Plain has a field of each kind that does not blend.
type Plain struct {
	On     bool
	Small  int8 `net:"min=-5,max=5"`
	Whole  int32
	Word   uint32
	Long   int64
	Huge   uint64
	Ranged int64  `net:"min=-1000000000000,max=1000000000000"`
	Mood   uint8  `net:"enum=calm|cross"`
	Colour string `net:"enum=red|green"`
	Beast  string `net:"table=beasts"`
	When   time.Time
	Text   string `net:"len=40"`
	Data   []byte `net:"len=3000"`
	Pair   [2]int8
	Grid   [20]bool
	Items  []Item                      `net:"len=3"`
	Scores map[string]uint8            `net:"len=4"`
	Links  map[int16]afterimage.Entity `net:"len=3"`
	Friend afterimage.Entity
}

// Floats has a field of each kind that does.
type Floats struct {
	Fuel     float32   `net:"min=0,max=1,bits=8"`
	Lean     geom.Vec2 `net:"min=-1,max=1,bits=9"`
	Yaw      float32   `net:"angle,bits=9"`
	Heading  float64   `net:"angle"`
	Rot      geom.Quat `net:"bits=10"`
	ExactRot geom.Quat
	Single   float32
	Double   float64
	Snapped  float32 `net:"step=0.5,snap"`
}

// A Medley has a field of every kind and audience.
type Medley struct {
	Tag    uint16    `net:"spawn"`
	Pos    geom.Vec3 `net:"position,step=0.01"`
	Floats Floats
	Plain  Plain
	Stage  uint16  `net:"reliable"`
	Secret float32 `net:"owner,step=0.1"`
	Rumour uint8   `net:"others"`
	Plan   string  `net:"team,len=40"`
	Hidden uint8   `net:"server"`
}

// A Walker moves, alone or on another.
type Walker struct {
	Tag    uint16
	Parent afterimage.Entity `net:"parent"`
	Pos    geom.Vec3         `net:"position,step=0.01"`
	Yaw    float32           `net:"orientation,angle,bits=10"`
}

// A Ship is predicted by its owner.
type Ship struct {
	Pos   geom.Vec3 `net:"position,step=0.01"`
	Shots uint16
}

// A Rocket is a predicted spawn.
type Rocket struct {
	Pos geom.Vec3 `net:"position,step=0.01"`
	Vel geom.Vec3 `net:"velocity,step=0.01"`
}

// A Cursor is moved by its client, up to X = 50.
type Cursor struct {
	Pos  geom.Vec2 `net:"position,step=0.01"`
	Note string    `net:"len=20"`
}

// A Board has no motions. One of its tiles changes in each tick.
type Board struct {
	Tiles []uint16 `net:"len=250000"`
}

// A Stick flies a Ship.
type Stick struct {
	X    int8
	Fire bool `net:"press"`
}

// A Parcel is sent back to whoever sends it. The server also sends some of its own.
type Parcel struct {
	Floats Floats
	Plain  Plain
}

// A Ping is unreliable, and is sent back too.
type Ping struct{ N uint16 }

// An Order steers the game. See Game.Apply.
type Order struct{ Do string }

// A Sum is a request, which is refused if it is negative.
type Sum struct{ A, B int16 }

// A Total answers a Sum.
type Total struct{ Value int32 }

var (
	// Schema is the game's.
	Schema = afterimage.NewSchema("specimen", TickRate).Strings("beasts", beasts...)
	beasts = []string{"ox", "émeu"}

	predicted = afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner}
	anyone    = afterimage.MessageConfig{Sender: afterimage.FromAnyone}

	medleys = afterimage.Entities[Medley](Schema)
	walkers = afterimage.Entities[Walker](Schema)
	ships   = afterimage.Entities[Ship](Schema, predicted)
	rockets = afterimage.Entities[Rocket](Schema, predicted)
	cursors = afterimage.Entities[Cursor](Schema)
	boards  = afterimage.Entities[Board](Schema)
	sticks  = afterimage.Inputs[Stick](Schema)
	parcels = afterimage.Messages[Parcel](Schema, anyone)
	orders  = afterimage.Messages[Order](Schema, anyone)
	sums    = afterimage.Requests[Sum, Total](Schema, afterimage.RequestConfig{Channel: "sums"})
	pings   = afterimage.Messages[Ping](Schema,
		afterimage.MessageConfig{Sender: afterimage.FromAnyone, Delivery: afterimage.Unreliable})
)
