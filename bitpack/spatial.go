package bitpack

import (
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/schema/quantize"
)

// Vec2 writes each component as Float does.
func (w *Writer) Vec2(v geom.Vec2, s Scale) {
	w.Float(float64(v.X), s)
	w.Float(float64(v.Y), s)
}

// Vec2 reads a rounded vector.
func (r *Reader) Vec2(s Scale) geom.Vec2 {
	return geom.Vec2{X: float32(r.Float(s)), Y: float32(r.Float(s))}
}

// Vec3 writes each component as Float does.
func (w *Writer) Vec3(v geom.Vec3, s Scale) {
	w.Vec2(geom.Vec2{X: v.X, Y: v.Y}, s)
	w.Float(float64(v.Z), s)
}

// Vec3 reads a rounded vector.
func (r *Reader) Vec3(s Scale) geom.Vec3 {
	return geom.Vec3{X: float32(r.Float(s)), Y: float32(r.Float(s)), Z: float32(r.Float(s))}
}

// Angle writes any finite angle in 1 to 31 bits.
func (w *Writer) Angle(radians float64, bits int) {
	if w.accept(named(quantize.CheckBits(bits, 1))) && w.accept(checkFinite(radians)) {
		reach := int64(quantize.Reach(bits))
		w.Int(int64(quantize.Angle(radians, bits)), -reach-1, reach)
	}
}

// Angle reads an angle within [-π, π).
func (r *Reader) Angle(bits int) float64 {
	if !r.accept(named(quantize.CheckBits(bits, 1))) {
		return 0
	}
	reach := int64(quantize.Reach(bits))
	return float64(r.Int(-reach-1, reach)) * quantize.AngleStep(bits)
}

// Quat writes a rotation in 2 + 3*bits bits, with bits from 2 to 31. The identity is exact, q and -q are written
// alike, and a zero quaternion is written as the identity.
func (w *Writer) Quat(q geom.Quat, bits int) {
	components := [4]float64{float64(q.X), float64(q.Y), float64(q.Z), float64(q.W)}
	for _, c := range components {
		w.accept(checkFinite(c))
	}
	if !w.accept(named(quantize.CheckBits(bits, 2))) {
		return
	}
	var lanes [4]int32
	quantize.Rotation(&components, bits, lanes[:])
	w.Bits(uint64(lanes[0]), 2)
	reach := int64(quantize.Reach(bits))
	for _, lane := range lanes[1:] {
		w.Int(int64(lane), -reach, reach)
	}
}

// Quat reads a rotation of unit length.
func (r *Reader) Quat(bits int) geom.Quat {
	if !r.accept(named(quantize.CheckBits(bits, 2))) {
		return geom.Quat{}
	}
	lanes, reach := [4]int32{int32(r.Bits(2))}, int64(quantize.Reach(bits))
	for i := range 3 {
		lanes[i+1] = int32(r.Int(-reach, reach))
	}
	if r.err != nil {
		return geom.Quat{}
	}
	var q [4]float64
	quantize.RotationValue(lanes[:], quantize.RotationStep(bits), q[:])
	return geom.Quat{X: float32(q[0]), Y: float32(q[1]), Z: float32(q[2]), W: float32(q[3])}
}
