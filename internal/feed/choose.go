package feed

import (
	"cmp"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/schedule"
	"github.com/afterimage/afterimage/internal/wire"
	"github.com/afterimage/afterimage/internal/world"
)

// A pick is a slot that is due in this frame.
type pick struct {
	words []entropy.Word
	slot  int32
	op    wire.Op
	coded bool
	bits  uint16
}

// choose lists what is due, in slot order.
func (f *Feed) choose(w *Worker) {
	picks := w.picks[:0]
	factor := w.Policy.Factor(f.inView, w.World.Len())
	paced := factor > 1 || len(w.Policy.Tiers) > 0 || f.Tolerance.Set()
	for i := range f.slots {
		s := &f.slots[i]
		op := wire.Delta
		if c := s.copy; c == nil || s.flags != announced || s.owed != 0 || c.Form.Chatty {
			op = f.chooseWithCare(w, i, factor)
		} else if c.Changed <= s.sent {
			continue
		} else if paced || s.sent != w.Frame-1 || f.Sights[i].Entity.Interval > 1 {
			op = f.pace(w, i, factor, false)
		}
		if op != wire.Absent {
			s.wait()
			picks = append(picks, pick{slot: int32(i), op: op})
		}
	}
	w.picks = picks
}

func (s *slot) wait() {
	if s.waited < math.MaxUint16 {
		s.waited++
	}
}

// chooseWithCare handles all but the plain case of an entity that the client has and that may have changed.
func (f *Feed) chooseWithCare(w *Worker, i int, factor int32) wire.Op {
	s := &f.slots[i]
	urgent := s.flags&forced != 0 || s.owed > 0 && !f.wantsMore
	if s.copy == nil {
		switch {
		case !urgent:
			return wire.Absent
		case s.flags&destroyed != 0:
			return wire.Destroyed
		}
		return wire.Left
	}
	newRefs := s.copy.Form.MaxRefs > 0 && f.translateRefs(w, i) > s.sent
	heartbeat := int64(f.Sights[i].Entity.Kind.Heartbeat)
	switch {
	case s.flags&pinned != 0:
		return wire.Absent
	case heartbeat > 0 && schedule.OnBeat(w.Frame, i, heartbeat):
		return wire.Whole
	case urgent:
		return wire.Delta
	case newRefs || s.copy.Changed > s.sent:
		return f.pace(w, i, factor, newRefs)
	}
	s.waited = 0
	return wire.Absent
}

// pace holds back a changed entity while the client's picture is good enough, or until its turn comes.
func (f *Feed) pace(w *Worker, i int, factor int32, mustBeExact bool) wire.Op {
	s, sight := &f.slots[i], &f.Sights[i]
	if f.Tolerance.Set() && !mustBeExact && f.Tolerance.Accepts(f.judge(w, i), sight.Distance2()) {
		s.waited = 0
		return wire.Absent
	}
	interval := int64(w.Policy.Interval(sight.Entity.Interval, sight.Distance2())) * int64(factor)
	if interval > 1 && !schedule.OnBeat(w.Frame, i, interval) && int64(s.waited) < interval {
		s.wait()
		return wire.Absent
	}
	if s.waited == 0 && s.sent < w.Frame-1 {
		return wire.OnCourse
	}
	return wire.Delta
}

// judge returns how wrong the client's picture of a slot is, if all that is under way arrives.
func (f *Feed) judge(w *Worker, i int) schedule.Error {
	s := &f.slots[i]
	floor := f.details[i].floor
	if s.sent < floor {
		return schedule.Error{Exact: true, Missing: true}
	}
	before := s.sent - int64(s.gap)
	if s.gap == gapLost {
		// The best guess at what it has instead is the newest that it is known to have.
		if before = s.acked; before >= s.sent {
			before -= int64(bits.TrailingZeros64(s.history>>1)) + 1
		}
	}
	if before < floor || before >= s.sent {
		before = 0
	}
	return w.critic.Judge(f.Sights[i].Entity.Kind, s.copy, w.Cadence, w.Frame, s.sent, before)
}

// opBits is a guess at what naming a slot costs when many are sent.
const opBits = 1

// fit codes the picks. If they are more than the allowance, it keeps the most urgent.
func (f *Feed) fit(w *Worker, allowance int) {
	room := 8 * allowance
	for i := range w.picks {
		if room <= 0 {
			f.wantsMore = true
			f.ration(w, allowance)
			return
		}
		room -= f.code(w, &w.picks[i]) + opBits
	}
	f.wantsMore = false
}

type rank struct {
	urgency float64
	pick    int32
}

func (f *Feed) ration(w *Worker, allowance int) {
	if allowance <= 0 {
		w.picks = w.picks[:0]
		return
	}
	w.ranked = w.ranked[:0]
	for i := range w.picks {
		w.ranked = append(w.ranked, rank{f.urgency(w, int(w.picks[i].slot)), int32(i)})
	}
	slices.SortFunc(w.ranked, func(a, b rank) int {
		return cmp.Or(cmp.Compare(b.urgency, a.urgency), cmp.Compare(a.pick, b.pick))
	})
	const headerBits, dropped = 20, wire.End
	room := 8*allowance - headerBits
	for taken, r := range w.ranked {
		if p := &w.picks[r.pick]; taken > 0 && room <= 0 {
			p.op = dropped
		} else {
			// Picking k slots out of n costs about log2(n/k) + 1.4 bits each.
			room -= f.code(w, p) + bits.Len(uint(len(f.slots)/(2*taken+1)))
		}
	}
	w.picks = slices.DeleteFunc(w.picks, func(p pick) bool { return p.op == dropped })
}

// SetRelevance multiplies one entity's priority for this client.
func (f *Feed) SetRelevance(w *world.World, id uint64, factor float32) {
	if f.relevance == nil {
		f.relevance = map[uint64]float32{}
	}
	if _, known := f.relevance[id]; !known && bits.OnesCount(uint(len(f.relevance))) == 1 {
		maps.DeleteFunc(f.relevance, func(id uint64, _ float32) bool { return w.Find(id) == nil })
	}
	f.relevance[id] = factor
}

func (f *Feed) urgency(w *Worker, i int) float64 {
	s, sight := &f.slots[i], &f.Sights[i]
	if s.copy == nil {
		return math.Inf(1) // hiding takes effect at once
	}
	waited := float64(s.waited) / float64(w.Cadence.SendRate)
	if w.RoundRobin {
		return waited
	}
	relevance := sight.Entity.Priority
	if factor, ok := f.relevance[sight.Entity.ID]; ok {
		relevance *= factor
	}
	if sight.Entity.Access.Owner == f.ID {
		const ownRelevance = 16
		relevance *= ownRelevance
	}
	radius := f.Radius
	if radius >= world.Everywhere {
		radius = 100
	}
	return schedule.Urgency(f.judge(w, i), relevance, sight.Distance2(), radius, waited)
}
