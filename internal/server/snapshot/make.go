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

// makeOwnRecord is for a slot that needs more than a shared Delta: references, a Whole record or a transfer.
func (s *Sender) makeOwnRecord(w *Worker, slot int) {
	g, bit := s.groupOf(slot)
	p, r := &w.plans[slot/64], &w.records[slot]
	switch {
	case (g.leaving|p.oversize)&bit != 0:
	case r.count == 0:
		p.whole, *r = p.whole|bit, s.wholeRecord(w, slot)
	case s.refsChanged(slot) <= s.ackedOf(slot).Newest:
		g.relinked &^= bit
	case r.cost != tooCostly:
		p.withRefs, w.scratch = p.withRefs|bit, s.appendRefs(w, w.intervals.appendRecord(w.scratch[:0], r), slot)
		*r = w.intervals.add(w.scratch)
	}
	if int(r.cost) > costPerByte*max(w.MaxDatagram/2, wire.InlineBytes) {
		p.oversize, *r = p.oversize|bit, record{}
	}
}

// wholeRecord goes through the cache, since after a new round or a mass join many clients need the same.
func (s *Sender) wholeRecord(w *Worker, slot int) record {
	var r record
	key, common := s.wholeKey(w, slot)
	if entry := w.cache.at(key.hash()); common && entry.key == key {
		r = entry.record
	} else {
		w.scratch = s.appendWholeState(w, w.scratch[:0], slot)
		r = w.intervals.add(w.scratch)
		if common {
			*entry = cacheEntry{key, r}
		}
	}
	if r.cost == tooCostly || w.stateOf(s.subjects[slot]).Audience.MaxRefs == 0 {
		return r
	}
	w.scratch = s.appendRefs(w, w.intervals.appendRecord(w.scratch[:0], &r), slot)
	return w.intervals.add(w.scratch)
}

// wholeKey returns all that a slot's Whole record depends on, but for references, unless the record is this client's alone.
func (s *Sender) wholeKey(w *Worker, slot int) (key deltaKey, common bool) {
	const notGaps = 1 << 63 // no basis has this bit
	d, e := &s.details[slot], w.World.At(s.subjects[slot].index())
	age := w.Frame - d.born
	common = age <= maxSharedAge && d.oldestBaseline == d.born && w.Identify == nil &&
		e.Access.Authority != s.ID && e.Origin.By != s.ID
	return keyOf(s.subjects[slot], basis{age, notGaps | uint64(d.teleports)}, 0), common
}

func (s *Sender) appendWhole(w *Worker, dst []entropy.Interval, slot int) []entropy.Interval {
	dst = s.appendWholeState(w, dst, slot)
	if w.stateOf(s.subjects[slot]).Audience.MaxRefs > 0 {
		dst = s.appendRefs(w, dst, slot)
	}
	return dst
}

func (s *Sender) appendWholeState(w *Worker, dst []entropy.Interval, slot int) []entropy.Interval {
	subject, d := s.subjects[slot], &s.details[slot]
	e, state := w.World.At(subject.index()), w.stateOf(subject)
	l := state.Audience.Layout
	w.copyState(state)
	status := l.Status(w.row)
	l.SetStatus(w.row, schema.NewStatus(status.Teleports()-d.teleports, status.Resting()))

	header := wire.RecordHeader{Type: e.Kind.Index, Viewer: subject.viewer(), OldestBaseline: d.oldestBaseline}
	header.Delegated, header.Asleep = e.Access.Authority == s.ID, s.groups[slot/64].asleep>>(slot%64)&1 != 0
	if e.Origin.By == s.ID {
		header.Origin = e.Origin.Key
	}
	w.coder.Write(dst)
	header.Code(&w.coder.SymbolCoder, len(w.World.Kinds), d.born, w.Frame)
	if w.Identify != nil {
		wire.CodeIdentity(&w.coder.SymbolCoder, w.Identify(s.ID, d.id))
	}
	w.coder.Whole(l, w.row, w.blobs)
	if l.MaxInitialBytes > 0 {
		w.packed = state.Audience.Projection.AppendInitial(w.packed[:0], e.Value)
		w.coder.Blob(&w.packed, nil, l.MaxInitialBytes)
	}
	return w.coder.End()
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
