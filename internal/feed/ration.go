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

const costPerByte = 8 * entropy.CostUnit

func bytesOf(cost int) int { return (cost + costPerByte - 1) / costPerByte }

// fit codes the picks. If all that is due is more than the allowance, it keeps the most urgent.
func (f *Feed) fit(w *Worker, allowance int) {
	f.collectOrders(w)
	for i := range w.picks {
		f.codeFromCache(w, &w.picks[i])
		if i%64 == 63 {
			w.Soon.Fetch()
		}
	}
	w.Soon.Fetch()
	room := costPerByte*allowance - w.sharedCost
	for i := 0; i < len(w.picks) && room >= 0; i++ {
		room -= f.code(w, &w.picks[i])
	}
	if f.wantsMore = room < 0 || allowance <= 0 && len(w.picks) > 0; !f.wantsMore {
		return
	}
	for n := range w.plans {
		for slot := range members(n, w.plans[n].shared) {
			f.stopRunning(slot)
			f.pick(w, slot, w.sharedOp(slot))
		}
		w.plans[n] = plan{changed: w.plans[n].changed}
	}
	w.sharedCost = 0
	slices.SortFunc(w.picks, func(a, b pick) int { return cmp.Compare(a.slot, b.slot) })
	f.ration(w, allowance)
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
		w.ranked = append(w.ranked, rank{f.urgencyInFamily(w, int(w.picks[i].slot)), int32(i)})
	}
	slices.SortFunc(w.ranked, func(a, b rank) int {
		return cmp.Or(cmp.Compare(b.urgency, a.urgency), cmp.Compare(a.pick, b.pick))
	})
	const headerBits, dropped = 20, wire.End
	room := costPerByte*allowance - entropy.CostUnit*headerBits
	for taken, r := range w.ranked {
		if p := &w.picks[r.pick]; taken > 0 && room <= 0 {
			p.op = dropped
		} else {
			// Picking k slots out of n costs about log2(n/k) + 1.4 bits each.
			room -= f.code(w, p) + entropy.CostUnit*bits.Len(uint(len(f.slots)/(taken+1)))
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
	if f.isUrgent(i) {
		return math.MaxFloat32 + float64(s.waited)*math.MaxFloat32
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
	return schedule.Urgency(f.judge(w, i), relevance, f.Distance2(w.World, sight.Entity), radius, waited)
}
