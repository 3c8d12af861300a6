package world

import (
	"slices"

	"github.com/afterimage/afterimage/internal/schema"
)

// A FieldChange holds an entity's reliable lanes after a tick in which one of them changed.
type FieldChange struct {
	Entity   *Entity
	Audience *AudienceLayout
	Lanes    []int32
	// In a region, these say whose tick made the change.
	Region int
	Tick   uint64
}

// NoteFieldChanges runs after every tick, so that it misses no change between frames, nor an entity's last.
func (w *World) NoteFieldChanges() {
	for _, k := range w.Kinds {
		if !k.HasReliable {
			continue
		}
		for _, e := range k.Awake {
			w.noteFieldChange(e, &e.Public)
			for _, state := range e.audiences[:audienceIndex[schema.PredictingStranger]] {
				if state != nil {
					w.noteFieldChange(e, state)
				}
			}
		}
	}
}

func (w *World) noteFieldChange(e *Entity, state *AudienceState) {
	if !state.IsOpen() || len(state.Audience.Reliable) == 0 {
		return
	}
	w.row = append(w.row[:0], state.Row(state.Newest())...)
	if state.reliable == nil {
		state.reliable = new(state.Audience.ReliableLanes(nil, w.row))
		// The viewers of an entity that has just come from another region need the result of its first step here.
		if w.IsRegion() && !e.Mirrored && e.ID>>countBits != w.serial>>countBits {
			w.FieldChanges = append(w.FieldChanges, FieldChange{Entity: e, Audience: state.Audience, Lanes: *state.reliable})
		}
	}
	state.Audience.Projection.Quantize(e.Value, w.row, nil)
	w.lanes = state.Audience.ReliableLanes(w.lanes[:0], w.row)
	if !slices.Equal(w.lanes, *state.reliable) {
		*state.reliable = slices.Clone(w.lanes)
		w.FieldChanges = append(w.FieldChanges, FieldChange{Entity: e, Audience: state.Audience, Lanes: *state.reliable})
	}
}
