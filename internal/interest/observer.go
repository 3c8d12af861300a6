package interest

import (
	"cmp"
	"slices"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/world"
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
	// Patience is how many frames such an entity may stay just inside the radius before it is shown anyway.
	Patience int32
	// Sights is indexed by slot. The caller places entering entities in it; Look clears those that leave.
	Sights []Sight

	zones     []string
	overrides map[uint64]bool
	verdicts  []*Verdicts
	owned     []uint64
	shunned   []shunned
	changed   bool
	looked    bool
}

// A Sight is an entity in view.
type Sight struct {
	Entity    *world.Entity
	distance2 float32
	Viewer    schema.Viewer
	clearance Clearance
}

// Distance2 returns the squared distance from the nearest viewpoint, or 0 if there is none to measure.
func (s *Sight) Distance2() float32 {
	if s.distance2 >= nowhere {
		return 0
	}
	return s.distance2
}

// A shunned entity has just left the view by distance.
type shunned struct {
	id     uint64
	inside int32 // frames
}

// A Departure is an entity that is no longer in view.
type Departure struct {
	Slot      int
	Destroyed bool
}

// A Glance is what changed in an observer's view. It doubles as scratch space, so each goroutine needs its own.
type Glance struct {
	Left []Departure
	// Regraded lists the slots whose Viewer changed.
	Regraded []int
	// Entering is nearest first. Ties go by age, so the order reveals nothing of entities that are hidden.
	Entering []Sight

	// marks says of each entity whether this look has dealt with it, and in which slot.
	marks []mark
	look  uint32
}

type mark struct {
	look uint32
	slot int32
}

const noSlot = -1

// SlotOf returns the slot in which the observer last looked at sees an entity.
func (g *Glance) SlotOf(e *world.Entity) (int, bool) {
	m := g.marks[e.Index]
	return int(m.slot), m.look == g.look && m.slot != noSlot
}

// Place puts an entering entity in a slot, which may be one past the end.
func (o *Observer) Place(g *Glance, slot int, s Sight) {
	if slot == len(o.Sights) {
		o.Sights = append(o.Sights, s)
	}
	o.Sights[slot] = s
	g.marks[s.Entity.Index].slot = int32(slot)
}

// Look finds what has changed in the view since the last frame.
func (o *Observer) Look(x *Index, g *Glance) {
	w := x.world
	g.Left, g.Regraded, g.Entering = g.Left[:0], g.Regraded[:0], g.Entering[:0]
	if g.look++; len(g.marks) < w.Capacity() || g.look == 0 {
		g.marks, g.look = make([]mark, w.Capacity()*5/4), 1
	}
	o.changed, o.looked = o.changed || !o.looked, true

	o.recheck(w, g)
	o.considerUnplaced(w, g)
	o.shun(w, g)
	o.search(x, x.byZone[""], g)
	for _, zone := range o.zones {
		o.search(x, x.byZone[zone], g)
	}
	o.changed = false
	slices.SortFunc(g.Entering, func(a, b Sight) int {
		return cmp.Or(cmp.Compare(a.Distance2(), b.Distance2()), cmp.Compare(a.Entity.ID, b.Entity.ID))
	})
}

func (o *Observer) distance2(e *world.Entity) float32 {
	nearest := float32(nowhere)
	for _, p := range o.Points {
		if d := distance2(p, e.Pos); d < nearest {
			nearest = d
		}
	}
	return nearest
}

func distance2(a, b geom.Vec3) float32 {
	x, y, z := a.X-b.X, a.Y-b.Y, a.Z-b.Z
	return x*x + y*y + z*z
}

func (o *Observer) reach2(e *world.Entity) float32 {
	reach := e.Reach + e.ObserverShare*o.Radius
	return reach * reach
}

// recheck goes over what is in view. It asks about access again only if the entity or the observer was changed.
func (o *Observer) recheck(w *world.World, g *Glance) {
	marks, look, epoch := g.marks, g.look, w.Epoch
	for slot := range o.Sights {
		s := &o.Sights[slot]
		e := s.Entity
		if e == nil {
			continue
		}
		marks[e.Index] = mark{look, int32(slot)}
		d := o.distance2(e)
		if d > o.reach2(e) || e.Reviewed == epoch || o.changed || s.distance2 >= nowhere {
			o.review(g, slot, d)
		} else {
			s.distance2 = d
		}
	}
}

