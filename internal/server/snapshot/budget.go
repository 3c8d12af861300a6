package snapshot

import (
	"math/bits"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/entropy"
)

// refill starts a frame's budget, and returns the bytes to aim for.
func (s *Sender) refill(w *Worker, interval time.Duration) (allowance int) {
	s.Budget.Refill(s.Path(), s.packets.InFlight(), w.Now, interval, s.wantsMore)
	if s.packets.Room() <= 1 {
		return 0
	}
	return s.Budget.Allowance()
}

// overdraft returns what entities may borrow from the next frame, since frames vary in size. It never takes it all.
func (s *Sender) overdraft(w *Worker, allowance int, interval time.Duration) int {
	const lastRecord = 24
	if allowance == 0 || s.hasMessages() {
		return 0
	}
	return min(max(int(float64(s.Budget.Pace())*interval.Seconds()*3/4)-lastRecord, 0), w.MaxDatagram/2)
}

// fit chooses what is due and makes its records. If that is more than the allowance, it keeps the most urgent.
// It returns their cost.
func (s *Sender) fit(w *Worker, allowance int) (cost int) {
	w.openCache(len(s.slots))
	if s.wantsMore || allowance <= 0 {
		return s.takeByRank(w, allowance, false)
	}
	for n := range w.plans {
		w.plans[n].batch, w.plans[n].chosen = w.plans[n].due, w.plans[n].due
	}
	if cost = s.makeRecords(w); cost > costPerByte*allowance {
		return s.takeByRank(w, allowance, true)
	}
	return cost
}

// takeByRank takes slots, highest first, until the allowance is spent. It sorts and encodes little more than it
// takes, by going in runs that will probably fit. made says that all the records are there already.
func (s *Sender) takeByRank(w *Worker, allowance int, made bool) (cost int) {
	const headerBits, shortestRun = 20, 8
	room, taken := costPerByte*allowance-entropy.CostUnit*headerBits, 0
	// Picking k slots out of n costs about log2(n/k) + 1.4 bits each.
	naming := func(taken int) int { return entropy.CostUnit * bits.Len32(uint32(len(s.slots))/uint32(taken+1)) }
	for n := range w.plans {
		w.plans[n].chosen = 0
	}
	w.ranks = w.ranks[:0]
	if allowance > 0 {
		s.rankDue(w)
	}
	for rest, longest := w.ranks, len(w.ranks); len(rest) > 0 && (room > 0 || taken == 0); {
		run := rest[:min(max(min(room*7/8/max(w.usualCost, 1), longest), shortestRun), len(rest))]
		moveHighestFirst(rest, len(run))
		runCost := s.makeRun(w, run, made)
		for i := range run {
			runCost += naming(taken + i)
		}
		w.usualCost = (w.usualCost + runCost/len(run)) / 2
		if runCost >= room && len(run) > shortestRun {
			rest, longest, made = run, len(run)*7/8, true // nothing after it will fit
			continue
		} else if runCost >= room {
			sortHighestFirst(run)
		}
		for i := 0; i < len(run) && (room > 0 || taken == 0); i, taken = i+1, taken+1 {
			slot := run[i].slot()
			w.plans[slot/64].chosen |= 1 << (slot % 64)
			cost, room = cost+w.costOf(slot), room-w.costOf(slot)-naming(taken)
		}
		rest = rest[len(run):]
	}
	s.wantsMore = taken < len(w.ranks) || allowance <= 0 && slices.ContainsFunc(w.plans, func(p plan) bool { return p.due != 0 })
	return cost
}

func sortHighestFirst(ranks []rank) {
	slices.Sort(ranks)
	slices.Reverse(ranks)
}

func (s *Sender) makeRun(w *Worker, run []rank, made bool) (cost int) {
	if made {
		for _, r := range run {
			cost += w.costOf(r.slot())
		}
		return cost
	}
	for n := range w.plans {
		w.plans[n].batch = 0
	}
	for _, r := range run {
		p, bit := w.planOf(r.slot())
		p.batch |= bit
	}
	return s.makeRecords(w)
}

// moveHighestFirst is quickselect: it puts the count highest ranks at the front, in any order.
func moveHighestFirst(ranks []rank, count int) {
	for tries := 2 * bits.Len(uint(len(ranks))); 0 < count && count < len(ranks); tries-- {
		if tries == 0 { // bad pivots must not make it quadratic
			sortHighestFirst(ranks)
			return
		}
		a, b, c := ranks[0], ranks[len(ranks)/2], ranks[len(ranks)-1]
		pivot, higher := max(min(a, b), min(max(a, b), c)), 0
		for i, r := range ranks { // with no branch to mispredict
			ranks[i], ranks[higher] = ranks[higher], r
			higher += int(oneIf(r > pivot))
		}
		if higher > count {
			ranks = ranks[:higher]
		} else {
			ranks, count = ranks[higher:], count-higher
		}
	}
}
