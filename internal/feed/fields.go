package feed

import (
	"slices"

	"github.com/afterimage/afterimage/internal/wire"
)

// tellFields sends each change of a reliable field since the last frame, for the entities that were in view by then.
// It runs before the slots follow the view, so they still have the copies of the last frame.
func (f *Feed) tellFields(w *Worker) {
	for _, change := range w.World.FieldChanges {
		slot, seen := w.glance.SlotOf(change.Entity)
		if change.Entity.Dead {
			slot = slices.IndexFunc(f.details, func(d details) bool { return d.id == change.Entity.ID })
			seen = slot >= 0
		}
		if !seen || f.slots[slot].copy == nil || f.slots[slot].copy.Form != change.Form {
			continue
		}
		if change.Entity.Dead || change.Entity.For(f.Sights[slot].Viewer).Form == change.Form {
			f.tellLanes(w, slot, byte(f.slots[slot].viewer), change.Lanes)
		}
	}
	// A client can miss a short spell as another viewer, and with it the sample that its fields would start from.
	for _, slot := range w.glance.Regraded {
		sight := f.Sights[slot]
		if c := sight.Entity.For(sight.Viewer); len(c.Form.Reliable) > 0 && c != f.slots[slot].copy {
			f.tellLanes(w, slot, byte(sight.Viewer), c.Form.ReliableLanes(nil, c.Row(c.Newest())))
		}
	}
}

// closeFields tells the client that a departing entity has no more changes to come.
func (f *Feed) closeFields(w *Worker, slot int) {
	if f.slots[slot].copy.Form.Kind.HasReliable() {
		f.tellOfSlot(w, wire.FieldsClosed, slot, nil)
	}
}

func (f *Feed) tellLanes(w *Worker, slot int, viewer byte, lanes []int32) {
	f.tellOfSlot(w, wire.FieldsChanged, slot, wire.AppendLanes([]byte{viewer}, lanes))
}

func (f *Feed) tellOfSlot(w *Worker, kind, slot int, body []byte) {
	if f.slots[slot].flags&announced != 0 {
		name := wire.Name{Slot: slot, Born: f.details[slot].born}
		f.dispatch(wire.FieldStream, &wire.Letter{Type: kind, Frame: w.Frame, Refs: []wire.Name{name}, Body: body})
	}
}
