package geom

import "math"

// Quat is a rotation as a unit quaternion. A quaternion and its negation are the same rotation.
// The zero value is not a unit quaternion: start from [Identity].
type Quat struct{ X, Y, Z, W float32 }

// Identity returns the rotation that changes nothing.
func Identity() Quat { return Quat{W: 1} }

// AxisAngle returns the rotation by angle radians about axis, which may have any length.
// A zero axis gives the identity.
func AxisAngle(axis Vec3, angle float32) Quat {
	if axis == (Vec3{}) {
		return Identity()
	}
	sin, cos := math.Sincos(float64(angle) / 2)
	v := axis.Normalize().Scale(float32(sin))
	return Quat{v.X, v.Y, v.Z, float32(cos)}
}

// Mul returns the rotation that applies r first and then q.
func (q Quat) Mul(r Quat) Quat {
	return Quat{
		q.W*r.X + q.X*r.W + q.Y*r.Z - q.Z*r.Y,
		q.W*r.Y - q.X*r.Z + q.Y*r.W + q.Z*r.X,
		q.W*r.Z + q.X*r.Y - q.Y*r.X + q.Z*r.W,
		q.W*r.W - q.X*r.X - q.Y*r.Y - q.Z*r.Z,
	}
}

// Conjugate returns the rotation that undoes q.
func (q Quat) Conjugate() Quat { return Quat{-q.X, -q.Y, -q.Z, q.W} }

// Dot returns the dot product of q and r.
func (q Quat) Dot(r Quat) float32 { return q.X*r.X + q.Y*r.Y + q.Z*r.Z + q.W*r.W }

// Normalize returns q with length 1, which a long chain of products drifts from. Zero becomes the identity.
func (q Quat) Normalize() Quat {
	s := inverseSqrt(q.Dot(q))
	if s == 0 {
		return Identity()
	}
	return Quat{q.X * s, q.Y * s, q.Z * s, q.W * s}
}

// Rotate returns v rotated by q.
func (q Quat) Rotate(v Vec3) Vec3 {
	axis := Vec3{q.X, q.Y, q.Z}
	t := axis.Cross(v).Scale(2)
	return v.Add(t.Scale(q.W)).Add(axis.Cross(t))
}

// Slerp returns the rotation a fraction t of the way from q to r, along the shortest arc and at constant speed.
func (q Quat) Slerp(r Quat, t float32) Quat {
	a, b := 1-t, t
	cos := float64(q.Dot(r))
	// Between close rotations the sines vanish, and a straight line is as good.
	if math.Abs(cos) < 0.9999 {
		arc := math.Acos(math.Abs(cos))
		a, b = float32(math.Sin(float64(a)*arc)), float32(math.Sin(float64(b)*arc))
	}
	if cos < 0 {
		b = -b
	}
	return Quat{a*q.X + b*r.X, a*q.Y + b*r.Y, a*q.Z + b*r.Z, a*q.W + b*r.W}.Normalize()
}

// Angle returns the angle of the smallest rotation from q to r, from 0 to π.
func (q Quat) Angle(r Quat) float32 {
	// The arc cosine of the dot product would lose small angles to rounding.
	d := q.Conjugate().Mul(r)
	return 2 * float32(math.Atan2(float64(Vec3{d.X, d.Y, d.Z}.Length()), math.Abs(float64(d.W))))
}

// AngleDiff returns a − b the short way round, from −π to π: the turn that takes heading b to heading a.
func AngleDiff(a, b float32) float32 {
	d := float64(a) - float64(b)
	return float32(d - 2*math.Pi*math.Floor(d/(2*math.Pi)+0.5))
}
