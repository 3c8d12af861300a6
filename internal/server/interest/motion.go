package interest

import (
	"math"
	"slices"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A motion bounds how the world has moved, so that observers know where nothing can have entered or left.
type motion struct {
	margin float32
	// travel adds up the longest short step of each frame, and longest2 is the square of this frame's.
	travel   float64
	longest2 float32
	// disturbances are the places where something in this frame did more than take a short step: it jumped, grew or was
	// invalidated.
	disturbances []world.CullInfo
	moves        []moves    // by Kind
	last         []lastSeen // by entity
}

// A lastSeen is an entity as it was when last indexed.
type lastSeen struct {
	id                   uint64
	pos                  geom.Vec3
	reach, observerShare float32
	teleports            uint32
}

func (m *motion) begin(w *world.World) {
	m.last = slices.Grow(m.last, w.Capacity()-len(m.last))[:w.Capacity()]
	m.longest2, m.disturbances = 0, slices.Grow(m.disturbances[:0], maxDisturbances)
	m.moves = append(m.moves, make([]moves, len(w.Kinds)-len(m.moves))...)
	for i := range m.moves {
		m.moves[i].begin()
	}
	for _, index := range w.Invalidated {
		m.disturb(&w.CullInfo[index])
	}
}

func (m *motion) track(e *world.Entity, info *world.CullInfo) {
	last, longest := &m.last[e.Index], m.margin*shortStepShare
	step2 := distance2(last.pos, info.Pos)
	if step2 > longest*longest || last.reach != info.Reach || last.observerShare != info.ObserverShare {
		m.disturb(&world.CullInfo{Pos: last.pos, Reach: last.reach, ObserverShare: last.observerShare})
		m.disturb(info)
	} else if step2 > m.longest2 {
		m.longest2 = step2
	}
	if last.id == e.ID && last.teleports != e.Teleports() {
		m.moves[e.Kind.Index].teleport(e, last.pos)
	} else if last.id == e.ID {
		m.moves[e.Kind.Index].step(e, info, step2)
	}
	last.id, last.pos, last.teleports = e.ID, info.Pos, e.Teleports()
	last.reach, last.observerShare = info.Reach, info.ObserverShare
}

func (m *motion) disturb(info *world.CullInfo) {
	if len(m.disturbances) < maxDisturbances {
		m.disturbances = append(m.disturbances, *info)
	}
}

func (m *motion) end(w *world.World) {
	m.travel += math.Sqrt(float64(m.longest2))
	for i := range m.moves {
		m.moves[i].end(len(w.Kinds[i].All))
	}
}

// moves bounds how one type's entities moved in a frame, so that a search of the present can be widened to cover the
// past. The few that teleported or far outran the rest are listed instead, so that they do not widen every search.
type moves struct {
	outliers  []Sphere
	farthest2 float32 // of the rest
	limit2    float32 // a longer step makes an outlier
	// steps counts this frame's by the top bits of their squares, so each class spans a factor of two in length.
	steps [1 << (31 - classShift)]int32
}

const classShift = 24

func (m *moves) begin() { *m = moves{outliers: m.outliers[:0], limit2: m.limit2} }

func (m *moves) teleport(e *world.Entity, from geom.Vec3) {
	m.outliers = append(m.outliers, Sphere{from, e.Extent, e.Index})
}

func (m *moves) step(e *world.Entity, to *world.CullInfo, step2 float32) {
	m.steps[int(math.Float32bits(step2)>>classShift)%len(m.steps)]++
	if step2 > m.limit2 {
		m.outliers = append(m.outliers, Sphere{to.Pos, e.Extent + float32(math.Sqrt(float64(step2))), e.Index})
	} else if step2 > m.farthest2 {
		m.farthest2 = step2
	}
}

// end sets the next frame's limit to at least four times the step that seven in eight entities kept within.
func (m *moves) end(entities int) {
	class, faster := len(m.steps)-1, 0
	for ; class > 0; class-- {
		faster += int(m.steps[class])
		if faster > entities/8 {
			break
		}
	}
	const decay = 0.9 // or a crowd that paused would be all outliers when it set off again
	limit2 := 16 * math.Float32frombits(uint32(min(class+1, len(m.steps)-4))<<classShift)
	m.limit2 = max(limit2, decay*m.limit2)
}

// Moves tells how a Kind's entities moved in the last frame. Each was within farthest of where it is now, or of its
// sphere among the outliers, which hold until the next frame.
func (x *Index) Moves(k *world.Kind) (outliers []Sphere, farthest float32) {
	m := &x.motion.moves[k.Index]
	return m.outliers, float32(math.Sqrt(float64(m.farthest2)))
}
