package plain20

// grid sorts points by cell each tick, by counting, so that a row of cells is one contiguous run.
type grid struct {
	columns int
	starts  []int32 // after rebuild, cell c holds sorted[starts[c]:starts[c+1]]
	sorted  []point
}

func newGrid(side float64, entities int) *grid {
	columns := int(side/cellSize) + 1
	return &grid{columns: columns, starts: make([]int32, columns*columns+2), sorted: make([]point, entities)}
}

// index returns the row or column of a coordinate.
func (g *grid) index(v float32) int { return max(0, min(g.columns-1, int(v/cellSize))) }

func (g *grid) cell(s point) int { return g.index(s.z)*g.columns + g.index(s.x) }

func (g *grid) rebuild(points []point) {
	clear(g.starts)
	for _, s := range points {
		g.starts[g.cell(s)+2]++
	}
	for c := 2; c < len(g.starts); c++ {
		g.starts[c] += g.starts[c-1]
	}
	for _, s := range points {
		next := &g.starts[g.cell(s)+1]
		g.sorted[*next] = s
		*next++
	}
}

// run returns the points of one row's cells, from column left to column right inclusive.
func (g *grid) run(row, left, right int) []point {
	return g.sorted[g.starts[row*g.columns+left]:g.starts[row*g.columns+right+1]]
}
