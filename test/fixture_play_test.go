package test

import (
	"cmp"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// A Pawn is what a player steers.
type Pawn struct {
	Pos    geom.Vec3         `net:"position,step=0.01"`
	Speed  float32           `net:"step=0.1,owner"`
	Deck   afterimage.Entity `net:"parent"`
	Shots  int32
	Jammed bool `net:"server"` // its shots are refused, which no client can foresee
}

// A Shell is what a Pawn fires.
type Shell struct {
	Pos geom.Vec3 `net:"position,step=0.01"`
	Age uint8
}

// A Pad is a player's input.
type Pad struct {
	X    int8
	Mark float32
	Fire bool `net:"press"`
}

// A yard is a game of pawns that each player predicts. Crates are walls that stop them.
type yard struct {
	*game[Pawn]
	shells afterimage.EntityType[Shell]
	pads   afterimage.InputType[Pad]
	// inputs holds what the server has run for the pawns, and sounds counts first runs of a shot on clients.
	inputs []afterimage.Input[Pad]
	sounds int
}

func newYard(t *testing.T, s setup) *yard {
	y := &yard{}
	s.entity.Prediction = cmp.Or(s.entity.Prediction, afterimage.PredictedByOwner)
	s.declare = func(schema *afterimage.Schema) {
		y.shells = afterimage.Entities[Shell](schema, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
		y.pads = afterimage.Inputs[Pad](schema)
	}
	y.game = newGame[Pawn](t, s)
	y.network.Step = y.step
	return y
}

func (y *yard) step(s *afterimage.Step) {
	for e, pawn := range y.All() {
		in := y.pads.In(s).For(e)
		y.inputs = append(y.inputs, in)
		y.walk(s, e, pawn, in.Value)
	}
	for e, shell := range y.shells.In(s).Simulated() {
		if flyShell(s, e, shell, Pad{}); shell.Age > 15 {
			y.Destroy(e)
		}
	}
}

func (y *yard) walk(s *afterimage.Step, e afterimage.Entity, pawn *Pawn, pad Pad) {
	pawn.Speed += (float32(pad.X) - pawn.Speed) * 5 * s.Dt
	pawn.Pos.X += pawn.Speed * s.Dt
	for _, wall := range y.crateKind.In(s).All() {
		pawn.Pos.X = min(pawn.Pos.X, wall.Pos.X)
	}
	if pad.Fire && !pawn.Jammed {
		pawn.Shots++
		y.shells.In(s).Spawn(e, Shell{Pos: pawn.Pos})
		if s.Server() == nil && !s.Replay {
			y.sounds++
		}
	}
}

func flyShell(s *afterimage.Step, _ afterimage.Entity, shell *Shell, _ Pad) {
	shell.Pos.Z, shell.Age = shell.Pos.Z+10*s.Dt, shell.Age+1
}

// A pilot is a player with a pawn.
type pilot struct {
	*player[Pawn]
	*afterimage.Outbox[Pad]
	shells *afterimage.View[Shell]
	pawn   afterimage.Entity
}

// enter adds a pilot who predicts its own entities, and lets its clocks settle.
func (y *yard) enter(config afterimage.ClientConfig) *pilot {
	return y.enterWith(config, func(p *pilot) {
		afterimage.Predict(p.View, p.Outbox, y.walk)
		afterimage.Predict(p.shells, p.Outbox, flyShell)
	})
}

func (y *yard) enterWith(config afterimage.ClientConfig, predict func(*pilot)) *pilot {
	p := &pilot{player: y.joinWith(config)}
	p.Outbox, p.shells, p.pawn = y.pads.Outbox(p.Client), y.shells.View(p.Client), y.SpawnFor(p.Peer(), Pawn{})
	predict(p)
	p.Set(Pad{})
	y.run(3 * second)
	y.inputs = nil
	return p
}

func (p *pilot) x() float32 { return p.find(p.pawn).Pos.X }

func (p *pilot) corrections() int64 { return p.Client.Stats().Corrections }

// longestStep returns a function that gives the farthest that a point has moved in one of a player's frames.
func longestStep(p *nettest.Player, point func() geom.Vec3) func() float32 {
	last, longest := point(), float32(0)
	p.OnFrame = func() { last, longest = point(), max(longest, point().Distance(last)) }
	return func() float32 { return longest }
}

// count returns how many of the inputs that the server has run pass a test.
func (y *yard) count(test func(afterimage.Input[Pad]) bool) (n int) {
	for _, in := range y.inputs {
		if test(in) {
			n++
		}
	}
	return n
}

func guessed(in afterimage.Input[Pad]) bool { return in.Guessed }
func fired(in afterimage.Input[Pad]) bool   { return in.Value.Fire }