func (o *Observer) review(g *Glance, slot int, distance2 float32) {
	s := &o.Sights[slot]
	e := s.Entity
	now := o.sight(e, distance2)
	if o.sees(&now) {
		if now.Viewer != s.Viewer {
			g.Regraded = append(g.Regraded, slot)
		}
		*s = now
		return
	}
	if now.clearance == InRange && o.Hysteresis > 0 {
		o.shunned = append(o.shunned, shunned{id: e.ID})
	}
	g.Left = append(g.Left, Departure{slot, e.Dead})
	g.marks[e.Index].slot = noSlot
	*s = Sight{}
}

func (o *Observer) sight(e *world.Entity, distance2 float32) Sight {
	if !e.Kind.Placed {
		distance2 = nowhere
	}
	return Sight{e, distance2, o.viewerOf(e), o.clearance(e)}
}

func (o *Observer) sees(s *Sight) bool {
	return s.clearance == Anywhere || s.clearance == InRange && s.distance2 <= o.reach2(s.Entity)
}

// consider lets an entity enter if the observer sees it.
func (o *Observer) consider(e *world.Entity, g *Glance) {
	if g.marks[e.Index].look == g.look {
		return
	}
	g.marks[e.Index] = mark{g.look, noSlot}
	if s := o.sight(e, o.distance2(e)); o.sees(&s) {
		g.Entering = append(g.Entering, s)
	}
}

// considerUnplaced covers what can be seen from anywhere, which changes only with the entity or the observer.
func (o *Observer) considerUnplaced(w *world.World, g *Glance) {
	globals := w.ReviewedGlobals
	if o.changed {
		globals = w.Globals
		for _, id := range o.Owned(w) {
			o.consider(w.Find(id), g)
		}
		for id := range o.overrides {
			if e := w.Find(id); e != nil {
				o.consider(e, g)
			} else {
				delete(o.overrides, id)
			}
		}
	}
	for _, e := range globals {
		o.consider(e, g)
	}
}

// shun keeps out an entity that paces along the edge. Hysteresis lies inside the radius and applies only to those
// that have just left, so nothing beyond the radius is ever sent, and a newcomer shows as soon as it is within.
func (o *Observer) shun(w *world.World, g *Glance) {
	inner, outer := (1-o.Hysteresis)*(1-o.Hysteresis), (1+o.Hysteresis)*(1+o.Hysteresis)
	kept := o.shunned[:0]
	for _, s := range o.shunned {
		e := w.Find(s.id)
		if e == nil {
			continue
		}
		d, reach := o.distance2(e), o.reach2(e)
		if s.inside++; d > reach {
			s.inside = 0
		}
		if m := &g.marks[e.Index]; d > inner*reach && d < outer*reach && s.inside <= o.Patience {
			if kept = append(kept, s); m.look != g.look {
				*m = mark{g.look, noSlot}
			}
		}
	}
	o.shunned = kept
}

func (o *Observer) search(x *Index, layers []*layer, g *Glance) {
	for _, l := range layers {
		radius, points := cmp.Or(l.kind.Radius, o.Radius), o.Points
		if radius >= world.Everywhere {
			points = origin
		}
		for _, p := range points {
			o.searchGrid(x.world, &l.awake, p, radius, g)
			o.searchGrid(x.world, &l.filed, p, radius, g)
		}
	}
}

var origin = []geom.Vec3{{}}

// searchGrid may meet stale items. They do no harm, since consider goes by the entity as it is now.
func (o *Observer) searchGrid(w *world.World, in *grid, from geom.Vec3, radius float32, g *Glance) {
	radius += in.extent
	marks, look, reach2 := g.marks, g.look, radius*radius
	in.runs(from, radius, func(items []item) bool {
		for i := range items {
			it := &items[i]
			if marks[it.index].look != look && distance2(from, it.pos) <= reach2 {
				o.consider(w.At(it.index), g)
			}
		}
		return true
	})
}
