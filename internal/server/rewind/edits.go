package rewind

import (
	"maps"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A client shows at once what its steps change in an entity that it does not predict, such as a door that it opens. It
// says which parts those are, and they count as they are now. So a false claim gains only the present.

// Edits are one client's claims.
type Edits struct {
	spans    map[uint64]map[int]tickSpan // by entity, and then by the part's number
	prunedIn int64
}

// A tickSpan runs from the first tick that edited a part to the last.
type tickSpan struct{ first, last int64 }

// Note takes the parts of an entity that a client has edited in a tick.
func (d *Edits) Note(e *world.Entity, parts []int, tick int64) {
	for _, part := range parts {
		if part > len(e.Kind.Binding.Parts()) {
			continue
		}
		if d.spans == nil {
			d.spans = map[uint64]map[int]tickSpan{}
		}
		if d.spans[e.ID] == nil {
			d.spans[e.ID] = map[int]tickSpan{}
		}
		span, open := d.spans[e.ID][part]
		if !open {
			span.first = tick
		}
		d.spans[e.ID][part] = tickSpan{min(span.first, tick), max(span.last, tick)}
	}
}

// Forget drops the edits that no view from a time on can have. It works at most once a tick.
func (d *Edits) Forget(tick int64, oldest float64) {
	if tick == d.prunedIn {
		return
	}
	d.prunedIn = tick
	maps.DeleteFunc(d.spans, func(_ uint64, parts map[int]tickSpan) bool {
		maps.DeleteFunc(parts, func(_ int, span tickSpan) bool { return float64(span.last) < oldest })
		return len(parts) == 0
	})
}

// applyEdits fails for an entity that the client had destroyed, as the server has.
func (r *Rewinder) applyEdits(e *world.Entity, v *View, m *moment) bool {
	if v.Edits == nil || len(v.Edits.spans[e.ID]) == 0 {
		return true
	}
	shown := func(part int) bool { // from after its tick, until the timeline has the next frame
		span, edited := v.Edits.spans[e.ID][part]
		return edited && span.first < v.Tick && v.Time < float64(r.cadence.Tick(r.cadence.Frame(span.last-1)+1))
	}
	if e.Dead && shown(wire.EditDestroys) {
		return false
	}
	all := e.Kind.Binding.Save(nil, e.Value)
	edited := func(part bind.PartValue) bool { return part.Number > 0 && shown(part.Number) }
	places := func(part bind.PartValue) bool {
		return part.Field.Role == schema.Parent || part.Field.Role == schema.Position || part.Field.Role == schema.Orientation
	}
	parent, _ := all.Parent()
	moved := parent != r.parentOf(e, m) && slices.ContainsFunc(all.Select(edited), places) // a place goes with its parent
	m.edited = all.Select(func(part bind.PartValue) bool { return edited(part) || moved && places(part) })
	m.state.Audience.Projection.SetMotions(m.pose, m.edited)
	return true
}
