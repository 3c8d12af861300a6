package snapshot

import (
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// refs is an entity's references as one client sees them. A target that is hidden reads as none, so a change between
// hidden targets is no change at all.
type refs struct {
	targets []target
	changed int64
}

type target struct {
	ref  uint32 // the slot plus one, or 0
	born int64
}

// A targetFilter is a Bloom filter of the IDs that slots refer to. It spares translating all references again whenever
// something enters or leaves the view.
type targetFilter struct {
	bits [8]uint64
	// moved says that a target may have entered or left in this frame.
	moved bool
}

func (f *targetFilter) find(id uint64) (word *uint64, bit uint64) {
	hash := id * golden >> 55
	return &f.bits[hash/64], 1 << (hash % 64)
}

func (f *targetFilter) noteMoved(id uint64) {
	word, bit := f.find(id)
	f.moved = f.moved || *word&bit != 0
}

// resetRefs readies a slot that starts from a Whole record. Its targets may be about to enter too.
func (s *Sender) resetRefs(w *Worker, slot int) {
	if slot < len(s.refs) {
		s.refs[slot] = refs{targets: s.refs[slot].targets[:0]}
	}
	g, bit := s.groupOf(slot)
	g.referring, g.relinked = g.referring&^bit, g.relinked&^bit
	if w.stateOf(s.subjects[slot]).Audience.MaxRefs > 0 {
		w.untranslated = append(w.untranslated, slot)
	}
}

// relink follows the view. It brings the references of new slots up to date, and those whose targets came or went.
func (s *Sender) relink(w *Worker) {
	if s.targets.moved {
		s.targets = targetFilter{}
		for n := range s.groups {
			for slot := range members(n, s.groups[n].referring) {
				s.translateRefs(w, slot)
			}
		}
	}
	for _, slot := range w.untranslated {
		if s.subjects[slot] != 0 {
			s.translateRefs(w, slot)
		}
	}
	w.untranslated = w.untranslated[:0]
}

func (s *Sender) translateRefs(w *Worker, slot int) {
	ids := w.stateOf(s.subjects[slot]).Refs
	if slot >= len(s.refs) {
		s.growRefs(min(len(ids), 4))
	}
	r := &s.refs[slot]
	changed, referring := len(r.targets) != len(ids), false
	r.targets = slices.Grow(r.targets[:0], len(ids))[:len(ids)]
	for i, id := range ids {
		var now target
		if id != 0 {
			word, bit := s.targets.find(id)
			*word, referring = *word|bit, true
			if targetSlot, seen := s.slotOf(w, id); seen {
				now = target{uint32(targetSlot + 1), s.details[targetSlot].born}
			}
		}
		changed, r.targets[i] = changed || now != r.targets[i], now
	}
	g, bit := s.groupOf(slot)
	g.referring = g.referring&^bit | bit*oneIf(referring)
	if changed {
		r.changed, g.stale, g.relinked = w.Frame, g.stale|bit, g.relinked|bit
	}
}

// growRefs extends refs to the capacity of slots, with room for so many targets each.
func (s *Sender) growRefs(each int) {
	s.refs = withRoom(s.refs, cap(s.slots))
	for room := make([]target, (cap(s.slots)-len(s.refs))*each); len(s.refs) < cap(s.slots); room = room[each:] {
		s.refs = append(s.refs, refs{targets: room[:0:each]})
	}
}

// refsChanged returns the frame in which a slot's references last changed, or 0.
func (s *Sender) refsChanged(slot int) int64 {
	if slot < len(s.refs) {
		return s.refs[slot].changed
	}
	return 0
}

// appendRefs codes the symbol group that follows a record with references.
func (s *Sender) appendRefs(w *Worker, dst []entropy.Interval, slot int) []entropy.Interval {
	w.refs = w.refs[:0]
	for _, t := range s.refs[slot].targets {
		w.refs = append(w.refs, t.ref)
	}
	w.coder.Write(dst)
	wire.CodeRefs(&w.coder.SymbolCoder, w.refs, w.stateOf(s.subjects[slot]).Audience.MaxRefs)
	return w.coder.End()
}
