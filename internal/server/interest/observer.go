// Package interest decides which entities each observer sees: by distance, zone, rule and the game's overrides.
//
// Testing every pair would be too slow, so an Index finds what is near, and in most frames an observer checks only the
// edge of its view. Every shortcut gives the view that a full search would. Start reading at Observer.Update.
//
// A grid for each zone, type and size of extent is cheap to build in every frame. The game's own searches cross all of
// those, at any radius, so once they have wasted enough there, the rest of the frame's use a Tree.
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
	// Visible is indexed by slot. The caller places entering entities in it; Update clears those that leave.
	Visible []Visible
	// Indexes holds the Index of each slot's entity, or world.NoEntity.
	Indexes []int32

	zones       []string
	overrides   map[uint64]bool
	ruleResults []*RuleResults
	predicted   map[uint64]bool
	spectating  *Spectating
	owned       []uint64
	listed      map[uint64]bool // in owned
	recentExits []recentExit
	edge        edge
	changed     bool
	updated     bool
	pointTree   *Tree
}

// A Visible is an entity in view.
type Visible struct {
	Entity *world.Entity
	Viewer schema.Viewer
}

// A recentExit is an entity that has just left the view by distance.
type recentExit struct {
	id     uint64
	inside int32 // frames
}

// Place puts an entering entity in a slot, which may be one past the end.
func (o *Observer) Place(delta *ViewDelta, slot int, visible Visible) {
	if slot == len(o.Visible) {
		o.Visible, o.Indexes = append(o.Visible, visible), append(o.Indexes, 0)
	}
	o.Visible[slot], o.Indexes[slot] = visible, visible.Entity.Index
	delta.marks[visible.Entity.Index] = mark{delta.stamp, int32(slot)}
	o.edge.admit(delta.inside, visible.Entity.Index, int32(slot))
}

// Update finds what has changed in the view since the last frame. It must be called for every frame.
func (o *Observer) Update(x *Index, delta *ViewDelta) {
	o.changed, o.updated = o.changed || !o.updated, true
	delta.Full = o.changed
	o.sortPoints()
	switch {
	case o.spectating != nil: // it stays changed
		o.updateAsSpectator(x, delta)
	case delta.previewed && !o.changed:
		o.updateFromEdge(x, delta)
	case o.undisturbed(&x.motion) && (o.edgeHolds(&x.motion) || o.rebuildEdge(x, delta)):
		o.scanEdge(x.world, delta)
		o.updateFromEdge(x, delta)
	default:
		o.updateFully(x, delta)
	}
	delta.previewed = false
	slices.SortFunc(delta.Entering, func(a, b Entrant) int {
		return cmp.Or(cmp.Compare(a.distance2, b.distance2), cmp.Compare(a.Entity.ID, b.Entity.ID))
	})
}

func (o *Observer) updateFully(x *Index, delta *ViewDelta) {
	w := x.world
	delta.begin(w)
	o.recheck(w, delta)
	o.considerUnplaced(x, delta)
	o.applyHysteresis(w, delta)
	o.search(x, 0, delta, func(index int32) { o.consider(w, w.At(index), delta) })
	o.changed, o.edge.valid = false, false
}

// Prefetch asks for the memory that a usual Update needs.
func (o *Observer) Prefetch(l *prefetch.List) {
	l.Add(prefetch.Elements(o.edge.indexes))
	l.Add(prefetch.Elements(o.edge.bounds))
	l.Add(prefetch.Elements(o.edge.slots))
}

func (o *Observer) reach(info *world.CullInfo) float32 {
	return info.Reach + info.ObserverShare*o.Radius
}

