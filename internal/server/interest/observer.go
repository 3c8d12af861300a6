package interest

import (
	"cmp"
	"slices"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server/world"
)

// nowhere is the squared distance of everything from an observer with no viewpoint: beyond any radius but Everywhere.
const nowhere = world.Everywhere * world.Everywhere / 4

// An Observer is one client's view of the world.
type Observer struct {
	ID     uint64
	Radius float32 // or world.Everywhere
	Points []geom.Vec3
	// Hysteresis is the share of the radius by which an entity that has just left must come back in.
	Hysteresis float32
	// HysteresisFrames is how many frames such an entity may stay just inside the radius before it is shown anyway.
	HysteresisFrames int32
	// Visible is indexed by slot. The caller places entering entities in it; Look clears those that leave.
	Visible []Visible
	// Indexes holds the Index of each slot's entity, or world.NoEntity.
	Indexes []int32

	zones     []string
	overrides map[uint64]bool
	verdicts  []*RuleResults
	owned     []uint64
	listed    map[uint64]bool // in owned
	shunned   []shunned
	edge      edge
	changed   bool
	looked    bool
	pointTree *Tree
}

// A Visible is an entity in view.
type Visible struct {
	Entity *world.Entity
	Viewer schema.Viewer
}

// A shunned entity has just left the view by distance.
type shunned struct {
	id     uint64
	inside int32 // frames
}

// Place puts an entering entity in a slot, which may be one past the end.
func (o *Observer) Place(g *ViewDelta, slot int, s Visible) {
	if slot == len(o.Visible) {
		o.Visible, o.Indexes = append(o.Visible, s), append(o.Indexes, 0)
	}
	o.Visible[slot], o.Indexes[slot] = s, s.Entity.Index
	g.marks[s.Entity.Index] = mark{g.look, int32(slot)}
	o.edge.admit(g.inside, s.Entity.Index, int32(slot))
}

// Update finds what has changed in the view since the last frame. It must be called for every frame.
func (o *Observer) Update(x *Index, g *ViewDelta) {
	o.changed, o.looked = o.changed || !o.looked, true
	g.Full = o.changed
	o.sortPoints()
	switch {
	case g.peeked && !o.changed:
		o.glimpse(x, g)
	case o.calm(&x.traffic) && (o.edgeHolds(&x.traffic) || o.chart(x, g)):
		o.scan(x.world, g)
		o.glimpse(x, g)
	default:
		o.lookEverywhere(x, g)
	}
	g.peeked = false
	slices.SortFunc(g.Entering, func(a, b Entrant) int {
		return cmp.Or(cmp.Compare(a.distance2, b.distance2), cmp.Compare(a.Entity.ID, b.Entity.ID))
	})
}

func (o *Observer) lookEverywhere(x *Index, g *ViewDelta) {
	w := x.world
	g.begin(w)
	o.recheck(w, g)
	o.considerUnplaced(x, g)
	o.shun(w, g)
	o.search(x, 0, g, func(index int32) { o.consider(w, w.At(index), g) })
	o.changed, o.edge.valid = false, false
}

// Prefetch asks for the memory that a usual Look needs.
func (o *Observer) Prefetch(l *prefetch.List) {
	l.Add(prefetch.Elements(o.edge.indexes))
	l.Add(prefetch.Elements(o.edge.bounds))
	l.Add(prefetch.Elements(o.edge.slots))
}

func (o *Observer) reach(m *world.Marker) float32 { return m.Reach + m.ObserverShare*o.Radius }

func (o *Observer) reach2(m *world.Marker) float32 {
	reach := o.reach(m)
	return reach * reach
}

func bit(set bool) uint8 {
	if set {
		return 1
	}
	return 0
}

// recheck goes over what is in view. It looks closer only at what is out of range of the first viewpoint, and asks
// about access again only if the entity or the observer was changed.
func (o *Observer) recheck(w *world.World, g *ViewDelta) {
	from, always := geom.Vec3{X: world.Everywhere / 2}, bit(o.changed)
	if len(o.Points) > 0 {
		from = o.Points[0]
	}
	g.mark(o.Indexes)
	markers := w.Markers
	for slot, index := range o.Indexes {
		m := &markers[index]
		if bit(distance2(from, m.Pos) > o.reach2(m))|m.Invalidated|always != 0 {
			o.review(w, g, slot)
		}
	}
}

