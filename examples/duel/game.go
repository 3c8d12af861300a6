package main

import (
	"encoding/binary"
	"hash/fnv"

	"github.com/afterimage/afterimage/fixed"
	"github.com/afterimage/afterimage/lockstep"
)

// Distances are in metres, and speeds are per tick.
const (
	tickRate = 60

	arenaRadius = 20 * fixed.One
	shipRadius  = fixed.One
	turnSpeed   = fixed.Pi / 50
	thrust      = fixed.One / 80
	drag        = fixed.One * 24 / 25
	shotSpeed   = fixed.One * 3 / 4
	shotTicks   = 40
)

// A Stick is all that travels: one byte, when it changes.
type Stick struct {
	Turn         int8 `net:"min=-1,max=1"`
	Thrust, Fire bool
}

var schema = lockstep.NewSchema[Stick]("duel 1", tickRate)

// A Duel is the whole state of the game. It holds no floats, pointers or maps, so it is easy to keep deterministic.
type Duel struct {
	Ships [2]Ship
	Luck  fixed.Rand
}

// A Ship has one shot in the air at most.
type Ship struct {
	Pos, Vel fixed.Vec2
	Heading  fixed.Num
	Shot     Shot
	Score    int32
}

// A Shot flies while it has ticks left.
type Shot struct {
	Pos, Vel  fixed.Vec2
	TicksLeft int32
}

func newDuel() *Duel {
	d := &Duel{Luck: fixed.Rand{State: 7}}
	d.respawn(&d.Ships[0])
	d.respawn(&d.Ships[1])
	return d
}

// Step runs one tick. An absent or stalled player's stick is at rest, so that ship drifts.
func (d *Duel) Step(step *lockstep.Step[Stick]) {
	for seat := range d.Ships {
		d.Ships[seat].fly(step.Inputs[seat].Value)
	}
	hit := [2]bool{d.Ships[1].Shot.hits(&d.Ships[0]), d.Ships[0].Shot.hits(&d.Ships[1])}
	for seat := range d.Ships {
		if hit[seat] {
			rival := &d.Ships[1-seat]
			rival.Score++
			rival.Shot.TicksLeft = 0
			d.respawn(&d.Ships[seat])
		}
	}
}

func (s *Ship) fly(stick Stick) {
	s.Heading += turnSpeed * fixed.Num(stick.Turn)
	ahead := fixed.Vec2{X: s.Heading.Cos(), Y: s.Heading.Sin()}
	if stick.Thrust {
		s.Vel = s.Vel.Add(ahead.Scale(thrust))
	}
	s.Vel = s.Vel.Scale(drag)
	s.Pos = s.Pos.Add(s.Vel)
	if s.Pos.Length() > arenaRadius {
		s.Pos = s.Pos.Normalize().Scale(arenaRadius)
	}
	switch {
	case s.Shot.TicksLeft > 0:
		s.Shot.Pos = s.Shot.Pos.Add(s.Shot.Vel)
		s.Shot.TicksLeft--
	case stick.Fire:
		s.Shot = Shot{Pos: s.Pos, Vel: ahead.Scale(shotSpeed), TicksLeft: shotTicks}
	}
}

func (s *Shot) hits(ship *Ship) bool {
	return s.TicksLeft > 0 && s.Pos.Sub(ship.Pos).Length() < shipRadius
}

func (d *Duel) respawn(s *Ship) {
	s.Heading = d.Luck.Range(-fixed.Pi, fixed.Pi)
	s.Pos, s.Vel = fixed.Vec2{X: -arenaRadius}.Rotate(s.Heading), fixed.Vec2{}
}

// Save appends the state.
func (d *Duel) Save(dst []byte) []byte {
	dst, _ = binary.Append(dst, binary.LittleEndian, d) // fails only for a type of no fixed size
	return dst
}

// Load replaces the state.
func (d *Duel) Load(state []byte) error {
	_, err := binary.Decode(state, binary.LittleEndian, d)
	return err
}

// Checksum hashes the state.
func (d *Duel) Checksum() uint64 {
	hash := fnv.New64a()
	hash.Write(d.Save(nil))
	return hash.Sum64()
}

// bot chases its rival and fires when it faces it. It is a player, not a part of the game, so it need not be
// deterministic.
func (d *Duel) bot(seat int) Stick {
	me := &d.Ships[seat]
	toRival := d.Ships[1-seat].Pos.Sub(me.Pos).Rotate(-me.Heading)
	bearing := fixed.Atan2(toRival.Y, toRival.X)
	return Stick{
		Turn:   int8(min(max(bearing/turnSpeed, -1), 1)),
		Thrust: toRival.Length() > 6*fixed.One,
		Fire:   bearing.Abs() < 2*turnSpeed,
	}
}
