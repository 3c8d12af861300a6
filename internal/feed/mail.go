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

// WireSize bounds the letter's bytes, but for those that name what it caused.
func (l *Letter) WireSize() int { return len(l.Body) + wire.MaxHeadBytes(len(l.RefIDs)) }

// Size is about what the letter adds to a queue.
func (l *Letter) Size() int { return l.WireSize() + link.ParcelOverhead }

func (l *Letter) replaces(old *Letter) bool {
	return l.Type == old.Type && l.subject() == old.subject()
}

func (l *Letter) subject() uint64 {
	if len(l.RefIDs) == 0 {
		return 0
	}
	return l.RefIDs[0]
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
func (f *Feed) Queued() int { return f.postedBytes + f.streams.Held(wire.FieldStream) }

// QueuedFields returns the part of Queued that is changes of reliable fields.
func (f *Feed) QueuedFields() int { return f.streams.Out[wire.FieldStream].Held() }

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
			if len(letter.Needs) == wire.MaxNeeds {
				break
			}
			if name := f.need(w, id); name.Born != 0 {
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
