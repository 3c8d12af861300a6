package interest

import (
	"slices"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/world"
)

// A layer holds the entities of one type in one zone, so that copies of a dungeon that share coordinates cost each
// other nothing, and each type is searched to its own radius.
type layer struct {
	zone         string
	kind         *world.Kind
	awake, filed grid
}

// An Index finds entities by place, as of the last Rebuild.
type Index struct {
	world   *world.World
	radius  float32 // of a typical observer, or 0
	traffic traffic

	layers []*layer
	byZone map[string][]*layer
	// Dormant entities are filed in grids that are seldom rebuilt. Until then they are loose, and indexed as if awake.
	loose []uint64
	filed int
	seen  []uint32 // by entity: the Epoch in which it was last indexed as loose
	home  []*grid  // by entity: the one grid that answers for it, of the several that may list it
}

// NewIndex returns an empty index over a world.
func NewIndex(w *world.World, typicalRadius float32) *Index {
	x := &Index{world: w, radius: typicalRadius, byZone: map[string][]*layer{}}
	x.traffic.margin = typicalRadius * marginShare
	return x
}

// Rebuild brings the index up to the frame just captured.
func (x *Index) Rebuild() {
	w := x.world
	x.seen = slices.Grow(x.seen, w.Capacity()-len(x.seen))[:w.Capacity()]
	x.home = slices.Grow(x.home, w.Capacity()-len(x.home))[:w.Capacity()]
	x.traffic.begin(w)
	for _, l := range x.layers {
		l.awake.reset()
	}
	for _, e := range w.Settled {
		x.loose = append(x.loose, e.ID)
	}
	if len(x.loose)+w.Unfiled > 16+x.filed/64 {
		x.refile()
	}
	x.loose = slices.DeleteFunc(x.loose, func(id uint64) bool {
		e := w.Find(id)
		if e == nil || !e.Dormant || x.seen[e.Index] == w.Epoch {
			return true
		}
		x.seen[e.Index] = w.Epoch
		x.add(e, nil, false)
		return false
	})
	for _, k := range w.Kinds {
		if k.Placed {
			common := x.layerOf("", k)
			for i, e := range k.Awake {
				const lookAhead = 16
				k.Awake[min(i+lookAhead, len(k.Awake)-1)].Head().Fetch()
				x.add(e, common, false)
			}
		}
	}
	x.traffic.end()
	x.layers = slices.DeleteFunc(x.layers, x.dropIfEmpty)
	for _, l := range x.layers {
		l.awake.build(x.radiusOf(l))
	}
}

func (x *Index) refile() {
	for _, l := range x.layers {
		l.filed.reset()
	}
	x.loose, x.filed, x.world.Unfiled = x.loose[:0], 0, 0
	for _, k := range x.world.Kinds {
		for _, e := range k.All {
			if e.Filed = e.Dormant; e.Filed {
				x.filed++
				x.add(e, nil, true)
			}
		}
	}
	for _, l := range x.layers {
		l.filed.build(x.radiusOf(l))
	}
}

// add puts an entity in the layer of each of its zones. common saves looking up the one for no zone.
func (x *Index) add(e *world.Entity, common *layer, filed bool) {
	if !e.Kind.Placed {
		return
	}
	m := &x.world.Markers[e.Index]
	x.traffic.track(e, m)
	addTo := func(l *layer) {
		x.home[e.Index] = l.grid(filed)
		l.grid(filed).add(m.Pos, e.Index, e.Extent)
	}
	switch {
	case len(e.Access.Zones) > 0:
		for _, zone := range e.Access.Zones {
			addTo(x.layerOf(zone, e.Kind))
		}
	case common != nil:
		addTo(common)
	default:
		addTo(x.layerOf("", e.Kind))
	}
}

func (l *layer) grid(filed bool) *grid {
	if filed {
		return &l.filed
	}
	return &l.awake
}

func (x *Index) layerOf(zone string, k *world.Kind) *layer {
	for _, l := range x.byZone[zone] {
		if l.kind == k {
			return l
		}
	}
	l := &layer{zone: zone, kind: k}
	x.layers, x.byZone[zone] = append(x.layers, l), append(x.byZone[zone], l)
	return l
}

func (x *Index) dropIfEmpty(l *layer) bool {
	if l.zone == "" || len(l.awake.pending)+len(l.filed.pending) > 0 {
		return false
	}
	x.byZone[l.zone] = slices.DeleteFunc(x.byZone[l.zone], func(other *layer) bool { return other == l })
	if len(x.byZone[l.zone]) == 0 {
		delete(x.byZone, l.zone)
	}
	return true
}

func (x *Index) radiusOf(l *layer) float32 {
	if l.kind.Radius > 0 {
		return l.kind.Radius
	}
	return x.radius
}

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
	return d.Dot(d) <= (r.Radius+radius)*(r.Radius+radius)
}

// Search yields each live entity that touches a region, in any zone, until yield returns false.
func (x *Index) Search(r Region, yield func(*world.Entity) bool) {
	reach := r.Radius + r.Half.Length()
	for _, l := range x.layers {
		for _, filed := range [...]bool{false, true} {
			g := l.grid(filed)
			more := g.runs(r.Centre, reach+g.extent, func(items []item) bool {
				for _, it := range items {
					if !r.Touches(it.pos, g.extent) || x.home[it.index] != g {
						continue
					}
					if e := x.world.At(it.index); e.Kind == l.kind && e.Captured() && r.Touches(it.pos, e.Extent) && !yield(e) {
						return false
					}
				}
				return true
			})
			if !more {
				return
			}
		}
	}
}
