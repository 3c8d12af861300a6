package interest

import (
	"math"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server/world"
)

// Up to fewPoints viewpoints are quicker to try one by one than to look up in a tree.
const fewPoints = 16

// sortPoints brings the tree of viewpoints up to date, if there are enough to need one.
func (o *Observer) sortPoints() {
	if len(o.Points) <= fewPoints {
		return
	}
	if o.pointTree == nil {
		o.pointTree = new(Tree)
	}
	o.pointTree.Reset()
	for _, p := range o.Points {
		if p.Dot(p) <= math.MaxFloat32 { // nothing is in range of the rest
			o.pointTree.Add(Sphere{Centre: p})
		}
	}
	o.pointTree.splitAll()
	if !o.pointTree.root() {
		o.pointTree = nil
	}
}

func (o *Observer) hasPointTree() bool { return len(o.Points) > fewPoints && o.pointTree != nil }

// Distance2 returns an entity's squared distance from the nearest viewpoint, or 0 if there is none to measure.
// If there are many, it goes by those of the last Update.
func (o *Observer) Distance2(w *world.World, e *world.Entity) float32 {
	if !e.Kind.Placed || len(o.Points) == 0 {
		return 0
	}
	return o.distance2(&w.CullInfo[e.Index])
}

// Distances2 sets Distance2 for a set of 64 slots from the first on, whose entities must be in view.
func (o *Observer) Distances2(w *world.World, first int, set uint64, to *[64]float32) {
	indexes := o.Indexes[first:min(first+64, len(o.Indexes))]
	if len(o.Points) != 1 {
		for i, index := range indexes {
			if set>>i&1 != 0 {
				to[i] = o.Distance2(w, w.At(index))
			}
		}
		return
	}
	from, infos := o.Points[0], w.CullInfo
	for i, index := range indexes { // all of them, which is quicker than picking
		info := &infos[index]
		to[i&63] = distance2(from, info.Pos)
		if !info.Placed {
			to[i&63] = 0
		}
	}
}

func (o *Observer) distance2(info *world.CullInfo) float32 {
	if o.hasPointTree() {
		return o.pointTree.nearest2(0, info.Pos, nowhere)
	}
	nearest := float32(nowhere)
	for _, p := range o.Points {
		if d := distance2(p, info.Pos); d < nearest {
			nearest = d
		}
	}
	return nearest
}

func distance2(a, b geom.Vec3) float32 {
	x, y, z := a.X-b.X, a.Y-b.Y, a.Z-b.Z
	return x*x + y*y + z*z
}

// searchAround visits the unmarked items of a grid that may be within a radius of a viewpoint.
func (o *Observer) searchAround(in *grid, radius float32, delta *ViewDelta, visit func(index int32)) {
	switch {
	case radius >= world.Everywhere:
		delta.searchGrid(in, geom.Vec3{}, radius, visit)
	case o.hasPointTree() && len(in.items) <= len(o.Points):
		reach := (radius + in.extent) * (1 + rounding)
		for _, it := range in.items {
			if delta.marks[it.index].stamp != delta.stamp && o.pointTree.nearest2(0, it.pos, nowhere) <= reach*reach {
				visit(it.index)
			}
		}
	case o.hasPointTree():
		// Viewpoints that are close together share a search, or each would go over the same items.
		o.pointTree.cover(0, (radius+in.extent)/2, func(centre geom.Vec3, spread float32) {
			delta.searchGrid(in, centre, radius+spread, visit)
		})
	default:
		for _, p := range o.Points {
			delta.searchGrid(in, p, radius, visit)
		}
	}
}
