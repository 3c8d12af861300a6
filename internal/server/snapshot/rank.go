package snapshot

import (
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A rank orders the slots that are due, highest first. From the top it holds a class, the frames waited if those count,
// an urgency, and the slot, so no two are equal.
type rank uint64

const (
	perUrgency rank = wire.MaxSlots
	perWait         = perUrgency << 24
	maxWait         = 1<<16 - 1

	// What has waited long goes before all that has not, and what the client predicts or waits for before that.
	// Hiding takes effect at once.
	starving, awaited, departed = rank(1) << 62, rank(2) << 62, rank(3) << 62
)

func (r rank) slot() int { return int(^r % perUrgency) }

// Urgency weighs errors in units of distance, taking the game's unit for about a metre.
const (
	perRadian = 0.25
	// Any update is worth something.
	baseWeight = 0.01
	// A wrong discrete value counts as this much error, and a missing entity as that much.
	perExact   = 0.25
	perMissing = 4
	// An error matters half as much at this share of the view radius, or of a typical one if there is none.
	halfAtShare, typicalRadius = 0.75, 100
	ownRelevance               = 16
	starvingSeconds            = 2.5
)

func (s *Sender) rankDue(w *Worker) {
	for n := range w.plans {
		w.plans[n].toEstimate = w.plans[n].due &^ s.groups[n].leaving * oneIf(!w.RoundRobin)
	}
	s.estimateErrors(w)
	w.ranks = slices.Grow(w.ranks[:0], len(s.subjects))
	for n := range w.plans {
		s.rankGroup(w, n)
	}
	if w.World.HasHierarchy() {
		s.rankChildren(w)
	}
}

func (s *Sender) rankGroup(w *Worker, n int) {
	g, due := &s.groups[n], w.plans[n].due
	s.Distances2(w.World, n*64, due&^g.leaving, &w.distances2)
	subjects, errors := (*[64]subject)(s.subjects[n*64:]), (*[64]pictureError)(w.errors[n*64:])
	slots, infos := s.slots[n*64:], w.World.CullInfo
	unusual := g.leaving | g.predicted | g.hurried | g.special | -oneIf(w.RoundRobin || len(s.relevance) > 0)
	half, perFrame := s.halfImportanceAt(), 1/float32(w.Cadence.SendRate)
	starvingFrames := uint32(math.Ceil(starvingSeconds * float64(w.Cadence.SendRate)))
	for i := range members(0, due) {
		waited := min((uint32(w.Frame)-slots[i].dueSince)*uint32(g.waiting>>i&1)+1, maxWait)
		nearness := half / (half + float32(math.Sqrt(float64(w.distances2[i]))))
		importance := infos[subjects[i].index()].Priority * nearness
		urgency := importance * errors[i].weight() * (1 + float32(waited)*perFrame)
		r := rankOf(urgency)
		if unusual>>i&1 != 0 {
			r = s.rankUnusual(w, n*64+i, urgency, waited)
		}
		if waited >= starvingFrames && r < perWait {
			r += starving + rank(waited)*perWait
		}
		w.ranks = append(w.ranks, r|(perUrgency-1-rank(n*64+i)))
	}
}

func (s *Sender) halfImportanceAt() (distance float32) {
	if s.Radius >= world.Everywhere {
		return halfAtShare * typicalRadius
	}
	return halfAtShare * s.Radius
}

func (e *pictureError) weight() float32 {
	if e.radians < 0 {
		return e.distance + perRadian*(-1-e.radians) + perExact + baseWeight
	}
	return e.distance + perRadian*e.radians + baseWeight
}

// rankOf keeps a float's top bits, which sort as it does.
func rankOf(urgency float32) rank { return rank(math.Float32bits(urgency)>>7&(1<<24-1)) * perUrgency }

func (s *Sender) rankUnusual(w *Worker, slot int, urgency float32, waited uint32) rank {
	switch g, bit := s.groupOf(slot); {
	case g.leaving&bit != 0:
		return departed
	case g.predicted&bit != 0 || g.hurried&bit != 0 && s.details[slot].hurried > s.ackedOf(slot).Newest:
		return awaited + rank(waited)*perWait
	case w.RoundRobin:
		return rank(waited) * perWait
	case s.subjects[slot].viewer() == schema.Owner:
		urgency *= ownRelevance
	}
	if len(s.relevance) > 0 {
		urgency *= s.relevanceOf(slot)
	}
	return rankOf(urgency)
}

func (s *Sender) relevanceOf(slot int) float32 {
	if factor, ok := s.relevance[s.details[slot].id]; ok {
		return factor
	}
	return 1
}

// rankChildren puts each child behind a parent that has not been sent, since the client could not show it.
func (s *Sender) rankChildren(w *Worker) {
	w.rankOf = slices.Grow(w.rankOf[:0], len(s.slots))[:len(s.slots)]
	for _, r := range w.ranks {
		w.rankOf[r.slot()] = r
	}
	for i, r := range w.ranks {
		w.ranks[i] = s.behindParent(w, r.slot())&^(perUrgency-1) | r%perUrgency
	}
}

func (s *Sender) behindParent(w *Worker, slot int) rank {
	r, e := w.rankOf[slot], s.Visible[slot].Entity
	if e == nil || e.Parent() == nil {
		return r
	}
	above, _ := w.delta.SlotOf(e.Parent())
	if p, bit := w.planOf(above); p.due&bit == 0 || s.Delivered(above) || s.slots[above].sent != 0 {
		return r
	}
	return min(r, max(s.behindParent(w, above), perUrgency)-perUrgency)
}

// SetRelevance multiplies one entity's priority for this client.
func (s *Sender) SetRelevance(w *world.World, id uint64, factor float32) {
	if s.relevance == nil {
		s.relevance = map[uint64]float32{}
	}
	if _, known := s.relevance[id]; !known && bits.OnesCount(uint(len(s.relevance))) == 1 {
		maps.DeleteFunc(s.relevance, func(id uint64, _ float32) bool { return w.Find(id) == nil })
	}
	s.relevance[id] = factor
}

// Relevance returns a copy of what SetRelevance was told.
func (s *Sender) Relevance() map[uint64]float32 { return maps.Clone(s.relevance) }