func (o *Observer) reach2(info *world.CullInfo) float32 {
	reach := o.reach(info)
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
func (o *Observer) recheck(w *world.World, delta *ViewDelta) {
	from, always := geom.Vec3{X: world.Everywhere / 2}, bit(o.changed)
	if len(o.Points) > 0 {
		from = o.Points[0]
	}
	delta.mark(o.Indexes)
	infos := w.CullInfo
	for slot, index := range o.Indexes {
		info := &infos[index]
		if bit(distance2(from, info.Pos) > o.reach2(info))|info.Invalidated|always != 0 {
			o.recheckSlot(w, delta, slot)
		}
	}
}

// recheckSlot reports whether a slot's entity stays in view.
func (o *Observer) recheckSlot(w *world.World, delta *ViewDelta, slot int) bool {
	visible := &o.Visible[slot]
	e := visible.Entity
	if e == nil {
		return false
	}
	visibility := o.visibility(e)
	if o.sees(w, e, visibility) {
		if viewer := o.ViewerOf(e); viewer != visible.Viewer {
			visible.Viewer, delta.ViewerChanged = viewer, append(delta.ViewerChanged, slot)
		}
		return true
	}
	if visibility == InRange && o.Hysteresis > 0 {
		o.recentExits = append(o.recentExits, recentExit{id: e.ID})
	}
	delta.Left = append(delta.Left, Departure{slot, e.Dead && !e.Elsewhere, e})
	delta.marks[e.Index].slot = noSlot
	*visible, o.Indexes[slot] = Visible{}, world.NoEntity
	return false
}

func (o *Observer) sees(w *world.World, e *world.Entity, v Visibility) bool {
	info := &w.CullInfo[e.Index]
	return v == Anywhere || v == InRange && (o.distance2(info) <= o.reach2(info) || o.ignoresDistance(e))
}

// consider lets the root of an entity's tree enter if the observer sees it.
func (o *Observer) consider(w *world.World, e *world.Entity, delta *ViewDelta) {
	e = e.Root()
	if delta.marks[e.Index].stamp == delta.stamp {
		return
	}
	delta.marks[e.Index] = mark{delta.stamp, noSlot}
	if o.sees(w, e, o.visibility(e)) {
		delta.Entering = append(delta.Entering, Entrant{Visible{e, o.ViewerOf(e)}, o.Distance2(w, e)})
	}
}

// considerUnplaced covers what can be seen from anywhere, which changes only with the entity or the observer.
func (o *Observer) considerUnplaced(x *Index, delta *ViewDelta) {
	w, globals := x.world, &x.invalidatedGlobals
	if o.changed {
		globals = &x.globals
		for _, id := range o.Owned(w) {
			o.considerAnywhere(w, w.Find(id), delta)
		}
		for id, shown := range o.overrides {
			if e := w.Find(id); e != nil && shown {
				o.considerAnywhere(w, e, delta)
			} else if e == nil && !w.IsRegion() {
				delete(o.overrides, id)
			}
		}
	}
	o.considerGlobals(w, globals, delta)
	for _, e := range w.ChangedRoots {
		o.considerAnywhere(w, e, delta)
	}
}

// considerAnywhere leaves a root that is merely in range to the search, or a hidden child could end its hysteresis.
func (o *Observer) considerAnywhere(w *world.World, e *world.Entity, delta *ViewDelta) {
	root := e.Root()
	if delta.marks[root.Index].stamp != delta.stamp && (root.Global() || o.visibility(root) == Anywhere || o.carriesOwn(root)) {
		o.consider(w, root, delta)
	}
}

// applyHysteresis keeps out an entity that moves along the edge. The band lies inside the radius and applies only to
// those that have just left, so nothing beyond the radius is ever sent, and a newcomer shows as soon as it is within.
func (o *Observer) applyHysteresis(w *world.World, delta *ViewDelta) {
	inner, outer := (1-o.Hysteresis)*(1-o.Hysteresis), (1+o.Hysteresis)*(1+o.Hysteresis)
	kept := o.recentExits[:0]
	for _, exit := range o.recentExits {
		e := w.Find(exit.id)
		if e == nil {
			continue
		}
		info := &w.CullInfo[e.Index]
		d, reach := o.distance2(info), o.reach2(info)
		exit.inside++
		if d > reach {
			exit.inside = 0
		}
		if seen := &delta.marks[e.Index]; d > inner*reach && d < outer*reach && exit.inside <= o.HysteresisFrames {
			kept = append(kept, exit)
			if seen.stamp != delta.stamp {
				*seen = mark{delta.stamp, noSlot}
			}
		}
	}
	o.recentExits = kept
}

// search visits the unmarked entities that may be within a margin of their reach. Some of the items that it goes by
// are stale, so visit must go by the entity as it is now.
func (o *Observer) search(x *Index, margin float32, delta *ViewDelta, visit func(index int32)) {
	searchZone := func(zone string) {
		for _, l := range x.byZone[zone] {
			radius := cmp.Or(l.kind.Radius, o.Radius) + margin
			o.searchAround(&l.awake, radius, delta, visit)
			o.searchAround(&l.dormant, radius, delta, visit)
		}
	}
	searchZone("")
	for _, zone := range o.zones {
		searchZone(zone)
	}
}

func (delta *ViewDelta) searchGrid(in *grid, from geom.Vec3, radius float32, visit func(index int32)) {
	radius = (radius + in.extent) * (1 + rounding)
	marks, stamp, reach2 := delta.marks, delta.stamp, radius*radius
	in.runs(from, radius, func(items []item) {
		for i := range items {
			it := &items[i]
			// Neither test is predictable alone, but both seldom pass.
			if bit(marks[it.index].stamp != stamp)&bit(distance2(from, it.pos) <= reach2) != 0 {
				visit(it.index)
			}
		}
	})
}
