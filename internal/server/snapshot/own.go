package snapshot

import (
	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
)

// makeRecords gives a record to the slots in each plan's batch, and returns their cost.
func (s *Sender) makeRecords(w *Worker) (cost int) {
	backlogged := s.transfersBacklogged(w)
	for n := range s.groups {
		g, p := &s.groups[n], &w.plans[n]
		p.oversize |= p.batch & g.bulky * oneIf(backlogged)
		deltas := p.batch & g.known &^ (p.whole | p.oversize | g.leaving)
		from := len(w.misses)
		s.lookUp(w, n, deltas)
		w.prefetchEntities(w.misses[from:])
		p.own = p.batch&^deltas | deltas&g.relinked
		for slot := range members(n, p.batch&^deltas) {
			w.records[slot] = record{}
		}
	}
	w.encodeMisses()
	for n := range s.groups {
		p := &w.plans[n]
		cost += p.sharedCost
		for slot := range members(n, p.own) {
			cost -= w.costOf(slot) * int(p.shared>>(slot&63)&1)
			s.makeOwnRecord(w, slot)
		}
		for slot := range members(n, p.batch&^p.shared|p.own) {
			cost += w.costOf(slot)
		}
	}
	return cost
}

// makeOwnRecord follows the search for a shared Delta, for a slot that needs more, or something else.
func (s *Sender) makeOwnRecord(w *Worker, slot int) {
	g, bit := s.groupOf(slot)
	p, r := &w.plans[slot/64], &w.records[slot]
	switch {
	case (g.leaving|p.oversize)&bit != 0:
	case r.count == 0:
		p.whole, w.line = p.whole|bit, s.appendWhole(w, w.line[:0], slot)
		*r = w.words.add(w.line)
	case s.refsChanged(slot) <= s.ackedOf(slot).Newest:
		g.relinked &^= bit
	case r.cost != tooCostly:
		p.withRefs, w.line = p.withRefs|bit, s.appendRefs(w, w.words.appendRecord(w.line[:0], r), slot)
		*r = w.words.add(w.line)
	}
	if int(r.cost) > costPerByte*max(w.MaxDatagram/2, wire.InlineBytes) {
		p.oversize, *r = p.oversize|bit, record{}
	}
}

func (s *Sender) appendWhole(w *Worker, words []entropy.Interval, slot int) []entropy.Interval {
	subject, d := s.subjects[slot], &s.details[slot]
	e, c := w.World.At(subject.index()), w.copyOf(subject)
	l := c.Layout.Layout
	w.copyState(c)
	status := l.Status(w.row)
	l.SetStatus(w.row, schema.NewStatus(status.Teleports()-d.teleports, status.Resting()))

	intro := wire.RecordHeader{Type: e.Kind.Index, Viewer: subject.viewer(), OldestBaseline: d.floor, Delegated: e.Access.Authority == s.ID}
	if e.Origin.By == s.ID {
		intro.Origin = e.Origin.Key
	}
	w.coder.Write(words)
	intro.Code(&w.coder.SymbolCoder, len(w.World.Kinds), d.born, w.Frame)
	if w.Identify != nil {
		wire.CodeIdentity(&w.coder.SymbolCoder, w.Identify(s.ID, d.id))
	}
	w.coder.Whole(l, w.row, w.blobs)
	if l.MaxInitialBytes > 0 {
		w.packed = c.Layout.Projection.AppendInitial(w.packed[:0], e.Value)
		w.coder.Blob(&w.packed, nil, l.MaxInitialBytes)
	}
	if words = w.coder.End(); l.MaxRefs > 0 {
		words = s.appendRefs(w, words, slot)
	}
	return words
}

// opOf returns what a packet says of a slot.
func (s *Sender) opOf(w *Worker, slot int) wire.Op {
	g, bit := s.groupOf(slot)
	switch p := &w.plans[slot/64]; {
	case p.chosen&bit == 0:
		return wire.Absent
	case g.destroyed&bit != 0:
		return wire.Destroyed
	case g.leaving&bit != 0:
		return wire.Left
	case p.whole&bit != 0:
		return wire.Whole
	default:
		return wire.DeltaOp(p.onCourse&bit != 0, p.withRefs&bit != 0)
	}
}
