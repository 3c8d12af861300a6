package snapshot

import (
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server/interest"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A slot is the short id of an entity on one client. This part is what one that is out of step needs in each frame.
type slot struct {
	acked    wire.Acked // see group.inStep
	sent     int64      // the last frame sent since the floor and not known to be lost, or 0
	dueSince uint32     // the low half of the frame since which it has been waiting
	// gap is the frames from the sample before sent: 0 if there is none, and gapLost if the client may lack it.
	gap     uint16
	repeats uint8 // still to send
}

const gapLost = 1<<16 - 1

// A subject is an entity's Index and a Viewer, which together say whose history a record is made from. It is 0 for a
// slot with no entity in view.
type subject uint32

const subjectBits = world.IndexBits + 2

func subjectOf(sight interest.Visible) subject {
	return subject(sight.Entity.Index) | subject(sight.Viewer)<<world.IndexBits
}

func (s subject) index() int32          { return int32(s % world.MaxEntities) }
func (s subject) viewer() schema.Viewer { return schema.Viewer(s >> world.IndexBits & 3) }

func (src *Source) copyOf(s subject) *world.AudienceState {
	return src.World.At(s.index()).For(s.viewer())
}

// details is the rest of a slot.
type details struct {
	id          uint64
	born, floor int64 // see wire.Intro
	hurried     int64 // the last frame in which a letter waited for it
	// awaited is the low half of the frame of the version that is pinned, or of the departure.
	awaited int32
	// teleports is the entity's count when it appeared. The client's starts from zero.
	teleports uint32
}

// follow gives slots to what has come into view, and starts the departure of what has not stayed.
func (s *Sender) follow(w *Worker) {
	g := &w.glance
	s.Update(w.Index, g)
	s.applyRegrants(w)
	w.departing.listed, w.departing.left = false, w.departing.left[:0]
	s.tellFields(w)
	for _, d := range g.Left {
		s.depart(w, d.Slot, d.Destroyed)
	}
	for _, slot := range g.ViewerChanged {
		s.withdraw(slot)
		s.details[slot].floor = w.Frame
		s.show(w, slot, s.Visible[slot])
		s.groups[slot/64].raised |= 1 << (slot % 64)
	}
	if more := len(g.Entering) - len(s.free); len(s.slots)+more > cap(s.slots) {
		s.reserve(w, len(s.slots)+more)
	}
	for _, sight := range g.Entering {
		s.enter(w, sight.Visible)
	}
	if w.World.HasHierarchy() {
		s.followFamilies(w)
	}
	if s.firstFrame == 0 {
		s.firstFrame, s.loading = w.Frame, s.unknownInView()
	}
}

func (s *Sender) enter(w *Worker, sight interest.Visible) {
	if s.awaitsDeparture(w, sight.Entity) {
		return
	}
	slot, ok := s.takeSlot()
	if !ok {
		s.Invalidate()
		return
	}
	s.Place(&w.glance, slot, sight)
	s.details[slot] = details{id: sight.Entity.ID, born: w.Frame, floor: w.Frame, teleports: sight.Entity.Teleports()}
	s.show(w, slot, sight)
	s.targets.noteMoved(sight.Entity.ID)
	s.inView++
}

// show starts a slot from a Whole record.
func (s *Sender) show(w *Worker, slot int, sight interest.Visible) {
	g, bit := s.groupOf(slot)
	sl, kind := &s.slots[slot], sight.Entity.Kind
	s.subjects[slot], sl.sent, sl.gap = subjectOf(sight), 0, 0
	g.running, g.sentLast = g.running&^bit, g.sentLast&^bit
	g.forced, g.beating = g.forced|bit, g.beating|bit*oneIf(kind.Heartbeat > 0)
	g.predicted = g.predicted&^bit | bit*oneIf(kind.Type.Prediction.Includes(sight.Viewer))
	g.special = g.special&^bit | bit*oneIf(sight.Viewer != 0)
	s.resetRefs(w, slot)
}

// reserve makes room for the count in view to drift, so that it seldom has to again. A view that is smaller than
// others may well grow to their size.
func (s *Sender) reserve(w *Worker, slots int) {
	w.largestView = max(w.largestView, slots)
	likely := min(w.largestView, 2*slots)
	room := min(max(likely, slots+slots/8)+32, wire.MaxSlots)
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
	if len(s.slots) == wire.MaxSlots {
		return 0, false
	}
	if len(s.slots)%64 == 0 {
		s.groups, s.subjects = append(s.groups, group{}), append(s.subjects, make([]subject, 64)...)
	}
	s.slots, s.details = append(s.slots, slot{}), append(s.details, details{})
	return len(s.slots) - 1, true
}

func (s *Sender) unknownInView() (count int) {
	for slot := range s.slots {
		if s.details[slot].born != 0 && !s.isKnown(slot) {
			count++
		}
	}
	return count
}

func (s *Sender) noteLoaded(slot int) {
	if s.loading != 0 && s.details[slot].born <= s.firstFrame {
		s.loading--
	}
}

// Appearance returns the frame in which a slot was given to the entity that it now shows.
func (s *Sender) Appearance(slot int) (born int64) { return s.details[slot].born }

// Delivered reports whether the client has acknowledged the entity in a slot.
func (s *Sender) Delivered(slot int) bool { return s.isKnown(slot) }

// Settled reports whether the client has acknowledged everything that there is to tell it.
func (s *Sender) Settled() bool {
	for n := range s.groups {
		if g := &s.groups[n]; g.leaving|g.forced|g.pinned|g.waiting != 0 {
			return false
		}
	}
	for slot, sight := range s.Visible {
		if sight.Entity != nil && s.ackedOf(slot).Newest < s.lastNews(slot) {
			return false
		}
	}
	return s.firstFrame != 0 && s.Queued() == 0
}

// lastNews returns the frame from which the client needs a record of a slot in view, to be up to date.
func (s *Sender) lastNews(slot int) int64 {
	sight := s.Visible[slot]
	return max(sight.Entity.For(sight.Viewer).Changed, s.details[slot].floor, s.refsChanged(slot))
}
