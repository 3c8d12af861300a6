package snapshot

import (
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server/interest"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A slot is the short id of an entity on one client. This struct is the part that a frame often reads.
type slot struct {
	acked    wire.Acked // see group.sharesAcked
	sent     int64      // the last frame sent since the oldest baseline and not known to be lost, or 0
	dueSince uint32     // the low half of the frame since which it has been waiting
	// gap is the frames from the sample before sent: 0 if there is none, and gapLost if the client may lack it.
	gap     uint16
	repeats uint8 // still to send
}

const gapLost = 1<<16 - 1

// A subject is an entity's Index and a Viewer, which together say whose history a record is made from. It is 0 for a
// slot with no entity in view.
type subject uint32

const subjectBits = world.IndexBits + 3

func (s subject) index() int32          { return int32(s % world.MaxEntities) }
func (s subject) viewer() schema.Viewer { return schema.Viewer(s >> world.IndexBits & 7) }

func (src *Source) stateOf(s subject) *world.AudienceState {
	return src.World.At(s.index()).For(s.viewer())
}

// details is the rest of a slot.
type details struct {
	id                   uint64
	born, oldestBaseline int64 // see wire.RecordHeader
	hurried              int64 // the last frame in which a message waited for it
	// awaited is the low half of the frame of the version that is pinned, or of the departure.
	awaited int32
	// teleports is the entity's count when it appeared. The client's starts from zero.
	teleports uint32
}

// updateSlots gives slots to what has come into view, and starts the departure of what has not stayed.
func (s *Sender) updateSlots(w *Worker) {
	delta := &w.delta
	s.Update(w.Index, delta)
	s.applyRegrants(w)
	w.departing.listed, w.departing.left = false, w.departing.left[:0]
	s.sendFieldChanges(w)
	for _, d := range delta.Left {
		s.depart(w, d.Slot, d.Destroyed)
	}
	for _, slot := range delta.ViewerChanged {
		s.withdraw(slot)
		s.details[slot].oldestBaseline = w.Frame
		s.show(w, slot, s.Visible[slot])
		s.groups[slot/64].raised |= 1 << (slot % 64)
	}
	if more := len(delta.Entering) - len(s.free); len(s.slots)+more > cap(s.slots) {
		s.reserve(w, len(s.slots)+more)
	}
	for _, visible := range delta.Entering {
		s.enter(w, visible.Visible)
	}
	if w.World.HasHierarchy() {
		s.updateChildren(w)
	}
	if s.Full = len(w.refused) > 0; s.Full {
		s.makeRoom(w)
	}
	s.sendOrder()
	if s.firstFrame == 0 {
		s.firstFrame, s.loading = w.Frame, 0
		for slot := range s.slots {
			s.loading += int(oneIf(s.details[slot].born != 0 && !s.Delivered(slot)))
		}
	}
}

func (s *Sender) enter(w *Worker, visible interest.Visible) {
	if s.awaitsDeparture(w, visible.Entity) {
		return
	}
	slot, ok := 0, !s.Full || s.Remoteness(w.World, visible.Entity) <= s.worstAdmitted
	if ok {
		slot, ok = s.takeSlot()
	}
	if !ok {
		w.refused = append(w.refused, s.Remoteness(w.World, visible.Entity))
		return
	}
	s.Place(&w.delta, slot, visible)
	s.details[slot] = details{id: visible.Entity.ID, born: w.Frame, oldestBaseline: w.Frame, teleports: visible.Entity.Teleports()}
	s.show(w, slot, visible)
	s.targets.noteMoved(visible.Entity.ID)
	s.order.enter(visible.Entity, slot, w.Frame)
	s.inView++
}

// show starts a slot from a Whole record.
func (s *Sender) show(w *Worker, slot int, visible interest.Visible) {
	g, bit := s.groupOf(slot)
	sl, kind := &s.slots[slot], visible.Entity.Kind
	s.subjects[slot], sl.sent, sl.gap = subject(visible.Entity.Index)|subject(visible.Viewer)<<world.IndexBits, 0, 0
	g.running, g.sentLast = g.running&^bit, g.sentLast&^bit
	g.forced, g.heartbeat = g.forced|bit, g.heartbeat|bit*oneIf(kind.Heartbeat > 0)
	g.predicted = g.predicted&^bit | bit*oneIf(kind.Type.Prediction.Includes(visible.Viewer))
	g.asleep = g.asleep&^bit | g.predicted&bit*oneIf(s.showsAsleep(visible.Entity))
	g.special = g.special&^bit | bit*oneIf(visible.Viewer != 0)
	s.resetRefs(w, slot)
}

// reserve makes room for the count in view to vary, so that it seldom has to again. A view that is smaller than
// others may well grow to their size.
func (s *Sender) reserve(w *Worker, slots int) {
	w.largestView = max(w.largestView, slots)
	likely := min(w.largestView, 2*slots)
	room := min(max(likely, slots+slots/8)+32, s.MaxSlots)
	s.slots, s.details, s.Visible = withRoom(s.slots, room), withRoom(s.details, room), withRoom(s.Visible, room)
	s.free, s.Indexes, s.groups = withRoom(s.free, room/2), withRoom(s.Indexes, room), withRoom(s.groups, room/64+1)
	s.subjects = withRoom(s.subjects, room|63+1)
}

func withRoom[T any](s []T, room int) []T {
	if cap(s) >= room {
		return s
	}
	return append(make([]T, 0, room), s...)
}

func (s *Sender) takeSlot() (int, bool) {
	if last := len(s.free) - 1; last >= 0 {
		slot := s.free[last]
		s.free = s.free[:last]
		return int(slot), true
	}
	if len(s.slots) == s.MaxSlots {
		return 0, false
	}
	if len(s.slots)%64 == 0 {
		s.groups, s.subjects = append(s.groups, group{}), append(s.subjects, make([]subject, 64)...)
	}
	s.slots, s.details = append(s.slots, slot{}), append(s.details, details{})
	return len(s.slots) - 1, true
}

// noteLoaded comes before a slot becomes known, or is released.
func (s *Sender) noteLoaded(slot int) {
	if s.loading != 0 && !s.Delivered(slot) && s.details[slot].born <= s.firstFrame {
		s.loading--
	}
}

// Appearance returns the frame in which a slot was given to the entity that it now shows.
func (s *Sender) Appearance(slot int) (born int64) { return s.details[slot].born }

// UpToDate reports whether the client has acknowledged everything that there is to tell it.
func (s *Sender) UpToDate() bool {
	for n := range s.groups {
		if g := &s.groups[n]; g.leaving|g.forced|g.pinned|g.waiting != 0 {
			return false
		}
	}
	for slot, visible := range s.Visible {
		if visible.Entity != nil && s.ackedOf(slot).Newest < s.lastChange(slot) {
			return false
		}
	}
	return s.firstFrame != 0 && s.Queued() == 0 && len(s.receipts) == 0
}

// lastChange returns the frame from which the client needs a record of a slot in view, to be up to date.
func (s *Sender) lastChange(slot int) int64 {
	visible := s.Visible[slot]
	return max(visible.Entity.For(visible.Viewer).Changed, s.details[slot].oldestBaseline, s.refsChanged(slot))
}
