package snapshot

import "github.com/afterimage/afterimage/internal/server/world"

// followFamilies keeps a child in view exactly while its parent is, unless it is hidden itself. So a record never
// names an unseen parent, and a parent reference of none always means that the position is in the world.
func (s *Sender) followFamilies(w *Worker) {
	g := &w.glance
	for _, d := range g.Left {
		s.tendTree(w, d.Entity)
	}
	for _, entrant := range g.Entering {
		s.tendTree(w, entrant.Entity)
	}
	for slot := 0; g.Full && slot < len(s.Visible); slot++ {
		if e := s.Visible[slot].Entity; e != nil {
			s.tendTree(w, e)
		}
	}
	for _, root := range w.World.ChangedRoots {
		s.tendTree(w, root)
	}
}

// tendTree passes over an entity that is not a root: whatever befell it has stirred its root, or was seen afresh.
func (s *Sender) tendTree(w *Worker, e *world.Entity) {
	if e.Parent() == nil {
		s.tendChildren(w, e)
	}
}

func (s *Sender) tendChildren(w *Worker, parent *world.Entity) {
	_, parentSeen := w.glance.SlotOf(parent)
	for _, child := range parent.Children() {
		if slot, seen := w.glance.SlotOf(child); seen && !parentSeen {
			s.Evict(&w.glance, slot)
			s.depart(w, slot, false)
		} else if !seen && parentSeen {
			if sight, ok := s.Admits(child); ok {
				s.enter(w, sight)
			}
		}
		s.tendChildren(w, child)
	}
}
