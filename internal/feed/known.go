package feed

import (
	"math/bits"

	"github.com/afterimage/afterimage/internal/wire"
)

// A plan is what one group of known slots has in this frame.
type plan struct {
	// shared slots take a record that was coded ahead, and picked slots have a pick. odd picks are not a plain Delta.
	shared, picked, odd uint64
	// passedOver slots may have a record in the line, which they cannot take.
	changed, passedOver uint64
	// The two guesses at which slots have a Delta.
	streams, onBeat uint64
	written         uint64
}

func (p *plan) expected(byRhythm bool) uint64 {
	if byRhythm {
		return p.onBeat
	}
	return p.streams
}

func (p *plan) surprises(byRhythm bool) uint64 {
	return (p.shared | p.picked) ^ p.expected(byRhythm) | p.odd
}

// planKnown works out what the client will expect, and takes the guess that leaves fewer surprises.
func (f *Feed) planKnown(w *Worker, at *cursor) {
	for i := range w.picks {
		if p := &w.picks[i]; f.isKnown(int(p.slot)) {
			plan, bit := &w.plans[p.slot/64], uint64(1)<<(p.slot%64)
			if plan.picked |= bit; p.op != wire.Delta {
				plan.odd |= bit
			}
		}
	}
	basisFrame := f.sender.Basis().Note.model.Frame
	var byStream, byRhythm int
	for n := range f.groups {
		g, p := &f.groups[n], &w.plans[n]
		p.streams, p.onBeat = g.cohort&g.acked, g.cohort&g.acked&g.ackedBefore
		for slot := range members(n, g.recent) {
			acked := f.slots[slot].acked
			streams := acked.Streams(basisFrame)
			p.streams |= bit(streams) << (slot % 64)
			p.onBeat |= bit(acked.OnBeat(basisFrame, w.Frame)) << (slot % 64)
			if !streams && acked.Beat(basisFrame) == 0 {
				g.recent &^= 1 << (slot % 64)
			}
		}
		byStream, byRhythm = byStream+bits.OnesCount64(p.surprises(false)), byRhythm+bits.OnesCount64(p.surprises(true))
		at.hasKnown = at.hasKnown || p.shared|p.picked != 0
	}
	// Changing guess costs a few bits, so it must save a surprise or two.
	if byStream+1 < byRhythm || byRhythm+1 < byStream {
		f.byRhythm = byRhythm < byStream
	}
	at.ByRhythm, at.surprises = f.byRhythm, max(byStream, byRhythm)
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// writeKnown writes as many known slots as fit.
func (f *Feed) writeKnown(w *Worker, n *note, at *cursor, limit int) {
	out := &w.writer
	if !at.hasKnown || at.arrival < len(w.picks) {
		out.NoKnown()
		return
	}
	out.Known(at.Known)
	end := f.writeSurprises(w, at, limit)
	f.writeRecords(w, n, at.From, end)
	at.From, at.hasKnown = end, end < len(f.slots)
}

// writeSurprises returns the slot at which the packet is full.
func (f *Feed) writeSurprises(w *Worker, at *cursor, limit int) (end int) {
	out := &w.writer
	mayFill, recordsCost := false, 0
	for n := at.From / 64; n < len(f.groups); n++ {
		p, inside := &w.plans[n], between(n, at.From, wire.MaxSlots)
		surprises, expected := p.surprises(at.ByRhythm)&inside, p.expected(at.ByRhythm)
		if !mayFill && out.Len()+bytesOf(at.stateCost)+bits.OnesCount64(surprises)*wire.MaxSurpriseBytes <= limit {
			for slot := range members(n, surprises) {
				out.Surprise(slot)
				out.Op(wire.Situation(expected>>(slot%64)&1), w.opOf(slot))
			}
			continue
		}
		for slot := at.From; !mayFill && slot < n*64; slot++ {
			recordsCost += w.costOf(slot)
		}
		mayFill = true
		for slot := range members(n, surprises|(p.shared|p.picked)&inside) {
			cost := w.costOf(slot)
			situation := wire.Situation(expected >> (slot % 64) & 1)
			if recordsCost += cost; out.Len()+bytesOf(recordsCost) > limit {
				out.Surprise(slot)
				out.Op(situation, wire.End)
				at.stateCost -= recordsCost - cost
				return slot
			}
			if surprises>>(slot%64)&1 != 0 {
				out.Surprise(slot)
				out.Op(situation, w.opOf(slot))
			}
		}
	}
	out.EndSurprises()
	return len(f.slots)
}

// between returns the n-th group's part of the slots [from, to).
func between(n, from, to int) uint64 {
	below := func(slot int) uint64 { return 1<<uint(max(slot-64*n, 0)) - 1 }
	return below(to) &^ below(from)
}

func (w *Worker) opOf(slot int) wire.Op {
	switch p, bit := &w.plans[slot/64], uint64(1)<<(slot%64); {
	case p.picked&bit != 0:
		return w.picks[w.pickOf[slot]].op
	case p.shared&bit != 0:
		return w.sharedOp(slot)
	}
	return wire.Absent
}

func (w *Worker) costOf(slot int) int {
	switch p, bit := &w.plans[slot/64], uint64(1)<<(slot%64); {
	case p.shared&bit != 0:
		return w.line.between(slot, slot+1).cost()
	case p.picked&bit != 0:
		return int(w.picks[w.pickOf[slot]].cost)
	}
	return 0
}

// sharedOp returns the op of a slot that takes a shared record.
func (w *Worker) sharedOp(slot int) wire.Op {
	if w.plans[slot/64].odd>>(slot%64)&1 != 0 {
		return wire.OnCourse
	}
	return wire.Delta
}

// writeRecords writes the slots [from, to): runs of the line, and the picks in between.
func (f *Feed) writeRecords(w *Worker, n *note, from, to int) {
	// Where no slot takes a shared record, the line may be another client's.
	run, anyShared := from, false
	endRun := func(slot int) {
		if anyShared {
			w.writer.Words(w.line.wordsOf(run, slot))
		}
		run = slot + 1
	}
	for g := from / 64; g*64 < to; g++ {
		p, inside := &w.plans[g], between(g, from, to)
		set := (p.shared | p.picked) & inside
		n.slots[g] |= set
		p.written |= set
		n.matters, anyShared = n.matters || set != 0, anyShared || p.shared != 0
		for slot := range members(g, (p.picked|p.passedOver)&inside) {
			if endRun(slot); p.picked>>(slot%64)&1 != 0 {
				w.writer.Words(w.picks[w.pickOf[slot]].words)
				f.commit(w, slot)
			}
		}
	}
	endRun(to)
}

// endFrame notes what the frame's packets held. A shared record that the budget cut off leaves its slot due.
func (f *Feed) endFrame(w *Worker) {
	for n := range f.groups {
		p := &w.plans[n]
		for slot := range members(n, p.shared&^p.written) {
			f.stopRunning(slot)
			f.pick(w, slot, w.sharedOp(slot))
		}
		f.groups[n].running |= p.shared & p.written
		f.stray(n, p.changed&^p.written)
	}
	f.lastFrame = w.Frame
}
