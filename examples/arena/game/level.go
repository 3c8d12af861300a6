package game

import (
	"math"

	"github.com/afterimage/afterimage/geom"
)

// The level is a square grid, in which some cells are blocks too high to see over.
const (
	cellSize  = 5
	gridSide  = 24
	cellCount = gridSide * gridSide
	levelSide = cellSize * gridSide
	ceiling   = 20
)

var blocks = func() (b [cellCount]bool) {
	for c := range b {
		x, z := c%gridSide, c/gridSide
		b[c] = z > 2 && z < gridSide-3 && (x*7+z*13+x*z)%6 == 0
	}
	return b
}()

func cellOf(p geom.Vec3) int {
	clamp := func(v float32) int { return max(0, min(gridSide-1, int(v/cellSize))) }
	return clamp(p.Z)*gridSide + clamp(p.X)
}

func centreOf(cell int) geom.Vec3 {
	return geom.Vec3{X: float32(cell%gridSide) + 0.5, Z: float32(cell/gridSide) + 0.5}.Scale(cellSize)
}

// solid reports whether a square around a point touches a block or the level's edge.
func solid(p geom.Vec3, radius float32) bool {
	for _, corner := range [...]geom.Vec3{{X: -1, Z: -1}, {X: 1, Z: -1}, {X: -1, Z: 1}, {X: 1, Z: 1}} {
		if blocks[cellOf(p.Add(corner.Scale(radius)))] {
			return true
		}
	}
	return min(p.X, p.Z) < radius || max(p.X, p.Z) > levelSide-radius
}

// slide moves along each axis in turn, and stops each at a wall. It returns the new position and velocity.
func slide(pos, vel geom.Vec3, radius, dt float32) (_, _ geom.Vec3) {
	for _, along := range [...]geom.Vec3{{X: vel.X}, {Z: vel.Z}} {
		if next := pos.Add(along.Scale(dt)); solid(next, radius) {
			vel = vel.Sub(along)
		} else {
			pos = next
		}
	}
	pos.Y += vel.Y * dt
	return pos, vel
}

// inSight reports whether no block stands between two points. It visits each cell on the way.
func inSight(a, b geom.Vec3) bool {
	// Each axis gives the share of the way at which it next enters a cell, and the share between cells.
	crossings := func(from, to float32) (next, every float64) {
		within, length := math.Mod(float64(from), cellSize), math.Abs(float64(to-from))
		if to >= from {
			within = cellSize - within
		}
		return within / length, cellSize / length
	}
	x, everyX := crossings(a.X, b.X)
	z, everyZ := crossings(a.Z, b.Z)
	for entered := min(x, z); entered < 1; entered = min(x, z) {
		if x < z {
			x += everyX
		} else {
			z += everyZ
		}
		if blocks[cellOf(a.Lerp(b, float32(entered+min(x, z, 1))/2))] {
			return false
		}
	}
	return true
}
