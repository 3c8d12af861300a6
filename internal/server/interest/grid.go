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
	across         int // the axis that the grid leaves out
	dormant        bool
	extent         float32 // the largest of any item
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
	g.chooseCells(radius)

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

// chooseCells sets the cell size and the plane from a sample of the items. Neither goes by the bounds, which one
// outlier or a distant cluster would decide.
func (g *grid) chooseCells(radius float32) {
	const most = 64
	var samples [3][most]float32
	n := min(len(g.pending), most)
	for i := range n {
		const goldenRatio = 0x9e3779b9 // an even stride could fall in step with rows of tiles
		p := g.pending[uint64(uint32(i)*goldenRatio)*uint64(len(g.pending))>>32].pos
		samples[0][i], samples[1][i], samples[2][i] = p.X, p.Y, p.Z
	}
	cell := (radius + g.extent) / 5
	if radius == 0 {
		scratch := samples
		cell = width(scratch[0][:n], scratch[1][:n], scratch[2][:n]) / float32(int(1)<<g.sideBits)
	}
	g.perCell = 1 / max(cell, 1e-6)

	var cells [3]int // that the sample takes up along each axis
	for axis := range samples {
		var taken uint64
		for _, v := range samples[axis][:n] {
			taken |= 1 << (g.cell(v) & 63)
		}
		cells[axis] = bits.OnesCount64(taken)
	}
	g.across = 1
	for _, axis := range [...]int{2, 0} {
		if cells[axis] < cells[g.across] {
			g.across = axis
		}
	}
}

// width estimates how wide a sample would be without its empty stretches, along the axis where it varies most often.
// It overwrites the sample.
func width(axes ...[]float32) (estimate float32) {
	most := 0
	for _, values := range axes {
		slices.Sort(values)
		gaps := slices.Compact(values)
		for i := range len(gaps) - 1 {
			gaps[i] = gaps[i+1] - gaps[i]
		}
		gaps = gaps[:len(gaps)-1]
		slices.Sort(gaps)
		if len(gaps) > most {
			most, estimate = len(gaps), gaps[len(gaps)/2]*float32(len(gaps))
		}
	}
	return estimate
}

func (g *grid) plane(p geom.Vec3) (u, v float32) {
	switch g.across {
	case 1:
		return p.X, p.Z
	case 2:
		return p.X, p.Y
	}
	return p.Y, p.Z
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
func (g *grid) runs(centre geom.Vec3, radius float32, visit func([]item)) {
	if len(g.items) == 0 {
		return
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
		visit(g.items[starts[from&(side-1)]:starts[min(to, side)]])
		if to > side {
			visit(g.items[starts[0]:starts[to-side]])
		}
	}
}
