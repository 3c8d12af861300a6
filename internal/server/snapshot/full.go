package snapshot

import (
	"cmp"
	"slices"
)

// A full view keeps what the client owns or is shown, and then what is nearest. A slot is free only once its departure
// is acknowledged, so room is made in one frame and taken in a later one.

// betterBy is the share of another's remoteness below which an entity takes its place, so that two do not keep swapping.
const betterBy = 0.8

type resident struct {
	remoteness float32
	slot       int
}

// makeRoom has the most remote entities leave for those that were refused, and notes which of those may enter.
func (s *Sender) makeRoom(w *Worker) {
	refused := w.refused
	w.refused = w.refused[:0]
	slices.Sort(refused)
	s.Invalidate()
	if room := s.MaxSlots - s.inView; room < len(refused) {
		for _, r := range s.rootsBeyond(w, refused[room]/betterBy) {
			if room = s.MaxSlots - s.inView; room >= len(refused) || refused[room] >= betterBy*r.remoteness {
				break
			}
			root := s.Visible[r.slot].Entity
			s.Evict(&w.delta, r.slot)
			s.depart(w, r.slot, false)
			s.updateSubtree(w, root)
		}
	}
	s.worstAdmitted = refused[min(max(s.MaxSlots-s.inView, 1), len(refused))-1]
}

// rootsBeyond returns the roots in view that are more remote than a bound, the most remote first.
func (s *Sender) rootsBeyond(w *Worker, bound float32) (roots []resident) {
	for slot, visible := range s.Visible {
		if e := visible.Entity; e != nil && e.Parent() == nil {
			if remoteness := s.Remoteness(w.World, e); remoteness > bound {
				roots = append(roots, resident{remoteness, slot})
			}
		}
	}
	slices.SortStableFunc(roots, func(a, b resident) int { return cmp.Compare(b.remoteness, a.remoteness) })
	return roots
}
