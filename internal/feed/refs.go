package feed

import (
	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/wire"
)

// refs is an entity's references as one client sees them. A target that is hidden reads as none, so a change between
// hidden targets is no change at all.
type refs struct {
	targets []target
	changed int64
}

type target struct {
	name uint32 // the slot plus one, or 0
	born int64
}

// translateRefs brings a slot's references up to date, and returns the frame in which they last changed.
func (f *Feed) translateRefs(w *Worker, i int) int64 {
	ids, d := f.slots[i].copy.Refs, &f.details[i]
	if d.refs == nil {
		d.refs = &refs{changed: w.Frame}
	}
	r := d.refs
	if len(r.targets) != len(ids) {
		r.targets, r.changed = append(r.targets[:0], make([]target, len(ids))...), w.Frame
	}
	for n, id := range ids {
		var now target
		if e := w.World.Find(id); e != nil {
			if slot, seen := w.glance.SlotOf(e); seen {
				now = target{uint32(slot + 1), f.details[slot].born}
			}
		}
		if now != r.targets[n] {
			r.targets[n], r.changed = now, w.Frame
		}
	}
	return r.changed
}

// appendRefs codes the phrase that ends the record of a type with references: all of them, if any changed after base.
func (f *Feed) appendRefs(w *Worker, words []entropy.Word, i int, base int64) []entropy.Word {
	r := f.details[i].refs
	w.coder.Write(words)
	if w.coder.Flag(r.changed > base, wire.ChanceOfNewRefs) {
		w.names = w.names[:0]
		for _, t := range r.targets {
			w.names = append(w.names, t.name)
		}
		wire.CodeRefs(&w.coder.Phrase, w.names, f.slots[i].copy.Form.MaxRefs)
	}
	return w.coder.End()
}
