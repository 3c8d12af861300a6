package interpolate

import (
	"math"
	"slices"
)

// An entity that leaves the view and comes back is a new actor, and nothing tells which old one it was. The old one
// may linger: for the render time to reach its departure, or for its last reliable fields. So that the two are never
// on screen together, an actor waits for all of its type that left the view before it was born.

type departures struct {
	leaving []*RenderedEntity
	oldest  int64 // the earliest Left among them
}

func (d *departures) note(a *RenderedEntity) {
	if a.Left == 0 || a.Destroyed {
		return
	}
	if len(d.leaving) == 0 || a.Left < d.oldest {
		d.oldest = a.Left
	}
	if !a.leaving {
		a.leaving, d.leaving = true, append(d.leaving, a)
	}
}

func (d *departures) dropGone() {
	d.oldest = math.MaxInt64
	d.leaving = slices.DeleteFunc(d.leaving, func(a *RenderedEntity) bool {
		if !a.gone {
			d.oldest = min(d.oldest, a.Left)
		}
		return a.gone
	})
}

// MustWait reports whether an actor that is not on screen may be the return of one that has yet to go.
func (a *RenderedEntity) MustWait() bool {
	return a.ID == 0 && len(a.view.leaving) > 0 && a.view.oldest < a.Born
}
