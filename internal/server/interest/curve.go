package interest

import (
	"math"

	"github.com/afterimage/afterimage/geom"
)

// CurveIndex returns a point's place along a curve that winds through cells of a given size (Morton order).
// Points that are close on the curve are close in the world.
func CurveIndex(p geom.Vec3, cell float32) (index uint64) {
	if cell == 0 {
		return 0
	}
	const bitsEach = 21
	for axis, v := range [...]float32{p.X, p.Y, p.Z} {
		at := uint64(int64(math.Floor(float64(v/cell))) + 1<<(bitsEach-1))
		for bit := range bitsEach {
			index |= at >> bit & 1 << (3*bit + axis)
		}
	}
	return index
}
