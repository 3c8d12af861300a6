package bench

import (
	"iter"
	"math"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/files/trace"
)

// A scene is the truth that is replicated. Entities are numbered from 0, and times are in ticks from 1.
// After the last measured tick it stands still, so that clients can settle.
type scene interface {
	size() int
	rotation() trace.Rotation
	// advance makes a tick the present.
	advance(tick int64)
	// changing yields the entities that are there now, or were in the last tick.
	changing() iter.Seq[int]
	// present returns an entity as the game has it now.
	present(entity int) state
	// covers reports whether at and visible can answer for a time.
	covers(tick float64) bool
	// at returns an entity's true pose. It fails if there is none to compare a frame with.
	at(entity int, tick float64) (trace.Pose, bool)
	// visible yields what a client should see, found by brute force.
	visible(client int, tick float64) iter.Seq[int]
}

type state struct {
	trace.Pose
	health, anim  uint8
	alive, jumped bool
	target        afterimage.Entity
}

// A model is a struct that a game would declare for the scene's entities.
type model[T any] interface {
	of(state) T
	pose() trace.Pose
}

type walker struct {
	Position geom.Vec3 `net:"position,step=0.01"`
	Yaw      float32   `net:"angle,bits=9"`
	Health   uint8     `net:"max=100"`
	Anim     uint8     `net:"max=2"`
}

func (walker) of(s state) walker { return walker{s.Position(), float32(s.Yaw), s.health, s.anim} }

func (w walker) pose() trace.Pose { return yawPose(w.Position, w.Yaw) }

func yawPose(p geom.Vec3, yaw float32) trace.Pose {
	return trace.Pose{X: float64(p.X), Y: float64(p.Y), Z: float64(p.Z), Yaw: float64(yaw)}
}

// A soldier moves as a walker does, and has the fields that real games add.
type soldier struct {
	Position geom.Vec3 `net:"position,step=0.01"`
	Rotation geom.Quat `net:"bits=10"`
	Health   uint8     `net:"max=100"`
	Anim     uint8     `net:"max=2"`
	Target   afterimage.Entity
	Name     string `net:"len=16"`
	Ammo     uint8  `net:"owner"`
}

func (soldier) of(s state) soldier {
	return soldier{s.Position(), yawQuat(s.Yaw), s.health, s.anim, s.target, "soldier", s.health}
}

func (s soldier) pose() trace.Pose {
	pose := yawPose(s.Position, 0)
	pose.Quat = s.Rotation
	return pose
}

func yawQuat(yaw float64) geom.Quat {
	sin, cos := math.Sincos(yaw / 2)
	return geom.Quat{Y: float32(sin), W: float32(cos)}
}

// A place keeps its centimetres even in map coordinates, far from the origin.
type place struct{ X, Y, Z float64 }

type point struct {
	Position place `net:"position,step=0.01"`
}

func (point) of(s state) point { return point{place{s.X, s.Y, s.Z}} }

func (p point) pose() trace.Pose {
	return trace.Pose{X: p.Position.X, Y: p.Position.Y, Z: p.Position.Z}
}

type upright struct {
	Position place   `net:"position,step=0.01"`
	Yaw      float32 `net:"angle,bits=9"`
}

func (upright) of(s state) upright { return upright{place{s.X, s.Y, s.Z}, float32(s.Yaw)} }

func (u upright) pose() trace.Pose {
	return trace.Pose{X: u.Position.X, Y: u.Position.Y, Z: u.Position.Z, Yaw: float64(u.Yaw)}
}

type body struct {
	Position place     `net:"position,step=0.01"`
	Rotation geom.Quat `net:"bits=10"`
}

func (body) of(s state) body { return body{place{s.X, s.Y, s.Z}, s.Quat} }

func (b body) pose() trace.Pose {
	return trace.Pose{X: b.Position.X, Y: b.Position.Y, Z: b.Position.Z, Quat: b.Rotation}
}
