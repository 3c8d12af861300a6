package geom_test

import (
	"math"
	"testing"

	"github.com/afterimage/afterimage/geom"
)

func TestTransformsTurnThenMoveAndCanBeUndone(t *testing.T) {
	ship := geom.Transform{Pos: geom.Vec3{X: 10}, Rot: geom.AxisAngle(geom.Vec3{Z: 1}, math.Pi/2)}
	seat := geom.Transform{Pos: geom.Vec3{X: 2}, Rot: geom.AxisAngle(geom.Vec3{X: 1}, math.Pi/2)}
	placed := ship.Mul(seat)
	if got, want := placed.Apply(geom.Vec3{Y: 1}), (geom.Vec3{X: 10, Y: 2, Z: 1}); got.Distance(want) > 1e-5 {
		t.Errorf("the point is at %v, want %v", got, want)
	}
	if back := ship.Inverse().Mul(placed); back.Pos.Distance(seat.Pos) > 1e-5 || back.Rot.Angle(seat.Rot) > 1e-5 {
		t.Errorf("got back %v, want %v", back, seat)
	}
}
