package interest

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/server/world"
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

// An edge lists all that can enter or leave a view until the observer and the traffic have used up the margin.
type edge struct {
	indexes []int32
	// bounds holds the square of each one's reach, negated if it is out of view.
	bounds []float32
	slots  []int32
	// As they were when the list was made.
	from   geom.Vec3
	radius float32
	drift  float64
	valid  bool
}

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
func (o *Observer) chart(x *Index, g *ViewDelta) bool {
	e, markers := &o.edge, x.world.Markers
	room := cap(o.Indexes) / 2
	e.indexes, e.bounds = slices.Grow(e.indexes[:0], room), slices.Grow(e.bounds[:0], room)
	e.slots = slices.Grow(e.slots[:0], room)
	e.from, e.radius, e.drift, e.valid = o.Points[0], o.Radius, x.traffic.drift, true
	g.begin(x.world)
	prefetch.Each(markers, 1, o.Indexes)
	g.mark(o.Indexes)
	for slot, index := range o.Indexes {
		m := &markers[index]
		if near := o.reach(m)*(1-rounding) - x.traffic.margin; near < 0 || distance2(e.from, m.Pos) > near*near {
			e.watch(index, int32(slot), o.reach2(m))
		}
	}
	o.search(x, x.traffic.margin, g, func(index int32) {
		g.marks[index].look = g.look
		if m := &markers[index]; distance2(e.from, m.Pos) > o.reach2(m) || o.clearance(x.world.At(index)) != Denied {
			e.watch(index, noSlot, -o.reach2(m))
		}
	})
	return e.valid
}

func (e *edge) watch(index, slot int32, bound float32) {
	if e.valid = len(e.indexes) < cap(e.indexes); e.valid {
		e.indexes, e.slots, e.bounds = append(e.indexes, index), append(e.slots, slot), append(e.bounds, bound)
	}
}

// move notes that the i-th has entered a slot, or left it.
func (e *edge) move(i, slot int32) {
	e.slots[i], e.bounds[i] = slot, float32(math.Copysign(float64(e.bounds[i]), float64(slot)))
}

// admit notes the slot of an entrant. One that is not among a few candidates has the edge made anew.
func (e *edge) admit(candidates []int32, index, slot int32) {
	const few = 32
	for i := 0; e.valid && i < min(len(candidates), few); i++ {
		if e.indexes[candidates[i]] == index {
			e.move(candidates[i], slot)
			return
		}
	}
	e.valid = false
}

// scan lists what is on the other side of the edge than its slot says.
func (o *Observer) scan(w *world.World, g *ViewDelta) {
	g.crossed = g.crossed[:0]
	e := &o.edge
	for first := 0; first < len(e.indexes); first += 64 {
		indexes := e.indexes[first:min(first+64, len(e.indexes))]
		suspects := ^uint64(0) >> (64 - len(indexes))
		if cpu.X86.HasAVX2 {
			const size = unsafe.Sizeof(world.Marker{})
			suspects &= nearCrossing(&w.Markers[0], size, indexes, &e.bounds[first], &o.Points[0])
		}
		for ; suspects != 0; suspects &= suspects - 1 {
			i := first + bits.TrailingZeros64(suspects)
			m := &w.Markers[e.indexes[i]]
			if bit(distance2(o.Points[0], m.Pos) <= o.reach2(m)) == bit(math.Signbit(float64(e.bounds[i]))) {
				g.crossed = append(g.crossed, int32(i))
			}
		}
	}
}

// Peek may come just before Look. It yields the entities that will probably enter or leave, with their slots or -1,
// so that their memory can be fetched while there is other work to do.
func (o *Observer) Peek(x *Index, g *ViewDelta, crossing func(e *world.Entity, slot int)) {
	if g.peeked = o.calm(&x.traffic) && o.edgeHolds(&x.traffic); !g.peeked {
		return
	}
	o.scan(x.world, g)
	for _, i := range g.crossed {
		crossing(x.world.At(o.edge.indexes[i]), int(o.edge.slots[i]))
	}
}

// glimpse follows scan. It finds what a full look would, from the edge alone.
func (o *Observer) glimpse(x *Index, g *ViewDelta) {
	w := x.world
	g.begin(w)
	if g.inside = g.inside[:0]; w.HasHierarchy() {
		g.mark(o.Indexes) // a root that is in view may be considered for its child's sake
	} else {
		g.unmarked = o
	}
	for _, i := range g.crossed {
		if slot := o.edge.slots[i]; slot == noSlot {
			g.inside = append(g.inside, i)
		} else if !o.review(w, g, int(slot)) {
			o.edge.move(i, noSlot)
		}
	}
	slices.SortFunc(g.Left, func(a, b Departure) int { return cmp.Compare(a.Slot, b.Slot) })
	o.considerUnplaced(x, g)
	o.shun(w, g)
	for _, i := range g.inside {
		o.consider(w, w.At(o.edge.indexes[i]), g)
	}
}
