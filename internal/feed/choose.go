package feed

import (
	"math"
	"math/bits"
	"slices"

	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/schedule"
	"github.com/afterimage/afterimage/internal/wire"
)

// A pick is a slot that is due in this frame.
type pick struct {
	words []entropy.Word
	slot  int32
	op    wire.Op
	coded bool
	cost  uint16 // see entropy.Cost
}

// choose finds what is due: the slots that can take a shared record, and picks for the rest, in slot order.
func (f *Feed) choose(w *Worker) {
	factor := w.Policy.Factor(f.inView, w.World.Len())
	paced := factor > 1 || len(w.Policy.Tiers) > 0 || f.Tolerance.Set()
	f.cohort.wanted = !paced && f.Path().Loss < repeatOnceAtLoss
	age := min(w.Frame-f.cohort.frame, maxSharedAge)
	place := slices.Index(w.shared.ages, int(age))

	w.picks, w.sharedCost = w.picks[:0], 0
	w.line.reset(len(f.slots))
	w.plans = append(w.plans[:0], make([]plan, len(f.groups))...)
	for n := range f.groups {
		g, p, indexes := &f.groups[n], &w.plans[n], f.Indexes[n*64:min(n*64+64, len(f.Indexes))]
		if place >= 0 && f.cohort.wanted {
			w.sharedCost += w.line.offer(p, w.shared.records[place:], len(w.shared.ages), n, indexes, g.cohort&^g.care)
		} else {
			p.changed = gatherBits(w.World.Changed, indexes)
		}
		if f.cohort.wanted {
			w.demand[age] += bits.OnesCount64(p.changed & g.cohort &^ g.care)
		}
		f.prefetchUnshared(w, n, p.changed&^p.shared)
	}
	for n := range f.groups {
		for slot := range members(n, (w.plans[n].changed|f.groups[n].care)&^w.plans[n].shared) {
			f.stopRunning(slot)
			f.consider(w, slot, paced, factor)
		}
	}
}

// gatherBits takes four at a time, since it can run for every client, entity in view and frame.
func gatherBits(bits []uint8, indexes []int32) (set uint64) {
	n := len(indexes)
	for ; n >= 4; n -= 4 {
		at := (*[4]int32)(indexes[n-4 : n])
		set = set<<4 | uint64(bits[at[0]]+2*bits[at[1]]+4*(bits[at[2]]+2*bits[at[3]]))
	}
	for ; n > 0; n-- {
		set = set<<1 | uint64(bits[indexes[n-1]])
	}
	return set
}

func (f *Feed) consider(w *Worker, slot int, paced bool, factor int32) {
	s, op := &f.slots[slot], wire.Delta
	switch {
	case s.flags&^raised != announced || s.owed != 0:
		op = f.chooseWithCare(w, slot, factor)
	case s.copy.Changed <= s.sent:
		op, s.waited = wire.Absent, 0
	case paced || s.sent != w.Frame-1 || w.World.At(f.Indexes[slot]).Interval > 1:
		op = f.pace(w, slot, factor, false)
	}
	if op == wire.Absent {
		f.reviewCare(slot)
	} else {
		f.pick(w, slot, op)
	}
}

// pick lists a slot as due. It stays in care, and counts as waiting, until its record is in a packet.
func (f *Feed) pick(w *Worker, slot int, op wire.Op) {
	g, bit := f.groupOf(slot)
	g.care |= bit
	f.slots[slot].wait()
	w.picks = append(w.picks, pick{slot: int32(slot), op: op})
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
	case urgent && s.waited == 0 && s.sent < w.Frame-1 && f.isPredicted(i):
		return wire.OnCourse // it goes in every frame while it has news, so it had none until now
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
	distance2 := f.Distance2(w.World, sight.Entity)
	if f.Tolerance.Set() && !mustBeExact && f.Tolerance.Accepts(f.judge(w, i), distance2) {
		s.waited = 0
		return wire.Absent
	}
	interval := int64(w.Policy.Interval(sight.Entity.Interval, distance2)) * int64(factor)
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
		acked := f.ackedOf(i)
		if before = acked.Newest; before >= s.sent {
			before -= int64(bits.TrailingZeros64(acked.Frames>>1)) + 1
		}
	}
	if before < floor || before >= s.sent {
		before = 0
	}
	return w.critic.Judge(w.World, f.Indexes[i], s.copy, w.Frame, s.sent, before)
}
