package feed

import (
	"slices"

	"github.com/afterimage/afterimage/internal/link"
	"github.com/afterimage/afterimage/internal/wire"
)

// A Letter waits for the next frame, when it is known what each client sees. Many feeds may share one.
type Letter struct {
	wire.Letter // without Frame, Refs and Needs
	Stream      int
	// RefIDs are the entities that the body refers to. Caused are those whose new state must be shown with it.
	RefIDs, Caused []uint64
	// ViewersOf, if set, keeps the letter from clients that do not see that entity.
	ViewersOf uint64
	// NewestOnly letters replace those of the same type and first reference.
	NewestOnly bool
}

// Size is about what the letter adds to a client's queue.
func (l *Letter) Size() int { return len(l.Body) + wire.MaxHeadBytes(len(l.RefIDs)) }

func (l *Letter) replaces(old *Letter) bool {
	return l.NewestOnly && l.Type == old.Type && slices.Equal(l.RefIDs[:min(len(l.RefIDs), 1)], old.RefIDs[:min(len(old.RefIDs), 1)])
}

// Post queues a letter.
func (f *Feed) Post(l *Letter) {
	f.postedBytes += l.Size()
	if l.NewestOnly {
		if i := slices.IndexFunc(f.posted, l.replaces); i >= 0 {
			f.postedBytes -= f.posted[i].Size()
			f.posted[i] = l
			return
		}
	}
	f.posted = append(f.posted, l)
}

// Queued returns the bytes of mail that the client is not known to have.
func (f *Feed) Queued() int { return f.postedBytes + f.streams.Unacked(wire.FieldStream) }

// AcknowledgeMail has the next packet carry an Ack of the client's own mail.
func (f *Feed) AcknowledgeMail(ack *link.Ack) { f.mailAck = ack.Append(f.mailAck[:0]) }

// address turns the posted letters into this client's terms.
func (f *Feed) address(w *Worker) {
	clear(f.loose)
	f.loose = f.loose[:0] // what found no room in its own frame is stale
	for _, l := range f.posted {
		if _, seen := f.slotOf(w, l.ViewersOf); !seen && l.ViewersOf != 0 {
			continue
		}
		letter := l.Letter
		letter.Frame = w.Frame
		for _, id := range l.RefIDs {
			letter.Refs = append(letter.Refs, f.mention(w, id))
		}
		for _, id := range l.Caused {
			if name := f.need(w, id); name.Born != 0 && len(letter.Needs) < wire.MaxNeeds {
				letter.Needs = append(letter.Needs, name)
			}
		}
		f.dispatch(l.Stream, &letter)
	}
	clear(f.posted)
	f.posted, f.postedBytes = f.posted[:0], 0
}

func (f *Feed) dispatch(stream int, l *wire.Letter) {
	if head := l.AppendHead(nil); stream == wire.Loose {
		f.loose = append(f.loose, append(head, l.Body...))
	} else {
		f.streams.Out[stream].PushParts(head, l.Body)
	}
}

func (f *Feed) slotOf(w *Worker, id uint64) (int, bool) {
	if e := w.World.Find(id); e != nil {
		return w.glance.SlotOf(e)
	}
	return 0, false
}

// mention names an entity that the client will wait for. Its spawn is hurried, and if it leaves first, that is said.
func (f *Feed) mention(w *Worker, id uint64) wire.Name {
	slot, seen := f.slotOf(w, id)
	if !seen {
		return wire.Name{}
	}
	if !f.isKnown(slot) {
		f.hurry(w, slot)
	}
	return wire.Name{Slot: slot, Born: f.details[slot].born}
}

// need names an entity that has news in this frame, which is then sent whatever its interval or the tolerance.
func (f *Feed) need(w *Worker, id uint64) wire.Name {
	slot, seen := f.slotOf(w, id)
	if seen && (f.slots[slot].copy.Changed == w.Frame || f.slots[slot].flags&special != 0 || !f.isKnown(slot)) {
		f.force(slot)
		f.hurry(w, slot)
		return wire.Name{Slot: slot, Born: f.details[slot].born}
	}
	for _, d := range w.glance.Left {
		if f.details[d.Slot].id == id {
			return wire.Name{Slot: d.Slot, Born: f.details[d.Slot].born}
		}
	}
	return wire.Name{}
}

func (f *Feed) hurry(w *Worker, slot int) {
	f.slots[slot].flags |= announced
	f.details[slot].hurried = w.Frame
}

// EntityOf returns the ID of the entity that a client names, or 0 if it is not in view.
func (f *Feed) EntityOf(name wire.Name) uint64 {
	if name.Slot < len(f.slots) && f.slots[name.Slot].copy != nil && f.details[name.Slot].born == name.Born {
		return f.details[name.Slot].id
	}
	return 0
}

// tellFields sends each change of a reliable field since the last frame, for the entities that were in view by then.
func (f *Feed) tellFields(w *Worker) {
	for _, change := range w.World.FieldChanges {
		// An entity that was destroyed keeps its slot until follow has run.
		slot, seen := w.glance.SlotOf(change.Entity)
		if change.Entity.Dead {
			slot = slices.IndexFunc(f.details, func(d details) bool { return d.id == change.Entity.ID })
			seen = slot >= 0
		}
		if seen && f.slots[slot].copy != nil && f.slots[slot].copy.Form == change.Form && !slices.Contains(w.glance.Regraded, slot) {
			f.tellOfSlot(w, wire.FieldsChanged, slot, wire.AppendLanes([]byte{byte(f.slots[slot].viewer)}, change.Lanes))
		}
	}
	for _, d := range w.glance.Left {
		if s := &f.slots[d.Slot]; s.flags&announced != 0 && len(s.copy.Form.Reliable) > 0 {
			f.tellOfSlot(w, wire.FieldsClosed, d.Slot, nil)
		}
	}
}

func (f *Feed) tellOfSlot(w *Worker, kind, slot int, body []byte) {
	if f.slots[slot].flags&announced != 0 {
		name := wire.Name{Slot: slot, Born: f.details[slot].born}
		f.dispatch(wire.FieldStream, &wire.Letter{Type: kind, Frame: w.Frame, Refs: []wire.Name{name}, Body: body})
	}
}
