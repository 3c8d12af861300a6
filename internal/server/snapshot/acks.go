package snapshot

import (
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// A note is what a packet held.
type note struct {
	model    wire.Model
	groups   []noted
	segments []link.SegmentID
	// matters is set if the packet's loss would need mending.
	matters   bool
	fewGroups [7]noted // is where groups lie, in a view of usual size
}

type noted struct {
	// sent slots had a record, and resting ones a record of a rest.
	sent, resting uint64
	// behind slots had news and no record, in this frame or since the packet before.
	behind uint64
}

// add notes that the packet has the records of some of the n-th group.
func (packet *note) add(p *plan, n int, set uint64) {
	in := &packet.groups[n]
	in.sent, in.resting = in.sent|set, in.resting|set&p.resting
	p.written, packet.matters = p.written|set, packet.matters || set != 0
}

// Acknowledge takes an Ack from the client. A newer one says all that an older one does, so only the newest is kept,
// and is applied in Send, while the slots are in the cache anyway.
func (s *Sender) Acknowledge(ack *link.Ack, at time.Time) {
	if seq, news := s.packets.Expand(ack); news && seq > s.ackSeq {
		s.ack, s.ackSeq, s.ackedAt = *ack, seq, at
	}
}

func (s *Sender) applyAck() {
	before := s.packets.Basis().Seq
	if s.ackSeq <= before {
		return
	}
	s.packets.Apply(&s.ack, s.ackedAt, s)
	for _, p := range s.packets.Pending() {
		if p.Seq > before && p.Meta.model.Frame <= s.acked.Newest { // it is missing, or the rest of the basis's frame
			s.noteMissing(&p.Meta)
		}
	}
}

func (s *Sender) noteMissing(packet *note) {
	for n, in := range packet.groups {
		s.groups[n].punctual &^= in.sent | in.behind
	}
}

// Acked implements link.Fates.
func (s *Sender) Acked(packet *note) {
	frame, before := packet.model.Frame, s.acked
	s.acked.Add(frame)
	for n := range s.groups {
		var in noted
		if n < len(packet.groups) {
			in = packet.groups[n]
		}
		g, set := &s.groups[n], in.sent
		if frame > before.Newest {
			g.streaming = 0
		}
		s.leaveStep(n, g.leaving|^set*oneIf(s.acked != before), before)
		// No known slot has a later sample than the newest packet's, nor two records in one frame.
		usual := set & g.known &^ g.leaving * oneIf(frame == s.acked.Newest)
		for slot := range members(n, usual&^g.inStep) {
			acked := &s.slots[slot].acked
			acked.Advance(frame)
			g.inStep |= oneIf(acked.Gaps == s.acked.Gaps) << (slot & 63)
		}
		g.streaming, g.rhythmic = g.streaming|usual, g.rhythmic|set
		for slot := range members(n, set&^usual&^g.inStep) {
			s.confirm(slot, frame)
		}
		caughtUp := in.resting | set&g.inStep*oneIf(s.acked.Gaps == unbroken)
		g.punctual = g.punctual&^in.behind | caughtUp&g.known*oneIf(frame == s.acked.Newest)
	}
	s.streams.Acked(packet.segments, s.transferred)
}

// leaveStep gives some of the n-th group the acked frames that they shared.
func (s *Sender) leaveStep(n int, set uint64, acked wire.Acked) {
	g := &s.groups[n]
	for slot := range members(n, set&g.inStep) {
		s.slots[slot].acked = acked
	}
	g.inStep &^= set
}

// ackedOf returns the frames of a slot that the client is known to have.
func (s *Sender) ackedOf(slot int) wire.Acked {
	if g, bit := s.groupOf(slot); g.inStep&bit != 0 {
		return s.acked
	}
	return s.slots[slot].acked
}

// confirm notes that the client has a slot's record of any frame.
func (s *Sender) confirm(slot int, frame int64) {
	g, bit := s.groupOf(slot)
	if g.leaving&bit != 0 && int32(frame)-s.details[slot].awaited >= 0 {
		s.release(slot)
		return
	}
	if g.known&bit == 0 {
		s.noteLoaded(slot)
	}
	s.leaveStep(slot/64, bit, s.acked)
	g.rhythmic |= bit
	g.known, g.streaming = g.known|bit, g.streaming|bit*oneIf(frame == s.acked.Newest)
	s.slots[slot].acked.Add(frame)
}

// Lost implements link.Fates. Nothing old is resent: a slot whose last record was lost is simply due again.
func (s *Sender) Lost(packet *note) {
	s.noteMissing(packet) // after an outage it is no longer pending
	for n := range packet.groups {
		set := packet.groups[n].sent
		// One that is running has been sent twice since, unless the loss is very fresh.
		s.stopRunning(n, set*oneIf(packet.model.Frame >= s.lastFrame-1))
		for slot := range members(n, set&^s.groups[n].running) {
			switch sl := &s.slots[slot]; packet.model.Frame {
			case sl.sent:
				s.force(slot)
				sl.sent, sl.gap = s.sampleBefore(slot), gapLost
				s.groups[n].sentLast &^= 1 << (slot % 64)
			case sl.sent - int64(sl.gap):
				sl.gap = gapLost
			}
		}
	}
	s.streams.Lost(packet.segments)
}

// sampleBefore returns the frame of the sample that the client probably has before the last one sent, or 0.
func (s *Sender) sampleBefore(slot int) int64 {
	sl := &s.slots[slot]
	switch sl.gap {
	case 0:
		return 0
	case gapLost:
		return s.ackedBefore(slot)
	}
	return sl.sent - int64(sl.gap)
}

func (s *Sender) ackedBefore(slot int) int64 {
	acked, sent := s.basisOf(slot), s.slots[slot].sent
	if acked.Newest < sent {
		return acked.Newest
	}
	if before := acked.Newest - int64(acked.Gaps&0xff); before < sent {
		return before
	}
	return 0
}

// basisOf returns the frames that a slot's next record builds on. They are none if it must be Whole.
func (s *Sender) basisOf(slot int) wire.Acked {
	acked := s.ackedOf(slot)
	if g, bit := s.groupOf(slot); g.raised&bit != 0 {
		floor := s.details[slot].floor
		g.raised &^= bit * oneIf(acked.Newest-floor > wire.MaxSpan) // no basis reaches back to it any more
		return acked.Since(floor)
	}
	return acked
}

// awaitsNews reports whether a packet that matters is unaccounted for. Only a later packet's Ack can show it lost.
func (s *Sender) awaitsNews() bool {
	for _, p := range s.packets.Pending() {
		if p.Meta.matters && !p.Lost() {
			return true
		}
	}
	return false
}