// review reports whether a slot's entity stays in view.
func (o *Observer) review(w *world.World, g *ViewDelta, slot int) bool {
	s := &o.Visible[slot]
	e := s.Entity
	if e == nil {
		return false
	}
	clearance := o.clearance(e)
	if o.sees(w, e, clearance) {
		if viewer := o.ViewerOf(e); viewer != s.Viewer {
			s.Viewer, g.ViewerChanged = viewer, append(g.ViewerChanged, slot)
		}
		return true
	}
	if clearance == InRange && o.Hysteresis > 0 {
		o.shunned = append(o.shunned, shunned{id: e.ID})
	}
	g.Left = append(g.Left, Departure{slot, e.Dead && !e.Elsewhere, e})
	g.marks[e.Index].slot = noSlot
	*s, o.Indexes[slot] = Visible{}, world.NoEntity
	return false
}

func (o *Observer) sees(w *world.World, e *world.Entity, c Visibility) bool {
	m := &w.Markers[e.Index]
	return c == Anywhere || c == InRange && (o.distance2(m) <= o.reach2(m) || o.ignoresDistance(e))
}

// consider lets the root of an entity's tree enter if the observer sees it.
func (o *Observer) consider(w *world.World, e *world.Entity, g *ViewDelta) {
	if e = e.Root(); g.marks[e.Index].look == g.look {
		return
	}
	g.marks[e.Index] = mark{g.look, noSlot}
	if o.sees(w, e, o.clearance(e)) {
		g.Entering = append(g.Entering, Entrant{Visible{e, o.ViewerOf(e)}, o.Distance2(w, e)})
	}
}

// considerUnplaced covers what can be seen from anywhere, which changes only with the entity or the observer.
func (o *Observer) considerUnplaced(x *Index, g *ViewDelta) {
	w, globals := x.world, &x.reviewedGlobals
	if o.changed {
		globals = &x.globals
		for _, id := range o.Owned(w) {
			o.considerFromAfar(w, w.Find(id), g)
		}
		for id, shown := range o.overrides {
			if e := w.Find(id); e != nil && shown {
				o.considerFromAfar(w, e, g)
			} else if e == nil && !w.IsRegion() {
				delete(o.overrides, id)
			}
		}
	}
	o.considerGlobals(w, globals, g)
	for _, e := range w.ChangedRoots {
		o.considerFromAfar(w, e, g)
	}
}

// considerFromAfar leaves a root that is merely in range to the search, or a hidden child could end its hysteresis.
func (o *Observer) considerFromAfar(w *world.World, e *world.Entity, g *ViewDelta) {
	root := e.Root()
	if g.marks[root.Index].look != g.look && (root.Global() || o.clearance(root) == Anywhere || o.carriesOwn(root)) {
		o.consider(w, root, g)
	}
}

// shun keeps out an entity that paces along the edge. Hysteresis lies inside the radius and applies only to those
// that have just left, so nothing beyond the radius is ever sent, and a newcomer shows as soon as it is within.
func (o *Observer) shun(w *world.World, g *ViewDelta) {
	inner, outer := (1-o.Hysteresis)*(1-o.Hysteresis), (1+o.Hysteresis)*(1+o.Hysteresis)
	kept := o.shunned[:0]
	for _, s := range o.shunned {
		e := w.Find(s.id)
		if e == nil {
			continue
		}
		m := &w.Markers[e.Index]
		d, reach := o.distance2(m), o.reach2(m)
		if s.inside++; d > reach {
			s.inside = 0
		}
		if seen := &g.marks[e.Index]; d > inner*reach && d < outer*reach && s.inside <= o.HysteresisFrames {
			if kept = append(kept, s); seen.look != g.look {
				*seen = mark{g.look, noSlot}
			}
		}
	}
	o.shunned = kept
}

// search visits the unmarked entities that may be within a margin of their reach. Some of the items that it goes by
// are stale, so visit must go by the entity as it is now.
func (o *Observer) search(x *Index, margin float32, g *ViewDelta, visit func(index int32)) {
	searchZone := func(zone string) {
		for _, l := range x.byZone[zone] {
			radius := cmp.Or(l.kind.Radius, o.Radius) + margin
			o.searchAround(&l.awake, radius, g, visit)
			o.searchAround(&l.filed, radius, g, visit)
		}
	}
	searchZone("")
	for _, zone := range o.zones {
		searchZone(zone)
	}
}

func (g *ViewDelta) searchGrid(in *grid, from geom.Vec3, radius float32, visit func(index int32)) {
	radius = (radius + in.extent) * (1 + rounding)
	marks, look, reach2 := g.marks, g.look, radius*radius
	in.runs(from, radius, func(items []item) {
		for i := range items {
			it := &items[i]
			// Neither test is predictable alone, but both seldom pass.
			if bit(marks[it.index].look != look)&bit(distance2(from, it.pos) <= reach2) != 0 {
				visit(it.index)
			}
		}
	})
}
