package feed

import (
	"slices"

	"github.com/afterimage/afterimage/internal/interest"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/wire"
	"github.com/afterimage/afterimage/internal/world"
)

// A slot is the short id of an entity on one client. This part is what an ordinary update needs.
type slot struct {
	copy   *world.Copy // nil unless the entity is in view
	acked  wire.Acked
	sent   int64  // the last frame sent and not known to be lost, or 0
	waited uint16 // frames for which an update has been due
	gap    uint16 // frames from the sample before sent; 0 if there is none, gapLost if the client may lack it
	owed   uint8  // repeats still to send
	flags  slotFlags
	viewer schema.Viewer
}

const gapLost = 1<<16 - 1

type slotFlags uint8

const (
	leaving   slotFlags = 1 << iota // its departure is not acknowledged yet
	destroyed                       // and this is why
	announced                       // the client may have heard of it
	forced                          // due at once, whatever has changed
	pinned                          // one version is on its way as a transfer
	bulky                           // its last record needed a transfer
	special                         // it can have news that its entity's shared records do not cover
	raised                          // floor is after born
)

// details is the rest of a slot.
type details struct {
	id          uint64
	born, floor int64 // see wire.Intro
	hurried     int64 // the last frame in which a letter waited for it
	// awaited is the low half of the frame of the version that is pinned, or of the departure.
	awaited int32
	// teleports is the entity's count when it appeared. The client's starts from zero.
	teleports uint32
	refs      *refs
}

// follow gives slots to what has come into view, and starts the departure of what has not stayed.
func (f *Feed) follow(w *Worker) {
	g := &w.glance
	f.Look(w.Index, g)
	f.applyRegrants(w)
	f.tellFields(w)
	for _, d := range g.Left {
		f.depart(w, d.Slot, d.Destroyed)
	}
	for _, i := range g.Regraded {
		f.withdraw(i)
		f.leaveCohort(i)
		f.show(i, f.Sights[i])
		f.details[i].floor, f.details[i].refs = w.Frame, nil
		f.slots[i].flags |= raised
	}
	if more := len(g.Entering) - len(f.free); len(f.slots)+more > cap(f.slots) {
		f.reserve(w, len(f.slots)+more)
	}
	for _, sight := range g.Entering {
		f.enter(w, sight.Sight)
	}
	if w.World.HasFamilies() {
		f.followFamilies(w)
	}
	if f.firstFrame == 0 {
		f.firstFrame, f.loading = w.Frame, f.unknownInView()
	}
}

func (f *Feed) enter(w *Worker, sight interest.Sight) {
	if f.departing.noteReturn(sight.Entity.ID) {
		return
	}
	i, ok := f.takeSlot()
	if !ok {
		f.LookAgain()
		return
	}
	f.Place(&w.glance, i, sight)
	f.show(i, sight)
	f.details[i] = details{id: sight.Entity.ID, born: w.Frame, floor: w.Frame, teleports: sight.Entity.Teleports()}
	f.inView++
	f.slots[i].copy.Prefetch(&w.Later, 0)
	w.Later.Begin()
}

func (f *Feed) show(i int, sight interest.Sight) {
	f.force(i)
	s := &f.slots[i]
	s.copy, s.viewer, s.flags = sight.Entity.For(sight.Viewer), sight.Viewer, s.flags&^special
	if s.copy != &sight.Entity.Public || s.copy.Form.Chatty {
		s.flags |= special
	}
	if sight.Entity.Kind.Type.Prediction.Includes(sight.Viewer) && !slices.Contains(f.predicted, i) {
		f.predicted = append(f.predicted, i)
	}
}

// reserve makes room for the count in view to drift, so that it seldom has to again. A view that is smaller than
// others may well grow to their size.
func (f *Feed) reserve(w *Worker, slots int) {
	w.largestView = max(w.largestView, slots)
	likely := min(w.largestView, 2*slots)
	room := min(max(likely, slots+slots/8)+32, wire.MaxSlots)
	f.slots, f.details, f.Sights = withRoom(f.slots, room), withRoom(f.details, room), withRoom(f.Sights, room)
	f.free, f.Indexes, f.groups = withRoom(f.free, room/2), withRoom(f.Indexes, room), withRoom(f.groups, room/64+1)
}

func withRoom[T any](s []T, room int) []T {
	if cap(s) >= room {
		return s
	}
	return append(make([]T, 0, room), s...)
}

func (f *Feed) takeSlot() (int, bool) {
	if last := len(f.free) - 1; last >= 0 {
		i := f.free[last]
		f.free = f.free[:last]
		return int(i), true
	}
	if len(f.slots) == wire.MaxSlots {
		return 0, false
	}
	if len(f.slots)%64 == 0 {
		f.groups = append(f.groups, group{})
	}
	f.slots, f.details = append(f.slots, slot{}), append(f.details, details{})
	return len(f.slots) - 1, true
}

func (f *Feed) depart(w *Worker, i int, wasDestroyed bool) {
	f.closeFields(w, i)
	f.withdraw(i)
	f.leaveCohort(i)
	f.force(i)
	f.inView--
	s := &f.slots[i]
	if s.flags&announced == 0 {
		f.release(i)
		return
	}
	s.copy, s.flags, s.owed = nil, announced|leaving|forced, 0
	if wasDestroyed {
		s.flags |= destroyed
	} else {
		f.departing.add(f.details[i].id)
	}
	f.details[i].awaited, f.details[i].refs = int32(w.Frame), nil
}

// release frees a slot. Packets still under way forget it, so that their fate cannot touch its next entity.
func (f *Feed) release(i int) {
	if !f.isKnown(i) {
		f.noteLoaded(i)
	}
	if f.departing.remove(f.details[i].id) {
		f.LookAgain()
	}
	g, bit := f.groupOf(i)
	g.known, g.recent, g.care = g.known&^bit, g.recent&^bit, g.care&^bit
	f.slots[i], f.details[i] = slot{}, details{}
	f.free = append(f.free, int32(i))
	for _, p := range f.sender.Pending() {
		p.Note.forget(i)
	}
	for _, n := range f.arrived {
		n.forget(i)
	}
}

func (f *Feed) unknownInView() (count int) {
	for i := range f.slots {
		if f.details[i].born != 0 && !f.isKnown(i) {
			count++
		}
	}
	return count
}

func (f *Feed) noteLoaded(i int) {
	if f.loading != 0 && f.details[i].born <= f.firstFrame {
		f.loading--
	}
}

// Appearance returns the frame in which a slot was given to the entity that it now shows.
func (f *Feed) Appearance(slot int) (born int64) { return f.details[slot].born }

// Settled reports whether the client has acknowledged everything that there is to tell it.
func (f *Feed) Settled() bool {
	for i := range f.slots {
		s, acked := &f.slots[i], f.ackedOf(i).Newest
		if s.flags&(leaving|forced|pinned) != 0 || s.waited > 0 || s.copy != nil && acked < s.copy.Changed {
			return false
		}
		if d := &f.details[i]; s.copy != nil && (acked < d.floor || d.refs != nil && acked < d.refs.changed) {
			return false
		}
	}
	return f.firstFrame != 0 && f.Queued() == 0
}
