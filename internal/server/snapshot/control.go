package snapshot

import (
	"math/bits"
	"slices"
)

// Regrant has an entity sent whole, because this client has gained or lost authority over it, or was corrected.
func (s *Sender) Regrant(id uint64) { s.regranted = append(s.regranted, id) }

func (s *Sender) applyRegrants(w *Worker) {
	if len(s.regranted) == 0 {
		return
	}
	g := &w.glance
	for _, id := range s.regranted {
		if slot, seen := s.slotOf(w, id); seen {
			g.ViewerChanged = append(g.ViewerChanged, slot)
		}
	}
	slices.Sort(g.ViewerChanged)
	g.ViewerChanged, s.regranted = slices.Compact(g.ViewerChanged), s.regranted[:0]
}

// OldestBaselineOf returns the Floor of a slot that is in view.
func (s *Sender) OldestBaselineOf(slot int) int64 { return s.details[slot].floor }

// forcePredicted sends each entity that the client predicts in every frame until its latest change is acknowledged.
// A frame that arrives whole then gives the true state of them all at one tick, whatever was lost before.
func (s *Sender) forcePredicted() {
	for n := range s.groups {
		for slot := range members(n, s.groups[n].predicted) {
			if s.ackedOf(slot).Newest < s.lastNews(slot) {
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

func (s *Sender) predictsAny() bool {
	return slices.ContainsFunc(s.groups, func(g group) bool { return g.predicted != 0 })
}

// NewRound starts the wait for Loaded again.
func (s *Sender) NewRound() {
	s.firstFrame = 0
	s.Status.Round++
}
