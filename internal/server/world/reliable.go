package world

import "slices"

// A FieldChange holds an entity's reliable lanes after a tick in which one of them changed.
type FieldChange struct {
	Entity *Entity
	Layout *AudienceLayout
	Lanes  []int32
}

// NoteFieldChanges runs after every tick, so that it misses no change between frames, nor an entity's last.
func (w *World) NoteFieldChanges() {
	for _, k := range w.Kinds {
		if !k.hasReliable {
			continue
		}
		for _, e := range k.Awake {
			w.noteFieldChange(e, &e.Public)
			for _, c := range e.special {
				if c != nil {
					w.noteFieldChange(e, c)
				}
			}
		}
	}
}

func (w *World) noteFieldChange(e *Entity, c *AudienceState) {
	if !c.IsOpen() || len(c.Layout.Reliable) == 0 {
		return
	}
	w.row = append(w.row[:0], c.Row(c.Newest())...)
	if c.reliable == nil {
		c.reliable = new(c.Layout.ReliableLanes(nil, w.row))
	}
	c.Layout.Projection.Quantize(e.Value, w.row, nil)
	if w.lanes = c.Layout.ReliableLanes(w.lanes[:0], w.row); !slices.Equal(w.lanes, *c.reliable) {
		*c.reliable = slices.Clone(w.lanes)
		w.FieldChanges = append(w.FieldChanges, FieldChange{e, c.Layout, *c.reliable})
	}
}

// HasReliable reports whether any viewer of the Kind receives a reliable field.
func (k *Kind) HasReliable() bool { return k.hasReliable }
