package interest

import (
	"slices"

	"github.com/afterimage/afterimage/geom"
)

const leafSize = 16

// A Sphere stands for whatever its Index names.
type Sphere struct {
	Centre geom.Vec3
	Radius float32
	Index  int32
}

// A Tree is a k-d tree of spheres. Unlike a grid it suits any spread of places and sizes, but takes longer to build.
// So a node is split only when a search first reaches it, and only one goroutine may search at a time.
type Tree struct {
	spheres []Sphere
	nodes   []node
}

type node struct {
	low, high         geom.Vec3 // of the centres
	smallest, largest float32   // of the radii
	from, to          int32     // in spheres
	left              int32     // the right child follows it
}

// What a node has in place of a left child.
const unsplit, leaf = 0, -1

// Reset empties the tree.
func (t *Tree) Reset() { t.spheres, t.nodes = t.spheres[:0], t.nodes[:0] }

// Add takes spheres with finite coordinates, between Reset and the first search.
func (t *Tree) Add(spheres ...Sphere) { t.spheres = append(t.spheres, spheres...) }

// root reports whether there is a node 0.
func (t *Tree) root() bool {
	if len(t.nodes) == 0 && len(t.spheres) > 0 {
		t.nodes = slices.Grow(t.nodes, len(t.spheres)/4) // enough for all but odd spreads
		t.addNode(0, int32(len(t.spheres)))
	}
	return len(t.nodes) > 0
}

func (t *Tree) addNode(from, to int32) {
	first := &t.spheres[from]
	low, high, smallest, largest := first.Centre, first.Centre, first.Radius, first.Radius
	for _, s := range t.spheres[from:to] {
		low.X, high.X = widen(low.X, high.X, s.Centre.X)
		low.Y, high.Y = widen(low.Y, high.Y, s.Centre.Y)
		low.Z, high.Z = widen(low.Z, high.Z, s.Centre.Z)
		smallest, largest = widen(smallest, largest, s.Radius)
	}
	n := node{low, high, smallest, largest, from, to, unsplit}
	if to-from <= leafSize {
		n.left = leaf
	}
	t.nodes = append(t.nodes, n)
}

// widen is faster than min and max, which must allow for NaN.
func widen(low, high, v float32) (float32, float32) {
	if v < low {
		low = v
	}
	if v > high {
		high = v
	}
	return low, high
}

// children returns a node's left child, or leaf.
func (t *Tree) children(i int32) int32 {
	if t.nodes[i].left == unsplit {
		t.split(i)
	}
	return t.nodes[i].left
}

// split halves a node's longest side. The radius counts as a fourth, so large spheres end up apart from small ones.
func (t *Tree) split(i int32) {
	n := t.nodes[i]
	low := [...]float32{n.low.X, n.low.Y, n.low.Z, n.smallest}
	high := [...]float32{n.high.X, n.high.Y, n.high.Z, n.largest}
	axis := 0
	for a := range low {
		if high[a]-low[a] > high[axis]-low[axis] {
			axis = a
		}
	}
	middle := low[axis]/2 + high[axis]/2
	spheres, below := t.spheres[n.from:n.to], int32(0)
	for j, s := range spheres { // without a branch, which could not be predicted
		v := [...]float32{s.Centre.X, s.Centre.Y, s.Centre.Z, s.Radius}[axis]
		spheres[j], spheres[below] = spheres[below], s
		below += int32(bit(v < middle))
	}
	if below == 0 || int(below) == len(spheres) { // they differ by rounding at most
		t.nodes[i].left = leaf
		return
	}
	t.nodes[i].left = int32(len(t.nodes))
	t.addNode(n.from, n.from+below)
	t.addNode(n.from+below, n.to)
}

// splitAll finishes the tree, so that searches only read it.
func (t *Tree) splitAll() {
	for i := int32(0); t.root() && int(i) < len(t.nodes); i++ {
		t.children(i)
	}
}

// closest returns the point of a node's box that is closest to p.
func (n *node) closest(p geom.Vec3) geom.Vec3 {
	clamp := func(v, low, high float32) float32 {
		if v < low {
			return low
		} else if v > high {
			return high
		}
		return v
	}
	return geom.Vec3{X: clamp(p.X, n.low.X, n.high.X), Y: clamp(p.Y, n.low.Y, n.high.Y), Z: clamp(p.Z, n.low.Z, n.high.Z)}
}

// Search yields the spheres that touch a region, and reports whether yield wanted them all. yield may search too.
func (t *Tree) Search(r *Region, yield func(Sphere) bool) bool {
	return !t.root() || t.search(0, r, yield)
}

func (t *Tree) search(i int32, r *Region, yield func(Sphere) bool) bool {
	if n := &t.nodes[i]; !r.Touches(n.closest(r.Centre), n.largest) {
		return true
	}
	if left := t.children(i); left != leaf {
		return t.search(left, r, yield) && t.search(left+1, r, yield)
	}
	for _, s := range t.spheres[t.nodes[i].from:t.nodes[i].to] {
		if r.Touches(s.Centre, s.Radius) && !yield(s) {
			return false
		}
	}
	return true
}

// nearest2 returns the squared distance from p to the nearest centre under a node, or best if that is less.
func (t *Tree) nearest2(i int32, p geom.Vec3, best float32) float32 {
	near := t.children(i)
	if near == leaf {
		n := &t.nodes[i]
		if n.low == n.high {
			return min(best, distance2(n.low, p)) // any number may share one place
		}
		for _, s := range t.spheres[n.from:n.to] {
			if d := distance2(s.Centre, p); d < best {
				best = d
			}
		}
		return best
	}
	far := near + 1
	toNear, toFar := distance2(t.nodes[near].closest(p), p), distance2(t.nodes[far].closest(p), p)
	if toFar < toNear {
		near, far, toNear, toFar = far, near, toFar, toNear
	}
	if toNear < best {
		best = t.nearest2(near, p, best)
	}
	if toFar < best {
		best = t.nearest2(far, p, best)
	}
	return best
}

// cover calls visit with spheres of at most a given radius that together hold every centre under a node.
func (t *Tree) cover(i int32, most float32, visit func(centre geom.Vec3, radius float32)) {
	n := t.nodes[i]
	centre := n.low.Lerp(n.high, 0.5)
	below, above := centre.Sub(n.low), n.high.Sub(centre) // which differ, since the centre is rounded
	half := geom.Vec3{X: max(below.X, above.X), Y: max(below.Y, above.Y), Z: max(below.Z, above.Z)}
	if radius := half.Length(); radius <= most {
		visit(centre, radius)
	} else if left := t.children(i); left != leaf {
		t.cover(left, most, visit)
		t.cover(left+1, most, visit)
	} else {
		for _, s := range t.spheres[n.from:n.to] {
			visit(s.Centre, 0)
		}
	}
}
