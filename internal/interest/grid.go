// Package interest decides which entities each observer sees: by distance, zone, rule and the game's say-so.
package interest

import (
	"math"
	"math/bits"
	"slices"

	"github.com/afterimage/afterimage/geom"
)

type item struct {
	pos   geom.Vec3
	index int32
}

// A grid finds items near a point. It is built whole by a counting sort, so a row of cells is one run of memory.
// Cells wrap around, so the world needs no bounds; far items that share a cell fail the caller's distance test.
type grid struct {
	pending, items []item
	cells          []int32 // of pending
	starts         []int32
	sideBits       uint
	perCell        float32
	// upright lays the grid over x and y, for 2D worlds and those with z up.
	upright bool
	extent  float32 // the largest of any item
}

func (g *grid) reset() { g.pending, g.extent = g.pending[:0], 0 }

func (g *grid) add(pos geom.Vec3, index int32, extent float32) {
	g.pending = append(g.pending, item{pos, index})
	if extent > g.extent {
		g.extent = extent
	}
}

// build sorts what was added into cells that suit queries of about the given radius, or of any if it is 0.
func (g *grid) build(radius float32) {
	n := len(g.pending)
	g.items, g.cells = slices.Grow(g.items[:0], n)[:n], slices.Grow(g.cells[:0], n)[:n]
	if n == 0 {
		return
	}
	g.sideBits = uint(bits.Len(uint(n))) / 2
	size := g.bounds()
	g.upright = size.Y > size.Z
	cell := (radius + g.extent) / 5
	if radius == 0 {
		cell = max(size.X, size.Y, size.Z) / float32(int(1)<<g.sideBits)
	}
	g.perCell = 1 / max(cell, 1e-6)

	count := 1 << (2 * g.sideBits)
	g.starts = slices.Grow(g.starts[:0], count+2)[:count+2]
	clear(g.starts)
	mask := int64(1)<<g.sideBits - 1
	for i, it := range g.pending {
		u, v := g.plane(it.pos)
		g.cells[i] = int32(g.cell(v)&mask<<g.sideBits | g.cell(u)&mask)
		g.starts[g.cells[i]+2]++
	}
	for c := 2; c < len(g.starts); c++ {
		g.starts[c] += g.starts[c-1]
	}
	for i, it := range g.pending {
		next := &g.starts[g.cells[i]+1]
		g.items[*next] = it
		*next++
	}
}

// bounds measures a sample of the items, which is enough to choose a plane and a cell size.
func (g *grid) bounds() geom.Vec3 {
	low, high := g.pending[0].pos, g.pending[0].pos
	for i := 0; i < len(g.pending); i += 1 + len(g.pending)/64 {
		p := g.pending[i].pos
		low = geom.Vec3{X: min(low.X, p.X), Y: min(low.Y, p.Y), Z: min(low.Z, p.Z)}
		high = geom.Vec3{X: max(high.X, p.X), Y: max(high.Y, p.Y), Z: max(high.Z, p.Z)}
	}
	return high.Sub(low)
}

func (g *grid) plane(p geom.Vec3) (u, v float32) {
	if g.upright {
		return p.X, p.Y
	}
	return p.X, p.Z
}

func (g *grid) cell(coordinate float32) int64 {
	const limit = 1 << 60
	c := math.Floor(float64(coordinate) * float64(g.perCell))
	if c > limit {
		return limit
	} else if c > -limit {
		return int64(c)
	}
	return -limit
}

// runs calls visit with runs of items that together hold all within radius of centre, each once.
func (g *grid) runs(centre geom.Vec3, radius float32, visit func([]item) bool) bool {
	if len(g.items) == 0 {
		return true
	}
	u, v := g.plane(centre)
	radius += 1e-6 * (radius + max(u, -u) + max(v, -v)) // more than rounding can hide
	side := int64(1) << g.sideBits
	first, last := g.cell(v-radius), g.cell(v+radius)
	wraps := last-first >= side
	for row := first; row <= last && row < first+side; row++ {
		// A row is only as wide as the circle is there.
		half := radius
		if near := max(float64(row)/float64(g.perCell)-float64(v), float64(v)-float64(row+1)/float64(g.perCell)); near > 0 && !wraps {
			half = float32(math.Sqrt(max(float64(radius)*float64(radius)-near*near, 0)))
		}
		starts := g.starts[row&(side-1)<<g.sideBits:]
		from := g.cell(u - half)
		to := from&(side-1) + min(g.cell(u+half)-from+1, side)
		if !visit(g.items[starts[from&(side-1)]:starts[min(to, side)]]) {
			return false
		}
		if to > side && !visit(g.items[starts[0]:starts[to-side]]) {
			return false
		}
	}
	return true
}
