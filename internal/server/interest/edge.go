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
	shortStepShare = 0.25
	// With this many disturbances, reading them all would cost more than it saves.
	maxDisturbances = 256
	// Margins are widened by this share of the reach, which is more than rounding can hide.
	rounding = 1e-5
)

// An edge lists all that can enter or leave a view until the observer and the world's motion have used up the margin.
type edge struct {
	indexes []int32
	// bounds holds the square of each one's reach, negated if it is out of view.
	bounds []float32
	slots  []int32
	// As they were when the list was made.
	from   geom.Vec3
	radius float32
	travel float64
	valid  bool
}

// undisturbed reports whether only short steps can have changed the view in this frame.
func (o *Observer) undisturbed(m *motion) bool {
	if o.changed || len(o.Points) != 1 || m.margin == 0 || len(m.disturbances) == maxDisturbances {
		return false
	}
	for i := range m.disturbances {
		// From here, the observer may yet cross the whole circle that its margin allows.
		info := &m.disturbances[i]
		if far := o.reach(info)*(1+rounding) + 2*m.margin; distance2(o.Points[0], info.Pos) <= far*far {
			return false
		}
	}
	return true
}

func (o *Observer) edgeHolds(m *motion) bool {
	e := &o.edge
	return e.valid && e.radius == o.Radius && e.from.Distance(o.Points[0])+float32(m.travel-e.travel) < m.margin
}

// rebuildEdge makes the edge anew. It fails if too much lies there to be worth listing.
func (o *Observer) rebuildEdge(x *Index, delta *ViewDelta) bool {
	e, infos := &o.edge, x.world.CullInfo
	room := cap(o.Indexes) / 2
	e.indexes, e.bounds = slices.Grow(e.indexes[:0], room), slices.Grow(e.bounds[:0], room)
	e.slots = slices.Grow(e.slots[:0], room)
	e.from, e.radius, e.travel, e.valid = o.Points[0], o.Radius, x.motion.travel, true
	delta.begin(x.world)
	prefetch.Each(infos, 1, o.Indexes)
	delta.mark(o.Indexes)
	for slot, index := range o.Indexes {
		info := &infos[index]
		if near := o.reach(info)*(1-rounding) - x.motion.margin; near < 0 || distance2(e.from, info.Pos) > near*near {
			e.watch(index, int32(slot), o.reach2(info))
		}
	}
	o.search(x, x.motion.margin, delta, func(index int32) {
		delta.marks[index].stamp = delta.stamp
		if info := &infos[index]; distance2(e.from, info.Pos) > o.reach2(info) || o.visibility(x.world.At(index)) != Denied {
			e.watch(index, noSlot, -o.reach2(info))
		}
	})
	return e.valid
}

func (e *edge) watch(index, slot int32, bound float32) {
	e.valid = len(e.indexes) < cap(e.indexes)
	if e.valid {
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

// scanEdge lists what is on the other side of the edge than its slot says.
func (o *Observer) scanEdge(w *world.World, delta *ViewDelta) {
	delta.crossed = delta.crossed[:0]
	e := &o.edge
	for first := 0; first < len(e.indexes); first += 64 {
		indexes := e.indexes[first:min(first+64, len(e.indexes))]
		suspects := ^uint64(0) >> (64 - len(indexes))
		if cpu.X86.HasAVX2 {
			const size = unsafe.Sizeof(world.CullInfo{})
			suspects &= nearCrossing(&w.CullInfo[0], size, indexes, &e.bounds[first], &o.Points[0])
		}
		for ; suspects != 0; suspects &= suspects - 1 {
			i := first + bits.TrailingZeros64(suspects)
			info := &w.CullInfo[e.indexes[i]]
			if bit(distance2(o.Points[0], info.Pos) <= o.reach2(info)) == bit(math.Signbit(float64(e.bounds[i]))) {
				delta.crossed = append(delta.crossed, int32(i))
			}
		}
	}
}

// Preview may come just before Update. It yields the entities that will probably enter or leave, with their slots or -1,
// so that their memory can be fetched while there is other work to do.
func (o *Observer) Preview(x *Index, delta *ViewDelta, crossing func(e *world.Entity, slot int)) {
	delta.previewed = o.undisturbed(&x.motion) && o.edgeHolds(&x.motion)
	if !delta.previewed {
		return
	}
	o.scanEdge(x.world, delta)
	for _, i := range delta.crossed {
		crossing(x.world.At(o.edge.indexes[i]), int(o.edge.slots[i]))
	}
}

// updateFromEdge follows scanEdge. It finds what updateFully would, from the edge alone.
func (o *Observer) updateFromEdge(x *Index, delta *ViewDelta) {
	w := x.world
	delta.begin(w)
	delta.inside = delta.inside[:0]
	if w.HasHierarchy() {
		delta.mark(o.Indexes) // a root that is in view may be considered for its child's sake
	} else {
		delta.unmarked = o
	}
	for _, i := range delta.crossed {
		if slot := o.edge.slots[i]; slot == noSlot {
			delta.inside = append(delta.inside, i)
		} else if !o.recheckSlot(w, delta, int(slot)) {
			o.edge.move(i, noSlot)
		}
	}
	slices.SortFunc(delta.Left, func(a, b Departure) int { return cmp.Compare(a.Slot, b.Slot) })
	o.considerUnplaced(x, delta)
	o.applyHysteresis(w, delta)
	for _, i := range delta.inside {
		o.consider(w, w.At(o.edge.indexes[i]), delta)
	}
}
