package snapshot

import (
	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// transfersBacklogged reports whether so much waits to be sent that a new transfer would be stale when it left.
func (s *Sender) transfersBacklogged(w *Worker) bool {
	return s.streams.Out[wire.TransferStream].Unsent() > s.Budget.Rate()/w.Cadence.SendRate
}

// startTransfers takes the chosen slots that are too large for a packet.
func (s *Sender) startTransfers(w *Worker) {
	for n := range s.groups {
		g, p := &s.groups[n], &w.plans[n]
		oversize := p.chosen & p.oversize
		s.stopRunning(n, oversize)
		p.chosen, g.bulky = p.chosen&^oversize, g.bulky|oversize
		for slot := range members(n, oversize) {
			if !s.transfersBacklogged(w) && s.transfer(w, slot) {
				p.transferred |= 1 << (slot % 64)
			}
		}
		g.pinned |= p.transferred
	}
}

// transfer pins an entity at its present version, and sends that reliably.
func (s *Sender) transfer(w *Worker, slot int) bool {
	basis := s.basisOf(slot)
	if basis.Newest != 0 && s.slots[slot].sent-basis.Newest > wire.TransferLag {
		return false
	}
	head := wire.Transfer{Slot: int64(slot), Born: s.details[slot].born, Frame: w.Frame}
	intervals := w.appendDelta(nil, w.stateOf(s.subjects[slot]), w.basisAt(wire.Acked{Newest: basis.Newest}), false)
	if len(intervals) > 0 {
		head.Base = basis.Newest
		if s.refsChanged(slot) > basis.Newest {
			head.HasRefs, intervals = 1, s.appendRefs(w, intervals, slot)
		}
	} else {
		intervals = s.appendWhole(w, nil, slot)
	}

	s.streams.Out[wire.TransferStream].Push(transferTag(slot, w.Frame), append(head.Append(nil), w.encodeAlone(intervals)...))
	s.details[slot].awaited = int32(w.Frame)
	return true
}

// encodeAlone returns the bytes of a record outside any packet, which are valid until the next call.
func (w *Worker) encodeAlone(intervals []entropy.Interval) []byte {
	w.encoder.Reset(bytesOf(entropy.Cost(intervals)) + 2)
	w.encoder.Intervals(intervals)
	return w.encoder.Finish()
}

func transferTag(slot int, frame int64) uint64 { return uint64(frame)*wire.MaxSlots + uint64(slot) }

// withdraw stops a slot's transfer, whose content the client may no longer see.
func (s *Sender) withdraw(slot int) {
	if g, bit := s.groupOf(slot); g.pinned&bit != 0 {
		pinnedFrame := s.lastFrame - int64(int32(s.lastFrame)-s.details[slot].awaited)
		s.streams.Out[wire.TransferStream].Withdraw(transferTag(slot, pinnedFrame))
		g.pinned &^= bit
	}
}

// onTransferred may hear of a transfer that was withdrawn too late to stop it.
func (s *Sender) onTransferred(tag uint64) {
	slot, frame := int(tag%wire.MaxSlots), int64(tag/wire.MaxSlots)
	if d := &s.details[slot]; d.born != 0 && d.born <= frame {
		if g, bit := s.groupOf(slot); d.awaited == int32(frame) {
			g.pinned &^= bit
		}
		s.confirm(slot, frame)
	}
}
