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

// Origin is the transform of the world itself.
var Origin = Transform{rot: quat{3: 1}}

// upAxis is what an angle turns about: Y in space, and Z in the plane.
func upAxis(l *schema.Layout) int { return 4 - l.Motions[l.Position].Dims }

// ReadTransform builds a Transform from the components of a layout's position and orientation, which read gets by motion.
func ReadTransform(l *schema.Layout, read func(motion int) [4]float64) Transform {
	t := Origin
	if l.Position >= 0 {
		t.pos = read(l.Position)
	}
	if l.Orientation < 0 {
		return t
	}
	if q := read(l.Orientation); l.Motions[l.Orientation].Shape == schema.Angle {
		t.rot[upAxis(l)], t.rot[3] = math.Sincos(q[0] / 2)
	} else if length := math.Sqrt(q[0]*q[0] + q[1]*q[1] + q[2]*q[2] + q[3]*q[3]); length > 0 {
		t.rot = quat{q[0] / length, q[1] / length, q[2] / length, q[3] / length}
	}
	return t
}

// TransformOf returns the Transform within a pose.
func TransformOf(l *schema.Layout, pose []float64) Transform {
	return ReadTransform(l, func(motion int) (components [4]float64) {
		m := &l.Motions[motion]
		copy(components[:m.Dims], pose[m.Pose:])
		return components
	})
}

// Into undoes TransformOf, as Write does ReadTransform.
func (t Transform) Into(l *schema.Layout, pose []float64) {
	t.Write(l, func(motion int, components [4]float64) {
		m := &l.Motions[motion]
		copy(pose[m.Pose:], components[:m.Dims])
	})
}

// Write undoes ReadTransform, for a layout with a position. An angle keeps only the turn about its axis.
func (t Transform) Write(l *schema.Layout, write func(motion int, components [4]float64)) {
	write(l.Position, t.pos)
	switch {
	case l.Orientation < 0:
	case l.Motions[l.Orientation].Shape == schema.Angle:
		write(l.Orientation, [4]float64{arc(0, 2*math.Atan2(t.rot[upAxis(l)], t.rot[3]))})
	default:
		write(l.Orientation, t.rot)
	}
}

// Mul returns the transform of something that is at local within t.
func (t Transform) Mul(local Transform) Transform {
	p := t.rot.rotate(local.pos)
	return Transform{[4]float64{t.pos[0] + p[0], t.pos[1] + p[1], t.pos[2] + p[2]}, product(&t.rot, &local.rot)}
}

// Within returns t as seen from another transform.
func (t Transform) Within(parent Transform) Transform {
	back, from := parent.rot.conjugate(), parent.pos
	shift := [4]float64{t.pos[0] - from[0], t.pos[1] - from[1], t.pos[2] - from[2]}
	return Transform{back.rotate(shift), product(&back, &t.rot)}
}

// Position returns the transform's X, Y and Z.
func (t Transform) Position() [3]float64 { return [3]float64(t.pos[:]) }

// Geom rounds the transform to float32.
func (t Transform) Geom() geom.Transform {
	return geom.Transform{
		Pos: geom.Vec3{X: float32(t.pos[0]), Y: float32(t.pos[1]), Z: float32(t.pos[2])},
		Rot: geom.Quat{X: float32(t.rot[0]), Y: float32(t.rot[1]), Z: float32(t.rot[2]), W: float32(t.rot[3])},
	}
}

func (q quat) conjugate() quat { return quat{-q[0], -q[1], -q[2], q[3]} }

func (q quat) rotate(v quat) quat {
	half, back := product(&q, &v), q.conjugate()
	turned := product(&half, &back)
	return quat{turned[0], turned[1], turned[2]}
}
