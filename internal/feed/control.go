package feed

import (
	"slices"

	"github.com/afterimage/afterimage/internal/wire"
)

// Regrant has an entity sent whole, because this client has gained or lost authority over it, or was corrected.
func (f *Feed) Regrant(id uint64) { f.regranted = append(f.regranted, id) }

func (f *Feed) applyRegrants(w *Worker) {
	for _, id := range f.regranted {
		if slot, seen := f.slotOf(w, id); seen && !slices.Contains(w.glance.Regraded, slot) {
			w.glance.Regraded = append(w.glance.Regraded, slot)
		}
	}
	f.regranted = f.regranted[:0]
}

// FloorOf returns the Floor of a slot that is in view.
func (f *Feed) FloorOf(slot int) int64 { return f.details[slot].floor }

// intro returns what opens a slot's Whole record.
func (f *Feed) intro(slot int) wire.Intro {
	e, viewer := f.Sights[slot].Entity, f.Sights[slot].Viewer
	in := wire.Intro{Type: e.Kind.Index, Viewer: viewer, Floor: f.details[slot].floor}
	in.Delegated = e.Access.Authority == f.ID
	if e.Origin.By == f.ID {
		in.Origin = e.Origin.Key
	}
	return in
}

func (f *Feed) isPredicted(slot int) bool {
	s := &f.slots[slot]
	return s.copy != nil && f.Sights[slot].Entity.Kind.Type.Prediction.Includes(s.viewer)
}

// forcePredicted sends each entity that the client predicts in every frame until its latest change is acknowledged.
// A frame that arrives whole then gives the true state of them all at one tick, whatever was lost before.
func (f *Feed) forcePredicted() {
	f.predicted = slices.DeleteFunc(f.predicted, func(slot int) bool { return !f.isPredicted(slot) })
	for _, slot := range f.predicted {
		d := &f.details[slot]
		news := max(f.slots[slot].copy.Changed, d.floor)
		if d.refs != nil {
			news = max(news, d.refs.changed)
		}
		if f.ackedOf(slot).Newest < news {
			f.force(slot)
		}
	}
}

// countPredicted follows choose. It tells the client how many records make the frame whole.
func (f *Feed) countPredicted(w *Worker) {
	f.Status.Predicted = 0
	for _, slot := range f.predicted {
		_, picked := slices.BinarySearchFunc(w.picks, slot, func(p pick, slot int) int { return int(p.slot) - slot })
		if picked || f.slots[slot].flags&pinned != 0 {
			f.Status.Predicted++
		}
	}
}

// isUrgent reports whether a slot goes before any that is merely out of date.
func (f *Feed) isUrgent(slot int) bool {
	return f.isPredicted(slot) || f.details[slot].hurried > f.ackedOf(slot).Newest
}

// NewRound starts the wait for Loaded again.
func (f *Feed) NewRound() {
	f.firstFrame = 0
	f.Status.Round++
}
