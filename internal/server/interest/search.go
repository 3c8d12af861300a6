package interest

import (
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A Region is a sphere, or a box if Box is set.
type Region struct {
	Centre geom.Vec3
	Radius float32
	Box    bool
	Half   geom.Vec3 // of the box's size
}

// Box returns the region between two corners.
func Box(corner, opposite geom.Vec3) Region {
	half := opposite.Sub(corner).Scale(0.5)
	return Region{
		Centre: corner.Add(half), Box: true,
		Half: geom.Vec3{X: max(half.X, -half.X), Y: max(half.Y, -half.Y), Z: max(half.Z, -half.Z)},
	}
}

// Touches reports whether a sphere meets the region.
func (r *Region) Touches(centre geom.Vec3, radius float32) bool {
	d := centre.Sub(r.Centre)
	if r.Box {
		outside := func(d, half float32) float32 { return max(max(d, -d)-half, 0) }
		d = geom.Vec3{X: outside(d.X, r.Half.X), Y: outside(d.Y, r.Half.Y), Z: outside(d.Z, r.Half.Z)}
	}
	reach := r.Radius + radius
	return reach >= 0 && d.Dot(d) <= reach*reach
}

// A searchTrees serves the game's own searches among the entities of one type, or of all. The layers' grids cost nothing
// more to use, but do not suit many zones or types, or an odd spread. So once searches have wasted about as much in
// them as trees take to fill, the frame's other searches use trees.
type searchTrees struct {
	wasted                   int // in items scanned
	awake, dormant           Tree
	awakeReady, dormantReady bool
}

// What searching a layer costs, and a tree for each search and each entity found, in items scanned.
const layerCost, searchCost, findCost = 8, 64, 8

// Search yields each live entity of a Kind, or of any if that is nil, that touches a region in any zone. It reports
// whether yield wanted them all. Only one goroutine may search at a time.
func (x *Index) Search(k *world.Kind, r Region, yield func(*world.Entity) bool) bool {
	if len(x.layers) == 0 {
		return true
	}
	trees := x.treesOf(k)
	if trees.wasted > 4*x.awake {
		return x.searchInTrees(trees, k, &r, yield)
	}
	work, more := -searchCost, true
	reach := r.Radius + r.Half.Length()
	for _, l := range x.layers {
		work += layerCost
		if k != nil && l.kind != k {
			continue
		}
		for _, g := range [...]*grid{&l.awake, &l.dormant} {
			g.runs(r.Centre, max(reach+g.extent, 0), func(items []item) {
				work++
				for i := 0; more && i < len(items); i++ {
					it := &items[i]
					work++
					if r.Touches(it.pos, g.extent) && x.home[it.index] == g && x.holds(it.index, it.pos, &r) {
						work, more = work-findCost, yield(x.world.At(it.index))
					}
				}
			})
		}
	}
	trees.wasted += max(work, 0)
	return more
}

// holds checks what was indexed against the entity as it is now. It may have gone, and left its Index to another.
func (x *Index) holds(index int32, pos geom.Vec3, r *Region) bool {
	e := x.world.At(index)
	return e.Kind.Placed && e.Captured() && r.Touches(pos, e.Extent)
}

func (x *Index) treesOf(k *world.Kind) *searchTrees {
	if k == nil {
		return &x.trees[0]
	}
	return &x.trees[1+k.Index]
}

func (x *Index) searchInTrees(trees *searchTrees, k *world.Kind, r *Region, yield func(*world.Entity) bool) bool {
	if !trees.awakeReady {
		x.fill(&trees.awake, k, false)
	}
	if !trees.dormantReady {
		x.fill(&trees.dormant, k, true)
	}
	trees.awakeReady, trees.dormantReady = true, true
	search := func(t *Tree, dormant bool) bool {
		return t.Search(r, func(s Sphere) bool {
			current := x.home[s.Index].dormant == dormant // what was dormant may have woken since
			return !current || !x.holds(s.Index, s.Centre, r) || yield(x.world.At(s.Index))
		})
	}
	return search(&trees.awake, false) && search(&trees.dormant, true)
}

func (x *Index) fill(t *Tree, k *world.Kind, dormant bool) {
	t.Reset()
	for _, l := range x.layers {
		if k != nil && l.kind != k {
			continue
		}
		g := l.grid(dormant)
		for _, it := range g.pending {
			if x.home[it.index] != g {
				continue
			}
			s := Sphere{Centre: it.pos, Index: it.index}
			if g.extent > 0 { // otherwise there is no need to fetch the entity
				s.Radius = x.world.At(it.index).Extent
			}
			t.Add(s)
		}
	}
}
