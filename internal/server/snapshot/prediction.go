package snapshot

import (
	"math/bits"
	"slices"

	"github.com/afterimage/afterimage/internal/server/world"
)

// Regrant has an entity sent whole, because this client has gained or lost authority over it, or was corrected.
func (s *Sender) Regrant(id uint64) { s.regranted = append(s.regranted, id) }

func (s *Sender) applyRegrants(w *Worker) {
	for n := range s.groups {
		for slot := range members(n, s.groups[n].predicted) {
			if e := s.Visible[slot].Entity; e != nil && s.showsAsleep(e) != (s.groups[n].asleep>>(slot%64)&1 != 0) {
				s.Regrant(e.ID)
			}
		}
	}
	if len(s.regranted) == 0 {
		return
	}
	delta := &w.delta
	for _, id := range s.regranted {
		if slot, seen := s.slotOf(w, id); seen {
			delta.ViewerChanged = append(delta.ViewerChanged, slot)
		}
	}
	slices.Sort(delta.ViewerChanged)
	delta.ViewerChanged, s.regranted = slices.Compact(delta.ViewerChanged), s.regranted[:0]
}

// showsAsleep leaves out what the client has authority over, since sending that whole would begin a new grant.
func (s *Sender) showsAsleep(e *world.Entity) bool {
	return e.StepsSkip() && e.Access.Authority != s.ID
}

// OldestBaselineOf returns the oldest baseline of a slot that is in view.
func (s *Sender) OldestBaselineOf(slot int) int64 { return s.details[slot].oldestBaseline }

// forcePredicted sends each entity that the client predicts in every frame until its latest change is acknowledged.
// A frame that arrives whole then gives the true state of them all at one tick, whatever was lost before.
func (s *Sender) forcePredicted() {
	for n := range s.groups {
		s.groups[n].forced |= s.groups[n].wasPredicted
		for slot := range members(n, s.groups[n].predicted) {
			if s.ackedOf(slot).Newest < s.lastChange(slot) {
				s.force(slot)
			}
		}
	}
}

// countPredicted follows selectDue. It tells the client how many records make the frame whole.
func (s *Sender) countPredicted(w *Worker) {
	s.Status.Predicted = 0
	for n := range s.groups {
		g := &s.groups[n]
		s.Status.Predicted += uint16(bits.OnesCount64(g.predicted & (w.plans[n].due | g.pinned)))
	}
}
