package geom_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/afterimage/afterimage/geom"
)

func TestRotationsComposeUndoAndBlend(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	vec := func() geom.Vec3 {
		return geom.Vec3{X: rng.Float32() - 0.5, Y: rng.Float32() - 0.5, Z: rng.Float32() - 0.5}
	}
	for range 1000 {
		q, r := geom.AxisAngle(vec(), 12*rng.Float32()), geom.AxisAngle(vec(), 12*rng.Float32())
		v, part := vec(), rng.Float32()
		between := q.Slerp(r, part)
		for law, miss := range map[string]float32{
			"a product applies both":      q.Mul(r).Rotate(v).Distance(q.Rotate(r.Rotate(v))),
			"the conjugate undoes":        q.Conjugate().Rotate(q.Rotate(v)).Distance(v),
			"slerp keeps a steady speed":  q.Angle(between) - part*q.Angle(r),
			"slerp takes the shorter arc": between.Angle(r) - (1-part)*q.Angle(r),
		} {
			if !(math.Abs(float64(miss)) < 1e-5) {
				t.Fatalf("%s: off by %g for %v and %v", law, miss, q, r)
			}
		}
	}
}

func TestTinyAnglesSurviveRounding(t *testing.T) {
	q := geom.AxisAngle(geom.Vec3{X: 1, Y: 2, Z: 3}, 1)
	r := q.Mul(geom.AxisAngle(geom.Vec3{Z: 1}, 1e-4))
	if got := q.Angle(q.Slerp(r, 0.5)); !(got > 4.9e-5 && got < 5.1e-5) {
		t.Errorf("half of 1e-4 rad is %g", got)
	}
}

func TestZeroNeverBecomesNaN(t *testing.T) {
	if v, w := (geom.Vec2{}).Normalize(), (geom.Vec3{}).Normalize(); v != (geom.Vec2{}) || w != (geom.Vec3{}) {
		t.Errorf("zero vectors normalize to %v and %v", v, w)
	}
	var zero geom.Quat
	for _, q := range []geom.Quat{zero.Normalize(), zero.Slerp(zero, 0.5), geom.AxisAngle(geom.Vec3{}, 1)} {
		if q != geom.Identity() {
			t.Errorf("got %v, want the identity", q)
		}
	}
}
