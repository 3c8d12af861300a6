package snapshot

import "github.com/afterimage/afterimage/internal/protocol/wire"

// tellFields sends each change of a reliable field since the last frame, for the entities that were in view by then.
// It runs before the slots follow the view, so they still have the subjects of the last frame.
func (s *Sender) tellFields(w *Worker) {
	for _, change := range w.World.FieldChanges {
		slot, seen := w.glance.SlotOf(change.Entity)
		if change.Entity.Dead {
			slot, seen = s.slotLeftBy(w, change.Entity.ID)
		}
		if !seen || s.subjects[slot] == 0 || w.copyOf(s.subjects[slot]).Layout != change.Layout {
			continue
		}
		if change.Entity.Dead || change.Entity.For(s.Visible[slot].Viewer).Layout == change.Layout {
			s.tellLanes(w, slot, byte(s.subjects[slot].viewer()), change.Lanes)
		}
	}
	// A client can miss a short spell as another viewer, and with it the sample that its fields would start from.
	for _, slot := range w.glance.ViewerChanged {
		sight := s.Visible[slot]
		if c := sight.Entity.For(sight.Viewer); len(c.Layout.Reliable) > 0 && c != w.copyOf(s.subjects[slot]) {
			s.tellLanes(w, slot, byte(sight.Viewer), c.Layout.ReliableLanes(nil, c.Row(c.Newest())))
		}
	}
}

// closeFields tells the client that a departing entity has no more changes to come.
func (s *Sender) closeFields(w *Worker, slot int) {
	if w.World.At(s.subjects[slot].index()).Kind.HasReliable() {
		s.tellOfSlot(w, wire.FieldsClosed, slot, nil)
	}
}

func (s *Sender) tellLanes(w *Worker, slot int, viewer byte, lanes []int32) {
	s.tellOfSlot(w, wire.FieldsChanged, slot, wire.AppendLanes([]byte{viewer}, lanes))
}

func (s *Sender) tellOfSlot(w *Worker, kind, slot int, body []byte) {
	if g, bit := s.groupOf(slot); g.announced&bit != 0 {
		name := s.nameOf(slot)
		s.dispatch(wire.FieldStream, &wire.Message{Type: kind, Frame: w.Frame, Refs: []wire.NetID{name}, Body: body})
	}
}
