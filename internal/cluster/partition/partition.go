// Package partition cuts space into boxes, the regions of a world. The outermost have no outer bound, so every point
// is in exactly one. Start at [Map].
package partition

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"sort"
)

// MaxRegions bounds what each server must keep track of.
const MaxRegions = 4096

// A Point is an X, a Y and a Z.
type Point = [3]float64

// A Map has the places at which each axis is cut, in rising order. Regions are numbered along X, then Y, then Z.
type Map [3][]float32

// Check reports what is wrong with the cuts.
func (m *Map) Check() error {
	regions := 1
	for _, cuts := range m {
		for i, cut := range cuts {
			if math.IsNaN(float64(cut)) || math.IsInf(float64(cut), 0) || i > 0 && cut <= cuts[i-1] {
				return errors.New("the borders along each axis must be finite and in rising order")
			}
		}
		regions *= len(cuts) + 1
		if regions > MaxRegions {
			return fmt.Errorf("the borders make over %d regions", MaxRegions)
		}
	}
	return nil
}

// Len counts the regions.
func (m *Map) Len() int { return (len(m[0]) + 1) * (len(m[1]) + 1) * (len(m[2]) + 1) }

func (m *Map) interval(axis int, at float64) int {
	return sort.Search(len(m[axis]), func(i int) bool { return at < float64(m[axis][i]) })
}

func (m *Map) number(x, y, z int) int { return x + (len(m[0])+1)*(y+(len(m[1])+1)*z) }

// Find returns the region of a point. One on a border belongs to the higher side.
func (m *Map) Find(p Point) int {
	return m.number(m.interval(0, p[0]), m.interval(1, p[1]), m.interval(2, p[2]))
}

// A Box is the space between two corners, which may be infinite.
type Box struct{ Min, Max Point }

// Box returns a region's bounds.
func (m *Map) Box(region int) (b Box) {
	for axis, cuts := range m {
		interval := region % (len(cuts) + 1)
		region /= len(cuts) + 1
		b.Min[axis], b.Max[axis] = math.Inf(-1), math.Inf(1)
		if interval > 0 {
			b.Min[axis] = float64(cuts[interval-1])
		}
		if interval < len(cuts) {
			b.Max[axis] = float64(cuts[interval])
		}
	}
	return b
}

// Beyond returns how far a point is outside the box along any one axis, which is negative inside.
func (b *Box) Beyond(p Point) float64 {
	beyond := math.Inf(-1)
	for axis, at := range p {
		beyond = max(beyond, b.Min[axis]-at, at-b.Max[axis])
	}
	return beyond
}

// Near yields the regions that reach to within a distance of a box, along every axis.
func (m *Map) Near(b Box, distance float64) iter.Seq[int] {
	return func(yield func(int) bool) {
		var first, last [3]int
		for axis := range m {
			first[axis], last[axis] = m.interval(axis, b.Min[axis]-distance), m.interval(axis, b.Max[axis]+distance)
		}
		for z := first[2]; z <= last[2]; z++ {
			for y := first[1]; y <= last[1]; y++ {
				for x := first[0]; x <= last[0]; x++ {
					if !yield(m.number(x, y, z)) {
						return
					}
				}
			}
		}
	}
}
