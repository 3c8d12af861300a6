package snapshot

import (
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
)

// sendFieldChanges sends each change of a reliable field since the last frame, for the entities in view by then.
// It runs before the slots follow the view, so they still have the subjects of the last frame.
func (s *Sender) sendFieldChanges(w *Worker) {
	for _, change := range w.World.FieldChanges {
		slot, seen := w.delta.SlotOf(change.Entity)
		if change.Entity.Dead {
			slot, seen = s.slotLeftBy(w, change.Entity.ID)
		}
		if !seen || s.subjects[slot] == 0 || w.stateOf(s.subjects[slot]).Audience != change.Audience {
			continue
		}
		if change.Entity.Dead || change.Entity.For(s.Visible[slot].Viewer).Audience == change.Audience {
			s.sendLanes(w, slot, s.subjects[slot].viewer(), change.Lanes)
		}
	}
	// A client can miss a short spell as another viewer, and with it the sample that its fields would start from.
	for _, slot := range w.delta.ViewerChanged {
		visible := s.Visible[slot]
		if state := visible.Entity.For(visible.Viewer); len(state.Audience.Reliable) > 0 && state != w.stateOf(s.subjects[slot]) {
			s.sendLanes(w, slot, visible.Viewer, state.Audience.ReliableLanes(nil, state.Row(state.Newest())))
		}
	}
}

func (s *Sender) sendLanes(w *Worker, slot int, viewer schema.Viewer, lanes []int32) {
	s.sendForSlot(w, wire.FieldsChanged, slot, wire.AppendLanes([]byte{byte(viewer)}, lanes))
}

func (s *Sender) sendForSlot(w *Worker, kind, slot int, body []byte) {
	if g, bit := s.groupOf(slot); g.announced&bit != 0 {
		s.dispatch(wire.FieldStream, &wire.Message{Type: kind, Frame: w.Frame, Refs: []wire.NetID{s.netIDOf(slot)}, Body: body})
	}
}
