package pose

import (
	"math"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/schema"
)

// A Transform is an entity's position and orientation, within its parent or in the world. It is in float64, so that
// changing parents loses nothing of an exact position.
type Transform struct {
	pos [4]float64
	rot quat
}

// Origin is the frame of the world itself.
var Origin = Transform{rot: quat{3: 1}}

// upAxis is what an angle turns about: Y in space, and Z in the plane.
func upAxis(l *schema.Layout) int { return 4 - l.Motions[l.Position].Dims }

// ReadTransform builds a Frame from the components of a layout's position and orientation, which read gets by motion.
func ReadTransform(l *schema.Layout, read func(motion int) [4]float64) Transform {
	f := Origin
	if l.Position >= 0 {
		f.pos = read(l.Position)
	}
	if l.Orientation < 0 {
		return f
	}
	if q := read(l.Orientation); l.Motions[l.Orientation].Shape == schema.Angle {
		f.rot[upAxis(l)], f.rot[3] = math.Sincos(q[0] / 2)
	} else if length := math.Sqrt(q[0]*q[0] + q[1]*q[1] + q[2]*q[2] + q[3]*q[3]); length > 0 {
		f.rot = quat{q[0] / length, q[1] / length, q[2] / length, q[3] / length}
	}
	return f
}

// TransformOf returns the Frame within a pose.
func TransformOf(l *schema.Layout, pose []float64) Transform {
	return ReadTransform(l, func(motion int) (components [4]float64) {
		m := &l.Motions[motion]
		copy(components[:m.Dims], pose[m.Pose:])
		return components
	})
}

// Into undoes FrameOf, as Write does ReadFrame.
func (f Transform) Into(l *schema.Layout, pose []float64) {
	f.Write(l, func(motion int, components [4]float64) {
		m := &l.Motions[motion]
		copy(pose[m.Pose:], components[:m.Dims])
	})
}

// Write undoes ReadFrame, for a layout with a position. An angle keeps only the turn about its axis.
func (f Transform) Write(l *schema.Layout, write func(motion int, components [4]float64)) {
	write(l.Position, f.pos)
	switch {
	case l.Orientation < 0:
	case l.Motions[l.Orientation].Shape == schema.Angle:
		write(l.Orientation, [4]float64{arc(0, 2*math.Atan2(f.rot[upAxis(l)], f.rot[3]))})
	default:
		write(l.Orientation, f.rot)
	}
}

// Mul returns the frame of something that is at local within f.
func (f Transform) Mul(local Transform) Transform {
	p := f.rot.rotate(local.pos)
	return Transform{[4]float64{f.pos[0] + p[0], f.pos[1] + p[1], f.pos[2] + p[2]}, product(&f.rot, &local.rot)}
}

// Within returns f as seen from another frame.
func (f Transform) Within(parent Transform) Transform {
	back, from := parent.rot.conjugate(), parent.pos
	shift := [4]float64{f.pos[0] - from[0], f.pos[1] - from[1], f.pos[2] - from[2]}
	return Transform{back.rotate(shift), product(&back, &f.rot)}
}

// Position returns the frame's X, Y and Z.
func (f Transform) Position() [3]float64 { return [3]float64(f.pos[:]) }

// Geom rounds the frame to float32.
func (f Transform) Geom() geom.Transform {
	return geom.Transform{
		Pos: geom.Vec3{X: float32(f.pos[0]), Y: float32(f.pos[1]), Z: float32(f.pos[2])},
		Rot: geom.Quat{X: float32(f.rot[0]), Y: float32(f.rot[1]), Z: float32(f.rot[2]), W: float32(f.rot[3])},
	}
}

func (q quat) conjugate() quat { return quat{-q[0], -q[1], -q[2], q[3]} }

func (q quat) rotate(v quat) quat {
	half, back := product(&q, &v), q.conjugate()
	turned := product(&half, &back)
	return quat{turned[0], turned[1], turned[2]}
}
