package feed

import (
	"math/bits"

	"github.com/afterimage/afterimage/internal/codec"
	"github.com/afterimage/afterimage/internal/history"
	"github.com/afterimage/afterimage/internal/wide"
	"github.com/afterimage/afterimage/internal/wire"
	"github.com/afterimage/afterimage/internal/world"
)

// A squad gathers the records that can be coded together, in vector registers.
type squad struct {
	codec.Squad
	form *world.Form
	// By member: when coding ahead, its entity and its place among the ages; on demand, its place among the picks.
	entities      [wide.Size]*world.Entity
	places        [wide.Size]int32
	ticksPerFrame int64
}

// hasSquads needs the processor, a plain layout and evenly spaced frames.
func (s *Source) hasSquads(form *world.Form) bool { return form.Usual && s.shared.squads }

func newSquad(s *Source) *squad { return &squad{ticksPerFrame: s.Cadence.LongestGap()} }

func (q *squad) hasRoom(form *world.Form) bool {
	return q.Len() == 0 || q.Len() < wide.Size && q.form == form
}

func (q *squad) add(c *world.Copy, age, count, place int) {
	q.form, q.places[q.Len()] = c.Form, int32(place)
	q.Add(c.Form.Layout, &c.Track, age, count, q.ticksPerFrame)
}

// underWayIn returns how many samples of a basis a squad is to go by, or 0 if it cannot take the record.
func underWayIn(c *world.Copy, basis wire.Acked) int {
	count := int(min(int64(bits.TrailingZeros64(^basis.Frames)), int64(c.UnderWay())-(c.Changed-basis.Newest)))
	if count < 1 {
		return 0
	}
	if older := basis.Frames >> count; older != 0 {
		gap := bits.TrailingZeros64(older) + 1
		v := c.At(basis.Newest - int64(count-1+gap))
		if !codec.EndsAtGap(count, gap) || v == history.Lost || !c.Form.Status(c.Row(v)).Resting() {
			return 0
		}
	}
	return count
}

// enlistAhead has the squad code an entity for the i-th age, if it can.
func (w *Worker) enlistAhead(e *world.Entity, i int) bool {
	q, c, age := w.squad, &e.Public, w.shared.ages[i]
	count := min(c.UnderWay()-age, codec.MaxBasis)
	if !w.hasSquads(c.Form) || count < 1 {
		return false
	}
	if count < codec.MaxBasis {
		newest, frames := c.Pushes(w.Frame-int64(age), codec.MaxBasis)
		if underWayIn(c, wire.Acked{Newest: newest, Frames: frames}) == 0 {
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
		if word, ok := q.Word(member); ok {
			r.setWord(word)
			continue
		}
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
		if c == nil || !f.isKnown(int(p.slot)) {
			continue
		}
		if p.op == wire.Delta && s.flags&(special|bulky) == 0 && w.hasSquads(c.Form) && q.hasRoom(c.Form) {
			basis := f.basisOf(int(p.slot))
			if count := underWayIn(c, basis); count > 0 && c.Changed == w.Frame {
				q.add(c, int(w.Frame-basis.Newest), count, i)
				continue
			}
		}
		w.cache.prefetch(f.Indexes[p.slot])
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
