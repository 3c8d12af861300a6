package interest

import (
	"math"
	"slices"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A traffic bounds how the world has moved, so that observers know where nothing can have entered or left.
type traffic struct {
	margin float32
	// drift adds up the longest stride of each frame.
	drift   float64
	stride2 float32
	// disturbances are the places where something in this frame did more than stride: it jumped, grew or was reviewed.
	disturbances []world.Marker
	moves        []moves // by Kind
	last         []trace // by entity
}

// A trace is an entity as it was when last indexed.
type trace struct {
	id                   uint64
	pos                  geom.Vec3
	reach, observerShare float32
	teleports            uint32
}

func (t *traffic) begin(w *world.World) {
	t.last = slices.Grow(t.last, w.Capacity()-len(t.last))[:w.Capacity()]
	t.stride2, t.disturbances = 0, slices.Grow(t.disturbances[:0], maxDisturbances)
	t.moves = append(t.moves, make([]moves, len(w.Kinds)-len(t.moves))...)
	for i := range t.moves {
		t.moves[i].begin()
	}
	for _, index := range w.Invalidated {
		t.disturb(&w.Markers[index])
	}
}

func (t *traffic) track(e *world.Entity, m *world.Marker) {
	last, longest := &t.last[e.Index], t.margin*strideShare
	step2 := distance2(last.pos, m.Pos)
	if step2 > longest*longest || last.reach != m.Reach || last.observerShare != m.ObserverShare {
		t.disturb(&world.Marker{Pos: last.pos, Reach: last.reach, ObserverShare: last.observerShare})
		t.disturb(m)
	} else if step2 > t.stride2 {
		t.stride2 = step2
	}
	if last.id == e.ID && last.teleports != e.Teleports() {
		t.moves[e.Kind.Index].teleport(e, last.pos)
	} else if last.id == e.ID {
		t.moves[e.Kind.Index].step(e, m, step2)
	}
	last.id, last.pos, last.teleports = e.ID, m.Pos, e.Teleports()
	last.reach, last.observerShare = m.Reach, m.ObserverShare
}

func (t *traffic) disturb(m *world.Marker) {
	if len(t.disturbances) < maxDisturbances {
		t.disturbances = append(t.disturbances, *m)
	}
}

func (t *traffic) end(w *world.World) {
	t.drift += math.Sqrt(float64(t.stride2))
	for i := range t.moves {
		t.moves[i].end(len(w.Kinds[i].All))
	}
}
