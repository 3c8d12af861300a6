package interest

import (
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server/world"
)

// nearCrossing has a bit for each of up to 64 entities that is beyond its bound, or so near it that rounding might
// tell. The bits after those mean nothing. It needs AVX2, and reads a CullInfo's first four floats.
//
//go:noescape
func nearCrossing(infos *world.CullInfo, size uintptr, indexes []int32, bounds *float32, from *geom.Vec3) uint64
