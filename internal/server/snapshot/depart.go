package snapshot

import (
	"cmp"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/history"
	"github.com/afterimage/afterimage/internal/server/interest"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A slot is given out again only once its departure is acknowledged. An entity that returns must wait for that too, or
// the client could draw it twice.

func (s *Sender) depart(w *Worker, slot int, destroyed bool) {
	if w.World.At(s.subjects[slot].index()).Kind.HasReliable {
		if s.ended != nil {
			s.sendWithheld(slot)
		}
		s.sendForSlot(slot, s.fieldMessage(w, wire.FieldsClosed, slot, nil)) // no more changes are to come
	}
	s.withdraw(slot)
	s.targets.noteMoved(s.details[slot].id)
	s.ForgetPredicted(s.details[slot].id)
	if s.Deliveries != nil {
		s.Deliveries.Depart(history.Appearance{ID: s.details[slot].id, Slot: slot, Born: s.details[slot].born, Left: w.Frame})
	}
	s.inView--
	g, bit := s.groupOf(slot)
	if g.announced&bit == 0 {
		s.release(slot)
		return
	}
	g.wasPredicted |= g.predicted & bit
	g.forgetEntity(bit)
	g.leaving, g.forced, g.destroyed = g.leaving|bit, g.forced|bit, g.destroyed|bit*oneIf(destroyed)
	s.subjects[slot], s.slots[slot].repeats = 0, 0
	s.details[slot].awaited = int32(w.Frame)
	if w.departing.listed {
		w.departing.add(w.World, s.details[slot].id, slot)
	}
}

// departing finds the slot that an entity may be leaving. It is listed only for a client that has entrants.
type departing struct {
	slots  []int32 // by entity Index; most are left from other clients
	listed bool
	// left is what has left the view in this frame, by ID. It is a copy, since the order of IDs tells of hidden entities.
	left []interest.Departure
}

// slotLeftBy returns the slot of an entity that has left the view in this frame, if it still has one.
func (s *Sender) slotLeftBy(w *Worker, id uint64) (int, bool) {
	d := &w.departing
	if listed := len(d.left); listed < len(w.delta.Left) {
		d.left = append(d.left, w.delta.Left[listed:]...)
		slices.SortFunc(d.left, func(a, b interest.Departure) int { return cmp.Compare(a.Entity.ID, b.Entity.ID) })
	}
	i, found := slices.BinarySearchFunc(d.left, id, func(l interest.Departure, id uint64) int { return cmp.Compare(l.Entity.ID, id) })
	if !found {
		return 0, false
	}
	return d.left[i].Slot, s.details[d.left[i].Slot].id == id
}

func (d *departing) add(w *world.World, id uint64, slot int) {
	if e := w.Find(id); e != nil {
		d.slots[e.Index] = int32(slot)
	}
}

// awaitsDeparture reports whether an entity is still leaving a slot, and has the view updated afresh once it has left.
func (s *Sender) awaitsDeparture(w *Worker, e *world.Entity) bool {
	d := &w.departing
	if !d.listed {
		d.slots, d.listed = slices.Grow(d.slots[:0], w.World.Capacity())[:w.World.Capacity()], true
		for n := range s.groups {
			for slot := range members(n, s.groups[n].leaving&^s.groups[n].destroyed) {
				d.add(w.World, s.details[slot].id, slot)
			}
		}
	}
	slot := int(d.slots[e.Index])
	if slot >= len(s.slots) {
		return false
	}
	g, bit := s.groupOf(slot)
	if g.leaving&^g.destroyed&bit == 0 || s.details[slot].id != e.ID {
		return false
	}
	g.returned |= bit
	return true
}

// release frees a slot. Packets still under way forget it, so that their ack or loss cannot touch its next entity.
func (s *Sender) release(i int) {
	g, bit := s.groupOf(i)
	s.noteLoaded(i)
	if g.returned&bit != 0 {
		s.Invalidate()
	}
	g.forgetAppearance(bit)
	s.slots[i], s.details[i], s.subjects[i] = slot{}, details{}, 0
	s.free = append(s.free, int32(i))
	for _, p := range s.packets.Pending() {
		if i/64 < len(p.Meta.groups) {
			in := &p.Meta.groups[i/64]
			in.sent, in.resting = in.sent&^bit, in.resting&^bit
		}
	}
}
