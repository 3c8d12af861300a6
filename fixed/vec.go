package fixed

import "math/bits"

// Vec2 is a point or a direction in a plane. Each product in its methods is rounded as by Mul, and sums wrap.
type Vec2 struct{ X, Y Num }

// Add returns v + w.
func (v Vec2) Add(w Vec2) Vec2 { return Vec2{v.X + w.X, v.Y + w.Y} }

// Sub returns v - w.
func (v Vec2) Sub(w Vec2) Vec2 { return Vec2{v.X - w.X, v.Y - w.Y} }

// Scale returns v times k.
func (v Vec2) Scale(k Num) Vec2 { return Vec2{v.X.Mul(k), v.Y.Mul(k)} }

// Dot returns the dot product.
func (v Vec2) Dot(w Vec2) Num { return v.X.Mul(w.X) + v.Y.Mul(w.Y) }

// Cross is positive if w points to the left of v.
func (v Vec2) Cross(w Vec2) Num { return v.X.Mul(w.Y) - v.Y.Mul(w.X) }

// Length returns the length, to the nearest step, or Max. The squares within it neither round nor overflow.
func (v Vec2) Length() Num { return Vec3{v.X, v.Y, 0}.Length() }

// Normalize returns v at a length of One, or zero if v is zero.
func (v Vec2) Normalize() Vec2 {
	unit := Vec3{v.X, v.Y, 0}.Normalize()
	return Vec2{unit.X, unit.Y}
}

// Rotate turns v anticlockwise by an angle in radians.
func (v Vec2) Rotate(angle Num) Vec2 {
	sin, cos := angle.Sin(), angle.Cos()
	return Vec2{v.X.Mul(cos) - v.Y.Mul(sin), v.X.Mul(sin) + v.Y.Mul(cos)}
}

// Vec3 is a point or a direction in space. It rounds and overflows as Vec2 does.
type Vec3 struct{ X, Y, Z Num }

// Add returns v + w.
func (v Vec3) Add(w Vec3) Vec3 { return Vec3{v.X + w.X, v.Y + w.Y, v.Z + w.Z} }

// Sub returns v - w.
func (v Vec3) Sub(w Vec3) Vec3 { return Vec3{v.X - w.X, v.Y - w.Y, v.Z - w.Z} }

// Scale returns v times k.
func (v Vec3) Scale(k Num) Vec3 { return Vec3{v.X.Mul(k), v.Y.Mul(k), v.Z.Mul(k)} }

// Dot returns the dot product.
func (v Vec3) Dot(w Vec3) Num { return v.X.Mul(w.X) + v.Y.Mul(w.Y) + v.Z.Mul(w.Z) }

// Cross returns the cross product.
func (v Vec3) Cross(w Vec3) Vec3 {
	return Vec3{v.Y.Mul(w.Z) - v.Z.Mul(w.Y), v.Z.Mul(w.X) - v.X.Mul(w.Z), v.X.Mul(w.Y) - v.Y.Mul(w.X)}
}

// Length returns the length, to the nearest step, or Max. The squares within it neither round nor overflow.
func (v Vec3) Length() Num {
	var high, low, carry uint64
	for _, x := range [...]Num{v.X, v.Y, v.Z} {
		squareHigh, squareLow := bits.Mul64(x.magnitude(), x.magnitude())
		low, carry = bits.Add64(low, squareLow, 0)
		high += squareHigh + carry
	}
	return root(high, low)
}

// Normalize returns v at a length of One, each component within 0.51 steps, or zero if v is zero.
func (v Vec3) Normalize() Vec3 {
	// At this size, the length neither loses digits to rounding nor overflows.
	const workingBits = 40
	if spare := workingBits - bits.Len64(v.X.magnitude()|v.Y.magnitude()|v.Z.magnitude()); spare >= 0 {
		v = Vec3{v.X << spare, v.Y << spare, v.Z << spare}
	} else {
		by := Num(1) << -spare
		v = Vec3{v.X / by, v.Y / by, v.Z / by}
	}
	length := v.Length()
	return Vec3{v.X.Div(length), v.Y.Div(length), v.Z.Div(length)}
}
