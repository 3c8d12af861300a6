package snapshot

import "github.com/afterimage/afterimage/internal/server/world"

// updateChildren keeps a child in view exactly while its parent is, unless it is hidden itself. So a record never
// names an unseen parent, and a parent reference of none always means that the position is in the world.
func (s *Sender) updateChildren(w *Worker) {
	delta := &w.delta
	for _, d := range delta.Left {
		s.updateTree(w, d.Entity)
	}
	for _, entrant := range delta.Entering {
		s.updateTree(w, entrant.Entity)
	}
	for slot := 0; delta.Full && slot < len(s.Visible); slot++ {
		if e := s.Visible[slot].Entity; e != nil {
			s.updateTree(w, e)
		}
	}
	for _, root := range w.World.ChangedRoots {
		s.updateTree(w, root)
	}
}

// updateTree skips a child, since any change to one puts its root in ChangedRoots or makes the update Full.
func (s *Sender) updateTree(w *Worker, e *world.Entity) {
	if e.Parent() == nil {
		s.updateSubtree(w, e)
	}
}

func (s *Sender) updateSubtree(w *Worker, parent *world.Entity) {
	_, parentSeen := w.delta.SlotOf(parent)
	for _, child := range parent.Children() {
		if slot, seen := w.delta.SlotOf(child); seen && !parentSeen {
			s.Evict(&w.delta, slot)
			s.depart(w, slot, false)
		} else if !seen && parentSeen {
			if visible, ok := s.Admits(child); ok {
				s.enter(w, visible)
			}
		}
		s.updateSubtree(w, child)
	}
}
