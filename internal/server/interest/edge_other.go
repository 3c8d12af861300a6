//go:build !amd64

package interest

import (
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server/world"
)

func nearCrossing(*world.CullInfo, uintptr, []int32, *float32, *geom.Vec3) uint64 { return ^uint64(0) }
