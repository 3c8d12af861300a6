package demo

import (
	"math"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/tools/crowd"
)

// A Walker is one of the crowd.
type Walker struct {
	Pos  geom.Vec3 `net:"position,step=0.01"`
	Yaw  float32   `net:"angle,bits=9"`
	Gait uint8     `net:"max=3"` // a crowd.Anim, or fallen
	Look uint8     `net:"spawn"`
	// Server is the number of the one that keeps it, or 0 if there is only one.
	Server uint8 `net:"max=8"`

	// Unexported fields never reach a client, but go with the entity to another server.
	body        crowd.Walker
	fallenUntil int64 // a tick
}

const fallen = uint8(crowd.Run + 1)

// A Player is a person or a bot.
type Player struct {
	Pos   geom.Vec3 `net:"position,step=0.01"`
	Yaw   float32   `net:"angle,bits=10"`
	Name  string    `net:"unpredicted,len=48"`
	Score uint16    `net:"unpredicted"`
	Bot   bool      `net:"spawn"`
	// Server is as a Walker's. It is here, and not in the Field, since a client may be slow to follow its player.
	Server uint8 `net:"unpredicted,max=8"`
	Region uint8 `net:"owner,unpredicted,max=8"`
	// Fallen is set for a bot that has been hit. People stay on their feet.
	Fallen bool `net:"others"`

	fallenUntil int64  // a tick
	guest       string // the name until the player gives one
	settings    Settings
	tally       tally
}

// A Field is the square, from the origin, in which everyone walks. Each region has its own.
type Field struct {
	Side, ViewRadius float32
	Walkers          uint16
	// Borders are where the field is cut along X.
	Borders []float32 `net:"len=7"`

	region, server uint8
	joins          int
}

// A Stick is a player's input. X and Z are a direction in the world.
type Stick struct {
	X, Z int8
	Yaw  float32 `net:"angle,bits=14"`
	Fire bool    `net:"press"`
}

// Settings are what a player has chosen. The tags bound what a page can ask for.
type Settings struct {
	Name                string `net:"len=48"`
	Budget              uint16 // bytes a second, or 0 for none
	ToleranceCm         uint8  `net:"max=100"`
	SkipLagCompensation bool
}

// A Shot tells where a player's beam went.
type Shot struct {
	By       afterimage.Entity
	From, To geom.Vec3 `net:"step=0.05"`
	Hit      bool
}

// A Hit asks the server that keeps a walker or a player to knock it down.
type Hit struct{ Target afterimage.Entity }

// A Meter tells a player its payload in bytes a second, and what the 20-byte scheme would have sent for the same view.
type Meter struct {
	Ours, Plain uint32
	// Rate is the most that the server would send: the budget, or what the link seems to carry.
	Rate uint32
	// Limited is set if updates have had to wait for that.
	Limited bool
	// ByBudget is set if Rate is the budget.
	ByBudget bool
}

// The game's schema, which web/demo/rules.ts mirrors.
var (
	Schema  = afterimage.NewSchema("demo", crowd.DefaultRate)
	Walkers = afterimage.Entities[Walker](Schema)
	Players = afterimage.Entities[Player](Schema, afterimage.EntityConfig{
		Prediction: afterimage.PredictedByOwner, AlwaysVisible: true, Priority: 4,
	})
	fields  = afterimage.Entities[Field](Schema, afterimage.EntityConfig{Priority: 100})
	Sticks  = afterimage.Inputs[Stick](Schema)
	Choices = afterimage.Messages[Settings](Schema, afterimage.MessageConfig{Sender: afterimage.FromAnyone})
	shots   = afterimage.Messages[Shot](Schema, afterimage.MessageConfig{Delivery: afterimage.Unreliable})
	hits    = afterimage.Messages[Hit](Schema)
	meters  = afterimage.Messages[Meter](Schema)
)

const runSpeed = 8 // metres a second

// move is one tick of a player. The page predicts with the same arithmetic, in web/demo/rules.ts.
func move(p *Player, in Stick, side float32, dt float32) {
	x, z := float64(in.X), float64(in.Z)
	stride := runSpeed * float64(dt) / max(math.Sqrt(x*x+z*z), math.MaxInt8)
	along := func(from float32, push float64) float32 {
		return min(max(float32(float64(from)+float64(push*stride)), 0), side)
	}
	p.Pos, p.Yaw = onGround(along(p.Pos.X, x), along(p.Pos.Z, z)), in.Yaw
}

func onGround(x, z float32) geom.Vec3 {
	return geom.Vec3{X: x, Y: float32(crowd.Terrain(float64(x), float64(z))), Z: z}
}
