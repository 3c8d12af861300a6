package interest

import (
	"cmp"
	"math"
	"slices"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/world"
)

const (
	// The margin on each side of a view's edge is this share of the typical radius.
	marginShare = 1.0 / 12
	// A step of more than this share of the margin is a disturbance, so that one fast entity does not hurry everyone.
	strideShare = 0.25
	// With this many disturbances, reading them all would cost more than it saves.
	maxDisturbances = 256
	// Margins are widened by this share of the reach, which is more than rounding can hide.
	rounding = 1e-5
)

// A traffic bounds how the world has moved, so that observers know where nothing can have entered or left.
type traffic struct {
	margin float32
	// drift adds up the longest stride of each frame.
	drift   float64
	stride2 float32
	// disturbances are the places where something in this frame did more than stride: it jumped, grew or was reviewed.
	disturbances []world.Marker
	last         []world.Marker // by entity
}

func (t *traffic) begin(w *world.World) {
	t.last = slices.Grow(t.last, w.Capacity()-len(t.last))[:w.Capacity()]
	t.stride2, t.disturbances = 0, slices.Grow(t.disturbances[:0], maxDisturbances)
	for _, index := range w.Reviewed {
		t.disturb(&w.Markers[index])
	}
}

func (t *traffic) track(index int32, m *world.Marker) {
	last, longest := &t.last[index], t.margin*strideShare
	step2 := distance2(last.Pos, m.Pos)
	if step2 > longest*longest || last.Reach != m.Reach || last.ObserverShare != m.ObserverShare {
		t.disturb(last)
		t.disturb(m)
	} else if step2 > t.stride2 {
		t.stride2 = step2
	}
	*last = *m
}

func (t *traffic) disturb(m *world.Marker) {
	if len(t.disturbances) < maxDisturbances {
		t.disturbances = append(t.disturbances, *m)
	}
}

func (t *traffic) end() { t.drift += math.Sqrt(float64(t.stride2)) }

// An edge lists all that can enter or leave a view until the observer and the traffic have used up the margin.
type edge struct {
	watched []watched
	// As they were when the list was made.
	from   geom.Vec3
	radius float32
	drift  float64
	valid  bool
}

type watched struct{ index, slot int32 }

// calm reports whether only strides can have changed the view in this frame.
func (o *Observer) calm(t *traffic) bool {
	if o.changed || len(o.Points) != 1 || t.margin == 0 || len(t.disturbances) == maxDisturbances {
		return false
	}
	for i := range t.disturbances {
		// From here, the observer may yet cross the whole circle that its margin allows.
		m := &t.disturbances[i]
		if far := o.reach(m)*(1+rounding) + 2*t.margin; distance2(o.Points[0], m.Pos) <= far*far {
			return false
		}
	}
	return true
}

func (o *Observer) edgeHolds(t *traffic) bool {
	e := &o.edge
	return e.valid && e.radius == o.Radius && e.from.Distance(o.Points[0])+float32(t.drift-e.drift) < t.margin
}

// chart makes the edge anew. It fails if too much lies there to be worth listing.
func (o *Observer) chart(x *Index, g *Glance) bool {
	e, markers := &o.edge, x.world.Markers
	*e = edge{slices.Grow(e.watched[:0], cap(o.Indexes)/2), o.Points[0], o.Radius, x.traffic.drift, true}
	g.begin(x.world)
	g.mark(o.Indexes)
	for slot, index := range o.Indexes {
		m := &markers[index]
		if near := o.reach(m)*(1-rounding) - x.traffic.margin; near < 0 || distance2(e.from, m.Pos) > near*near {
			e.watch(index, int32(slot))
		}
	}
	o.search(x, x.traffic.margin, g, func(index int32) {
		g.marks[index].look = g.look
		if m := &markers[index]; distance2(e.from, m.Pos) > o.reach2(m) || o.clearance(x.world.At(index)) != Denied {
			e.watch(index, noSlot)
		}
	})
	return e.valid
}

func (e *edge) watch(index, slot int32) {
	if e.valid = len(e.watched) < cap(e.watched); e.valid {
		e.watched = append(e.watched, watched{index, slot})
	}
}

// admit notes the slot of an entrant. One that is not among a few candidates has the edge made anew.
func (e *edge) admit(candidates []int32, index, slot int32) {
	const few = 32
	for i := 0; e.valid && i < min(len(candidates), few); i++ {
		if it := &e.watched[candidates[i]]; it.index == index {
			it.slot = slot
			return
		}
	}
	e.valid = false
}

// glimpse finds what a full look would, from the edge alone.
func (o *Observer) glimpse(w *world.World, g *Glance) {
	g.begin(w)
	if g.inside = g.inside[:0]; w.HasFamilies() {
		g.mark(o.Indexes) // a root that is in view may be considered for its child's sake
	} else {
		g.unmarked = o
	}
	g.gatherChanged(w.Changed, o.Indexes)
	markers, from := w.Markers, o.Points[0]
	for i, it := range o.edge.watched {
		m := &markers[it.index]
		if bit(distance2(from, m.Pos) <= o.reach2(m)) == bit(it.slot != noSlot) {
			continue
		}
		if it.slot == noSlot {
			g.inside = append(g.inside, int32(i))
		} else if !o.review(w, g, int(it.slot)) {
			o.edge.watched[i].slot = noSlot
			g.Changed[it.slot/64] &^= 1 << (it.slot % 64)
		}
	}
	slices.SortFunc(g.Left, func(a, b Departure) int { return cmp.Compare(a.Slot, b.Slot) })
	o.considerUnplaced(w, g)
	o.shun(w, g)
	for _, i := range g.inside {
		o.consider(w, w.At(o.edge.watched[i].index), g)
	}
}
