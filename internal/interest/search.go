package interest

import (
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/world"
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

// A catalog holds the entities of one type, or of all, for the game's own searches. Those cross all zones and come in
// any size, which the layers' grids do not suit. It is filled by the first search that needs it.
type catalog struct {
	awake, filed           Tree
	awakeReady, filedReady bool
}

// Search yields each live entity of a Kind, or of any if that is nil, that touches a region in any zone. It reports
// whether yield wanted them all. Only one goroutine may search at a time.
func (x *Index) Search(k *world.Kind, r Region, yield func(*world.Entity) bool) bool {
	c := x.catalogOf(k)
	search := func(t *Tree, filed bool) bool {
		return t.Search(&r, func(s Sphere) bool {
			// What is filed may since have woken, or gone and left its Index to another.
			e := x.world.At(s.Index)
			current := x.home[s.Index].filed == filed && e.Kind.Placed && e.Captured()
			return !current || !r.Touches(s.Centre, e.Extent) || yield(e)
		})
	}
	return search(&c.awake, false) && search(&c.filed, true)
}

func (x *Index) catalogOf(k *world.Kind) *catalog {
	c := x.catalogs[k]
	if c == nil {
		c = new(catalog)
		x.catalogs[k] = c
	}
	if !c.awakeReady {
		x.fill(&c.awake, k, false)
	}
	if !c.filedReady {
		x.fill(&c.filed, k, true)
	}
	c.awakeReady, c.filedReady = true, true
	return c
}

func (x *Index) fill(t *Tree, k *world.Kind, filed bool) {
	t.Reset()
	for _, l := range x.layers {
		if k != nil && l.kind != k {
			continue
		}
		g := l.grid(filed)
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
