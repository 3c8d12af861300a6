package feed

import (
	"math/bits"

	"github.com/afterimage/afterimage/internal/codec"
	"github.com/afterimage/afterimage/internal/wide"
	"github.com/afterimage/afterimage/internal/wire"
	"github.com/afterimage/afterimage/internal/world"
)

// A squad gathers the records that can be coded together, in vector registers.
type squad struct {
	codec.Squad
	form *world.Form
	// By member: when coding ahead, its entity and its place among the ages; on demand, its place among the picks.
	entities [wide.Size]*world.Entity
	places   [wide.Size]int32
	// ticksPerFrame is 0 if there can be no squads, for want of the processor or of evenly spaced frames.
	ticksPerFrame int64
}

func newSquad(s *Source) *squad {
	q := new(squad)
	if wide.Supported && s.Cadence.TickRate%s.Cadence.SendRate == 0 {
		q.ticksPerFrame = s.Cadence.LongestGap()
	}
	return q
}

func (q *squad) takes(form *world.Form) bool { return form.Usual && q.ticksPerFrame != 0 }

func (q *squad) hasRoom(form *world.Form) bool {
	return q.Len() == 0 || q.Len() < wide.Size && q.form == form
}

func (q *squad) add(c *world.Copy, age, count, place int) {
	q.form, q.places[q.Len()] = c.Form, int32(place)
	q.Add(c.Form.Layout, &c.Track, age, count, q.ticksPerFrame)
}

// enlistAhead has the squad code an entity for the i-th age, if it can.
func (w *Worker) enlistAhead(e *world.Entity, i int) bool {
	q, c, age := w.squad, &e.Public, w.shared.ages[i]
	count := min(c.UnderWay()-age, codec.MaxBasis)
	if !q.takes(c.Form) || count < 1 {
		return false
	}
	if count < codec.MaxBasis {
		_, frames := c.Pushes(w.Frame-int64(age), codec.MaxBasis)
		if !codec.EndsAfter(frames, count) {
			return false
		}
	}
	if !q.hasRoom(c.Form) {
		w.FinishAhead()
	}
	q.entities[q.Len()] = e
	q.add(c, age, count, i)
	return true
}

// FinishAhead must follow a goroutine's last CodeAhead.
func (w *Worker) FinishAhead() {
	q := w.squad
	q.Code()
	for member, e := range q.entities[:q.Len()] {
		r := &w.shared.recordsOf(e.Index)[q.places[member]]
		words, ok := q.Record(member, w.words[:0])
		if w.words = words; !ok {
			words = w.codeAhead(e, w.Frame-int64(w.shared.ages[q.places[member]]), false)
		}
		r.set(words, false)
	}
	q.Reset()
}

// codeTogether codes a few picks that are under way. Those are mostly newcomers to this one view, which the cache
// would not have.
func (f *Feed) codeTogether(w *Worker) {
	q := w.squad
	if len(w.picks) > wide.Size {
		return
	}
	for i := range w.picks {
		p := &w.picks[i]
		s := &f.slots[p.slot]
		c := s.copy
		if c == nil || p.op != wire.Delta || s.flags&(special|bulky) != 0 || !q.takes(c.Form) || !q.hasRoom(c.Form) {
			continue
		}
		basis := f.basisOf(int(p.slot))
		age, count := w.Frame-basis.Newest, bits.Len64(basis.Frames)
		if count > 0 && basis.Frames == 1<<count-1 && c.Changed == w.Frame && age+int64(count) <= int64(c.UnderWay()) {
			q.add(c, int(age), count, i)
		}
	}
	q.Code()
	for member, place := range q.places[:q.Len()] {
		if words, ok := q.Record(member, w.words); ok {
			p, record := &w.picks[place], words[len(w.words):]
			if cost := costOf(record); cost <= costPerByte*wire.InlineBytes {
				w.words, p.words, p.cost, p.coded = words, record, cost, true
			}
		}
	}
	q.Reset()
}
