package snapshot

import (
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
)

// sendFieldChanges sends each change of a reliable field since the last frame, for the entities in view by then.
// It runs before the slots follow the view, so they still have the subjects of the last frame.
func (s *Sender) sendFieldChanges(w *Worker) {
	for i, change := range w.World.FieldChanges {
		slot, seen := w.delta.SlotOf(change.Entity)
		if change.Entity.Dead {
			slot, seen = s.slotLeftBy(w, change.Entity.ID)
		}
		if !seen || s.subjects[slot] == 0 || change.Entity.For(s.audienceOf(slot)).Audience != change.Audience {
			continue
		}
		if change.Entity.Dead || change.Entity.For(s.Visible[slot].Viewer.Audience()).Audience == change.Audience {
			s.sendChange(w, i, slot)
		}
	}
	if s.ended != nil {
		s.ended.left = 0
	}
	// A client can miss a short spell in another audience, and with it the sample that its fields would start from.
	for _, slot := range w.delta.ViewerChanged {
		e, audience := s.Visible[slot].Entity, s.Visible[slot].Viewer.Audience()
		if e.For(audience) != e.For(s.audienceOf(slot)) {
			s.sendPresentLanes(w, slot)
		}
	}
}

func (s *Sender) audienceOf(slot int) schema.Viewer { return s.subjects[slot].viewer().Audience() }

func (s *Sender) sendPresentLanes(w *Worker, slot int) {
	e, audience := s.Visible[slot].Entity, s.Visible[slot].Viewer.Audience()
	if state := e.For(audience); len(state.Audience.Reliable) > 0 {
		s.sendLanes(w, slot, audience, state.Audience.ReliableLanes(nil, state.Row(state.Newest())))
	}
}

func (s *Sender) sendLanes(w *Worker, slot int, viewer schema.Viewer, lanes []int32) {
	s.sendForSlot(slot, s.lanesMessage(w, slot, viewer, lanes))
}

func (s *Sender) lanesMessage(w *Worker, slot int, viewer schema.Viewer, lanes []int32) *wire.Message {
	return s.fieldMessage(w, wire.FieldsChanged, slot, wire.AppendLanes([]byte{byte(viewer)}, lanes))
}

func (s *Sender) fieldMessage(w *Worker, kind, slot int, body []byte) *wire.Message {
	return &wire.Message{Type: kind, Frame: w.Frame, Refs: []wire.NetID{s.netIDOf(slot)}, Body: body}
}

func (s *Sender) sendForSlot(slot int, m *wire.Message) {
	if g, bit := s.groupOf(slot); g.announced&bit != 0 {
		s.dispatch(wire.FieldStream, m)
	}
}
