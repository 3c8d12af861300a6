package interest

import (
	"cmp"
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/server/world"
)

// A layer holds the entities of one type in one zone, so that copies of a dungeon that share coordinates cost each
// other nothing, and each type is searched to its own radius. Large extents are kept apart by size, so that they do
// not widen the search for the rest.
type layer struct {
	layerKey
	awake, dormant grid
}

type layerKey struct {
	zone string
	kind *world.Kind
	size uint32 // see sizeClass
}

// An Index finds entities by place, as of the last Rebuild.
type Index struct {
	world  *world.World
	radius float32 // of a typical observer, or 0
	motion motion

	globals, invalidatedGlobals globals

	layers []*layer
	byKey  map[layerKey]*layer
	byZone map[string][]*layer
	trees  []searchTrees // of all types, and then by Kind
	awake  int           // items in the awake grids
	// Dormant entities are in grids that are seldom rebuilt. Until then they are deferred, and indexed as if awake.
	deferred []uint64
	dormant  int
	seen     []uint32 // by entity: the Epoch in which it was last indexed as deferred
	home     []*grid  // by entity: the one grid that answers for it, of the several that may list it
}

// NewIndex returns an empty index over a world.
func NewIndex(w *world.World, typicalRadius float32) *Index {
	x := &Index{
		world: w, radius: typicalRadius,
		byKey: map[layerKey]*layer{}, byZone: map[string][]*layer{},
	}
	x.globals.byZone, x.invalidatedGlobals.byZone = map[string][]*world.Entity{}, map[string][]*world.Entity{}
	x.motion.margin = typicalRadius * marginShare
	return x
}

// Rebuild brings the index up to the frame just captured.
func (x *Index) Rebuild() {
	w := x.world
	x.seen = slices.Grow(x.seen, w.Capacity()-len(x.seen))[:w.Capacity()]
	x.home = slices.Grow(x.home, w.Capacity()-len(x.home))[:w.Capacity()]
	x.motion.begin(w)
	x.invalidatedGlobals.sort(w, w.InvalidatedGlobals)
	if len(w.InvalidatedGlobals) > 0 || len(w.Globals) != x.globals.count {
		x.globals.sort(w, w.Globals)
	}
	for _, l := range x.layers {
		l.awake.reset()
	}
	x.trees = append(x.trees, make([]searchTrees, 1+len(w.Kinds)-len(x.trees))...)
	for i := range x.trees {
		x.trees[i].awakeReady, x.trees[i].wasted = false, 0
	}
	for _, e := range w.NewlyDormant {
		x.deferred = append(x.deferred, e.ID)
	}
	if len(x.deferred)+w.Unindexed > 16+x.dormant/64 {
		x.reindexDormant()
	}
	x.deferred = slices.DeleteFunc(x.deferred, func(id uint64) bool {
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
			common := x.layerOf(layerKey{kind: k})
			for i, e := range k.Awake {
				const lookAhead = 16
				k.Awake[min(i+lookAhead, len(k.Awake)-1)].Head().Fetch()
				x.add(e, common, false)
			}
		}
	}
	x.motion.end(w)
	x.layers = slices.DeleteFunc(x.layers, x.dropIfEmpty)
	x.awake = 0
	for _, l := range x.layers {
		l.awake.build(x.radiusOf(l.kind))
		x.awake += len(l.awake.items)
	}
}

func (x *Index) reindexDormant() {
	for _, l := range x.layers {
		l.dormant.reset()
	}
	for i := range x.trees {
		x.trees[i].dormantReady = false
	}
	x.deferred, x.dormant, x.world.Unindexed = x.deferred[:0], 0, 0
	for _, k := range x.world.Kinds {
		for _, e := range k.All {
			e.Indexed = e.Dormant
			if e.Indexed {
				x.dormant++
				x.add(e, nil, true)
			}
		}
	}
	for _, l := range x.layers {
		l.dormant.build(x.radiusOf(l.kind))
	}
}

// add puts an entity in the layer of each of its zones. common saves looking up the one for no zone or extent.
func (x *Index) add(e *world.Entity, common *layer, dormant bool) {
	if !e.Kind.Placed {
		return
	}
	info := &x.world.CullInfo[e.Index]
	x.motion.track(e, info)
	addTo := func(l *layer) {
		x.home[e.Index] = l.grid(dormant)
		l.grid(dormant).add(info.Pos, e.Index, e.Extent)
	}
	switch {
	case len(e.Access.Zones) > 0:
		for _, zone := range e.Access.Zones {
			addTo(x.layerOf(layerKey{zone, e.Kind, x.sizeClass(e)}))
		}
	case common != nil && (e.Extent == 0 || x.sizeClass(e) == 0):
		addTo(common)
	default:
		addTo(x.layerOf(layerKey{"", e.Kind, x.sizeClass(e)}))
	}
}

// sizeClass is 0 for an extent that adds little to the radius. Each other class spans a factor of four.
func (x *Index) sizeClass(e *world.Entity) uint32 {
	if e.Extent <= x.radiusOf(e.Kind)/2 {
		return 0
	}
	return 1 + math.Float32bits(e.Extent)>>24
}

func (l *layer) grid(dormant bool) *grid {
	if dormant {
		return &l.dormant
	}
	return &l.awake
}

func (x *Index) layerOf(key layerKey) *layer {
	l := x.byKey[key]
	if l == nil {
		l = &layer{layerKey: key, dormant: grid{dormant: true}}
		x.layers, x.byKey[key], x.byZone[key.zone] = append(x.layers, l), l, append(x.byZone[key.zone], l)
	}
	return l
}

func (x *Index) dropIfEmpty(l *layer) bool {
	if l.zone == "" || len(l.awake.pending)+len(l.dormant.pending) > 0 {
		return false
	}
	delete(x.byKey, l.layerKey)
	x.byZone[l.zone] = slices.DeleteFunc(x.byZone[l.zone], func(other *layer) bool { return other == l })
	if len(x.byZone[l.zone]) == 0 {
		delete(x.byZone, l.zone)
	}
	return true
}

func (x *Index) radiusOf(k *world.Kind) float32 { return cmp.Or(k.Radius, x.radius) }
