package feed

import "slices"

// departures holds the entities whose leaving the view is not acknowledged, and whether each has come back since.
// It must wait for that, or the client could draw it twice.
type departures struct {
	// There are seldom more than a few, and a map would cost several cache misses for each that enters or leaves.
	few      [8]uint64 // or 0
	back     [8]bool
	overflow int // len(more)
	more     map[uint64]bool
}

func newDepartures() departures { return departures{more: make(map[uint64]bool, 16)} }

func (d *departures) add(id uint64) {
	if i := slices.Index(d.few[:], 0); i >= 0 {
		d.few[i], d.back[i] = id, false
		return
	}
	d.more[id] = false
	d.overflow = len(d.more)
}

// noteReturn reports whether an entity is among the departures.
func (d *departures) noteReturn(id uint64) (held bool) {
	if i := slices.Index(d.few[:], id); i >= 0 {
		d.back[i] = true
		return true
	}
	if d.overflow > 0 {
		if _, held = d.more[id]; held {
			d.more[id] = true
		}
	}
	return held
}

// remove reports whether the entity had come back.
func (d *departures) remove(id uint64) (back bool) {
	if i := slices.Index(d.few[:], id); i >= 0 {
		d.few[i] = 0
		return d.back[i]
	}
	if d.overflow > 0 {
		back = d.more[id]
		delete(d.more, id)
		d.overflow = len(d.more)
	}
	return back
}
