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
	form          *world.Form
	members       [wide.Size]member
	ticksPerFrame int64
}

// A member is what it takes to code a record alone after all, and where it goes.
type member struct {
	copy  *world.Copy
	basis wire.Acked
	into  *sharedRecord
}

// hasSquads needs the processor, a plain layout and evenly spaced frames.
func (s *Source) hasSquads(form *world.Form) bool { return form.Usual && s.shared.squads }

func newSquad(s *Source) *squad { return &squad{ticksPerFrame: s.Cadence.LongestGap()} }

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

// enlistForAge has the squad code a cohort's record, if it can.
func (w *Worker) enlistForAge(c *world.Copy, age int, into *sharedRecord) bool {
	basis, count := wire.Acked{Newest: w.Frame - int64(age), Frames: unbroken}, codec.MaxBasis
	if c.UnderWay() < age+codec.MaxBasis {
		if c.UnderWay() <= age {
			return false
		}
		_, basis.Frames = c.Pushes(basis.Newest, codec.MaxBasis)
		if count = underWayIn(c, basis); count == 0 {
			return false
		}
	}
	w.enlist(c, basis, count, into)
	return true
}

func (w *Worker) enlist(c *world.Copy, basis wire.Acked, count int, into *sharedRecord) {
	q := w.squad
	if q.Len() == wide.Size || q.form != c.Form {
		w.FinishAhead()
		q.form = c.Form
	}
	m := &q.members[q.Len()]
	m.copy, m.basis, m.into = c, basis, into
	q.Add(c.Form.Layout, &c.Track, int(w.Frame-basis.Newest), count, q.ticksPerFrame)
}

// FinishAhead must follow a goroutine's last CodeAhead.
func (w *Worker) FinishAhead() {
	q := w.squad
	q.Code()
	for n := range q.members[:q.Len()] {
		m := &q.members[n]
		if word, ok := q.Word(n); ok {
			m.into.setWord(word)
			continue
		}
		words, ok := q.Record(n, w.words[:0])
		if w.words = words; !ok {
			words = w.codeAgainst(m.copy, m.basis, false)
		}
		m.into.set(words, false)
	}
	q.Reset()
}
