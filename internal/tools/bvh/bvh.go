// Package bvh reads motion capture clips in the Biovision Hierarchy format, to give examples/crowd real motion.
// No file makes it panic, or take memory out of proportion to its size. Start at Parse.
package bvh

import (
	"math"

	"github.com/afterimage/afterimage/geom"
)

// A Clip is a skeleton and its motion.
type Clip struct {
	// Joints lists parents before their children.
	Joints       []Joint
	FrameSeconds float64
	// Frames holds each joint's offset from its parent, in each frame. There is at least one.
	Frames [][]geom.Transform
}

// A Joint is one bone of the skeleton.
type Joint struct {
	Name   string
	Parent int // or -1
	Offset geom.Vec3
	// Tip is where the bone ends: at its end site, or else at its first child.
	Tip geom.Vec3

	channels []channel
}

type channel struct {
	axis  geom.Vec3
	turns bool
}

// Seconds returns the time from the first frame to the last.
func (c *Clip) Seconds() float64 { return float64(len(c.Frames)-1) * c.FrameSeconds }

// Pose returns a joint's offset at a time that is not negative. It blends between frames, and loops.
func (c *Clip) Pose(joint int, seconds float64) geom.Transform {
	if len(c.Frames) == 1 {
		return c.Frames[0][joint]
	}
	frame, part := math.Modf(math.Mod(seconds/c.FrameSeconds, float64(len(c.Frames)-1)))
	from, to := c.Frames[int(frame)][joint], c.Frames[int(frame)+1][joint]
	return geom.Transform{Pos: from.Pos.Lerp(to.Pos, float32(part)), Rot: from.Rot.Slerp(to.Rot, float32(part))}
}
