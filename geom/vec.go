// Package geom holds the vectors and rotations that a game replicates, and the few operations it needs on them.
//
// Everything is float32 and passed by value. Angles are in radians, and rotations follow the right-hand rule.
// Results may differ in the last bit between processors.
package geom

import "math"

// Vec2 is a point or direction in the plane.
type Vec2 struct{ X, Y float32 }

// Add returns v + w.
func (v Vec2) Add(w Vec2) Vec2 { return Vec2{v.X + w.X, v.Y + w.Y} }

// Sub returns v − w.
func (v Vec2) Sub(w Vec2) Vec2 { return Vec2{v.X - w.X, v.Y - w.Y} }

// Scale returns v multiplied by s.
func (v Vec2) Scale(s float32) Vec2 { return Vec2{v.X * s, v.Y * s} }

// Dot returns the dot product of v and w.
func (v Vec2) Dot(w Vec2) float32 { return v.X*w.X + v.Y*w.Y }

// Cross returns the signed area that v and w span: positive if w lies anticlockwise of v.
func (v Vec2) Cross(w Vec2) float32 { return v.X*w.Y - v.Y*w.X }

// Length returns the length of v.
func (v Vec2) Length() float32 { return sqrt(v.Dot(v)) }

// Distance returns the distance between v and w.
func (v Vec2) Distance(w Vec2) float32 { return v.Sub(w).Length() }

// Normalize returns v with length 1. The zero vector stays zero.
func (v Vec2) Normalize() Vec2 { return v.Scale(inverseSqrt(v.Dot(v))) }

// Lerp returns the point a fraction t of the way from v to w. Outside 0 to 1 it extrapolates.
func (v Vec2) Lerp(w Vec2, t float32) Vec2 { return Vec2{v.X + (w.X-v.X)*t, v.Y + (w.Y-v.Y)*t} }

// Vec3 is a point or direction in space.
type Vec3 struct{ X, Y, Z float32 }

// Add returns v + w.
func (v Vec3) Add(w Vec3) Vec3 { return Vec3{v.X + w.X, v.Y + w.Y, v.Z + w.Z} }

// Sub returns v − w.
func (v Vec3) Sub(w Vec3) Vec3 { return Vec3{v.X - w.X, v.Y - w.Y, v.Z - w.Z} }

// Scale returns v multiplied by s.
func (v Vec3) Scale(s float32) Vec3 { return Vec3{v.X * s, v.Y * s, v.Z * s} }

// Dot returns the dot product of v and w.
func (v Vec3) Dot(w Vec3) float32 { return v.X*w.X + v.Y*w.Y + v.Z*w.Z }

// Cross returns the cross product v × w.
func (v Vec3) Cross(w Vec3) Vec3 {
	return Vec3{v.Y*w.Z - v.Z*w.Y, v.Z*w.X - v.X*w.Z, v.X*w.Y - v.Y*w.X}
}

// Length returns the length of v.
func (v Vec3) Length() float32 { return sqrt(v.Dot(v)) }

// Distance returns the distance between v and w.
func (v Vec3) Distance(w Vec3) float32 { return v.Sub(w).Length() }

// Normalize returns v with length 1. The zero vector stays zero.
func (v Vec3) Normalize() Vec3 { return v.Scale(inverseSqrt(v.Dot(v))) }

// Lerp returns the point a fraction t of the way from v to w. Outside 0 to 1 it extrapolates.
func (v Vec3) Lerp(w Vec3, t float32) Vec3 {
	return Vec3{v.X + (w.X-v.X)*t, v.Y + (w.Y-v.Y)*t, v.Z + (w.Z-v.Z)*t}
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// inverseSqrt maps 0 to 0, so that normalizing nothing never yields NaN.
func inverseSqrt(x float32) float32 {
	if x == 0 {
		return 0
	}
	return float32(1 / math.Sqrt(float64(x)))
}
