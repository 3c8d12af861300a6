package snapshot

import (
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// A client whose prediction has changed an entity that it does not predict must learn what the server made of that.
// Silence says nothing, since a record may be lost or held back. So it asks for a receipt, which says when the entity
// last changed as of a tick, and that change is sent at once.

// A receiptSpan is the ticks for which a slot's receipts are wanted.
type receiptSpan struct{ born, first, last int64 }

// AskReceipt has a receipt sent in the first frame from a tick on.
func (s *Sender) AskReceipt(id wire.NetID, tick int64) {
	if s.EntityOf(id) == 0 {
		return
	}
	span, open := s.receipts[id.Slot]
	if !open || span.born != id.Born {
		span = receiptSpan{id.Born, tick, tick}
	}
	if s.receipts == nil {
		s.receipts = map[int]receiptSpan{}
	}
	s.receipts[id.Slot] = receiptSpan{id.Born, min(span.first, tick), max(span.last, tick)}
}

func (s *Sender) sendReceipts(w *Worker) {
	if len(s.receipts) == 0 {
		return
	}
	tick := w.Cadence.Tick(w.Frame)
	var due []int
	for slot, span := range s.receipts {
		inView := s.EntityOf(wire.NetID{Slot: slot, Born: span.born}) != 0
		if inView && span.first <= tick {
			due = append(due, slot)
		}
		if !inView || span.last <= tick {
			delete(s.receipts, slot)
		}
	}
	slices.Sort(due)
	for batch := range slices.Chunk(due, wire.MaxControlItems) {
		m := wire.Message{Type: wire.Receipt, Frame: w.Frame}
		for _, slot := range batch {
			if g, bit := s.groupOf(slot); (g.stale|g.deferred)&bit != 0 {
				s.force(slot)
				s.hurry(w, slot)
			}
			m.Refs, m.Body = append(m.Refs, s.netIDOf(slot)), wire.AppendNumbers(m.Body, w.Frame-s.lastChange(slot))
		}
		s.dispatch(wire.FieldStream, &m)
	}
}
