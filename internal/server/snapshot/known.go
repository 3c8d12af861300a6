package snapshot

import (
	"math/bits"

	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/overload"
)

// This file writes the part of a packet that is about the slots which the client is known to have. Those that do as it
// expects are not named.

// exceptions returns the known slots that do not have a plain Delta exactly if one is expected.
func (p *plan) exceptions(g *group, expected uint64) uint64 {
	return g.known & (p.chosen ^ expected | p.chosen&(p.onCourse|p.whole|p.withRefs|g.leaving))
}

// planKnown works out what the client will expect, and takes the guess that leaves fewer exceptions.
func (s *Sender) planKnown(w *Worker, at *cursor) {
	const fewExceptions = 8
	var byStream, byPeriod, chosen int
	for n := range s.groups {
		g, p := &s.groups[n], &w.plans[n]
		byStream += bits.OnesCount64(p.exceptions(g, g.streaming))
		chosen += bits.OnesCount64(p.chosen & g.known)
	}
	at.hasKnown = chosen > 0
	if w.Shed.Frame == overload.Partial && byStream <= fewExceptions {
		s.byPeriod = false // which spares a look at every far slot
	} else if s.byPeriod || byStream > 1+chosen/8 { // otherwise there is too little to gain
		for n := range s.groups {
			byPeriod += bits.OnesCount64(w.plans[n].exceptions(&s.groups[n], s.expectByPeriod(w, n)))
		}
		// Changing guess costs a few bits, so it must save an exception or two.
		s.byPeriod = byPeriod+1 < byStream || s.byPeriod && byPeriod <= byStream
	}
	at.Periodic, at.exceptions = s.byPeriod, byPeriod
	if !s.byPeriod {
		at.exceptions = byStream
		for n := range s.groups {
			w.plans[n].expected = s.groups[n].streaming
		}
	}
}

func (s *Sender) expectByPeriod(w *Worker, n int) uint64 {
	g, p := &s.groups[n], &w.plans[n]
	_, sharedDue := s.acked.Period(s.basisFrame, w.Frame)
	expected, keeping, slots := g.sharesAcked*sharedDue, g.sharesAcked, s.slots[n*64:]
	for i := range members(0, g.periodic&g.known&^g.sharesAcked) {
		kept, due := slots[i].acked.Period(s.basisFrame, w.Frame)
		expected, keeping = expected|due<<i, keeping|kept<<i
	}
	p.expected, g.periodic = expected, keeping
	return expected
}

// writeKnown writes as many known slots as fit.
func (s *Sender) writeKnown(w *Worker, packet *packetMeta, at *cursor, limit int) {
	if !at.hasKnown || at.arrival < len(s.slots) {
		w.writer.NoKnown()
		return
	}
	w.writer.Known(at.Known)
	end := s.writeExceptions(w, at, limit)
	scratch := w.scratch[:0]
	for n := at.From / 64; n*64 < end; n++ {
		set := w.plans[n].chosen & s.groups[n].known & between(n, at.From, end)
		packet.add(&w.plans[n], n, set)
		scratch = w.intervals.appendRecords(scratch, (*[64]record)(w.records[n*64:]), set)
	}
	w.writer.Intervals(scratch)
	w.scratch, at.From, at.hasKnown = scratch, end, end < len(s.slots)
}

// writeExceptions returns the slot at which the packet is full.
func (s *Sender) writeExceptions(w *Worker, at *cursor, limit int) (end int) {
	out := &w.writer
	mayFill, recordsCost := false, 0
	for n := at.From / 64; n < len(s.groups); n++ {
		g, p, inside := &s.groups[n], &w.plans[n], between(n, at.From, wire.MaxSlots)
		exceptions := p.exceptions(g, p.expected) & inside
		if !mayFill && out.Len()+bytesOf(at.stateCost)+bits.OnesCount64(exceptions)*wire.MaxExceptionBytes <= limit {
			for slot := range members(n, exceptions) {
				out.Exception(slot)
				out.Op(wire.Situation(p.expected>>(slot%64)&1), s.opOf(w, slot))
			}
			continue
		}
		for earlier := at.From / 64; !mayFill && earlier < n; earlier++ {
			for slot := range members(earlier, w.plans[earlier].chosen&s.groups[earlier].known&between(earlier, at.From, n*64)) {
				recordsCost += w.costOf(slot)
			}
		}
		mayFill = true
		for slot := range members(n, exceptions|p.chosen&g.known&inside) {
			cost, situation := 0, wire.Situation(p.expected>>(slot%64)&1)
			if p.chosen>>(slot%64)&1 != 0 {
				cost = w.costOf(slot)
			}
			recordsCost += cost
			if out.Len()+bytesOf(recordsCost) > limit {
				out.Exception(slot)
				out.Op(situation, wire.End)
				at.stateCost -= recordsCost - cost
				return slot
			}
			if exceptions>>(slot%64)&1 != 0 {
				out.Exception(slot)
				out.Op(situation, s.opOf(w, slot))
			}
		}
	}
	out.EndExceptions()
	return len(s.slots)
}
