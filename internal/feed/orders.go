package feed

import (
	"slices"

	"github.com/afterimage/afterimage/internal/wire"
	"github.com/afterimage/afterimage/internal/world"
)

const (
	// With more picks than this, other feeds probably have the same, and share them through a cache.
	fewPicks = 32
	// maxOrders is for one feed. It bounds the memory that a mass join leaves behind.
	maxOrders = 12
)

// An order asks the next capture for a Delta against a basis that is not the cohort's, mostly for an entity that has
// just come into view. The feed guesses that basis; if it guesses wrong, it codes the record on demand after all.
type order struct {
	basis       wire.Acked
	index, slot int32
	// place is where the record will be, among the wares.
	place int32
}

// A ware is an order as the capture sees it.
type ware struct {
	basis  wire.Acked
	record sharedRecord
}

// A shop holds the wares of one frame. An entity's lie side by side.
type shop struct {
	wares   []ware
	shelves []shelf // by entity Index
	// orderedIn is the frame before this one, which need not be one less.
	orderedIn, frame int64
}

type shelf struct{ from, count int32 }

func (s *shop) waresOf(index int32) []ware {
	shelf := s.shelves[index]
	return s.wares[shelf.from:][:shelf.count]
}

// A receipt says where a feed's orders are among those that a worker took.
type receipt struct {
	worker   *Worker
	frame    int64
	from, to int32
}

// open takes the orders of the last frame.
func (s *shop) open(workers []*Worker, frame int64, entities int) {
	s.orderedIn, s.frame = s.frame, frame
	s.shelves = append(s.shelves, make([]shelf, entities-len(s.shelves))...)
	total := 0
	for _, w := range workers {
		for _, o := range w.lastOrders {
			s.shelves[o.index] = shelf{}
		}
	}
	for _, w := range workers {
		w.lastOrders, w.orders = w.orders, slices.Grow(w.lastOrders[:0], len(w.orders)*3/2)
		for i := range w.lastOrders {
			o := &w.lastOrders[i]
			o.place = s.shelves[o.index].count
			s.shelves[o.index].count++
		}
		total += len(w.lastOrders)
	}
	s.wares = slices.Grow(s.wares[:0], total*5/4)[:total]
	for _, w := range workers {
		for i := range w.lastOrders {
			o := &w.lastOrders[i]
			shelf := &s.shelves[o.index]
			if o.place == 0 {
				total -= int(shelf.count)
				shelf.from = int32(total)
			}
			o.place += shelf.from
			s.wares[o.place].basis, s.wares[o.place].record.label = o.basis, 0
		}
	}
}

// placeOrders follows the frame's packets. It expects the same picks again, and acknowledgements one frame further on.
func (f *Feed) placeOrders(w *Worker) {
	from, nextBasis := len(w.orders), f.cohort.frame+1
	mayOrder := f.cohort.wanted && len(w.picks) <= fewPicks
	for i := 0; mayOrder && i < len(w.picks) && len(w.orders)-from < maxOrders; i++ {
		slot := w.picks[i].slot
		s := &f.slots[slot]
		if s.flags != announced || s.copy.Changed != w.Frame || s.copy.UnderWay() == 0 {
			continue
		}
		basis := f.ackedOf(int(slot))
		// It will still have no basis, or will take a shared record.
		if basis.Newest == 0 && f.details[slot].born > nextBasis || s.mayJoinWith(nextBasis) {
			continue
		}
		if basis.Newest == 0 || nextBasis > w.Frame-int64(s.copy.UnderWay()) {
			basis.Add(nextBasis)
		}
		basis.Frames = basisFrames(basis.Frames)
		w.orders = append(w.orders, order{basis: basis, index: f.Indexes[slot], slot: slot})
	}
	f.receipt = receipt{w, w.Frame, int32(from), int32(len(w.orders))}
}

// mayJoinWith reports whether one more frame gives a slot the full basis that a cohort has.
func (s *slot) mayJoinWith(frame int64) bool {
	return s.acked.Newest == frame-1 && s.acked.Frames&(unbroken>>1) == unbroken>>1
}

// fillOrders follows the capture of an entity that has news.
func (w *Worker) fillOrders(e *world.Entity) {
	c := &e.Public
	wares := w.shared.waresOf(e.Index)
	for i := range wares {
		o := &wares[i]
		if w.hasSquads(c.Form) && c.Changed == w.Frame {
			if count := underWayIn(c, o.basis); count > 0 {
				w.enlist(c, o.basis, count, &o.record)
				continue
			}
		}
		o.record.set(w.codeAgainst(c, o.basis, false), false)
	}
}

// ordered returns the feed's orders of the last frame, by slot.
func (f *Feed) ordered(w *Worker) []order {
	r := &f.receipt
	if r.from == r.to || r.frame != w.shared.orderedIn {
		return nil
	}
	return r.worker.lastOrders[r.from:r.to]
}

// collectOrders gives the picks those records whose basis was guessed right.
func (f *Feed) collectOrders(w *Worker) {
	orders := f.ordered(w)
	for i := 0; i < len(w.picks) && len(orders) > 0; {
		p, o := &w.picks[i], &orders[0]
		if p.slot < o.slot {
			i++
			continue
		}
		orders = orders[1:]
		if p.slot != o.slot || p.op != wire.Delta || f.slots[p.slot].flags&(special|bulky) != 0 {
			continue
		}
		record := &w.shared.wares[o.place].record
		if l := record.label; l.words() > 0 && f.Indexes[p.slot] == o.index && f.basisOf(int(p.slot)) == o.basis {
			p.words, p.cost, p.coded = record.words[:l.words()], uint16(l.cost()), true
		}
	}
}
