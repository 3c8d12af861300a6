package snapshot

import (
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// A packetMeta is what a packet held.
type packetMeta struct {
	model    wire.Model
	groups   []groupMeta
	segments []link.SegmentID
	// needsAck is set if the packet's loss would need repair.
	needsAck bool
	lost     bool // as far as was known
	// partial is set if its frame left out what is far. Otherwise fullGaps are those of the full frames up to its own.
	partial   bool
	fullGaps  uint64
	fewGroups [7]groupMeta // backs groups, in a view of usual size
}

type groupMeta struct {
	// sent slots had a record, and resting ones a record of a rest.
	sent, resting uint64
	// behind slots had changes and no record, in this frame or since the packet before.
	behind uint64
}

// add notes that the packet has the records of some of the n-th group.
func (packet *packetMeta) add(p *plan, n int, set uint64) {
	in := &packet.groups[n]
	in.sent, in.resting = in.sent|set, in.resting|set&p.resting
	p.written, packet.needsAck = p.written|set, packet.needsAck || set != 0
}

// Acknowledge takes an Ack from the client. A newer one says all that an older one does, so only the newest is kept,
// and is applied in Send, while the slots are in the cache anyway.
func (s *Sender) Acknowledge(ack *link.Ack, at time.Time) {
	if seq, isNew := s.packets.Expand(ack); isNew && seq > s.ackSeq {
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
		if p.Seq > before && p.Meta.model.Frame <= s.basisFrame { // it is missing, or the rest of the basis's frame
			s.noteMissing(&p.Meta)
		}
	}
}

func (s *Sender) noteMissing(packet *packetMeta) {
	for n, in := range packet.groups {
		s.groups[n].gapless &^= in.sent | in.behind
	}
}

// Acked implements link.DeliveryListener.
func (s *Sender) Acked(packet *packetMeta) {
	frame, before := packet.model.Frame, s.acked
	isNewer, full := frame > s.basisFrame, oneIf(!packet.partial)
	s.basisFrame = max(s.basisFrame, frame)
	if !packet.partial {
		s.acked.Add(frame)
	}
	for n := range s.groups {
		var in groupMeta
		if n < len(packet.groups) {
			in = packet.groups[n]
		}
		g, set := &s.groups[n], in.sent
		if isNewer {
			g.streaming = 0
		}
		s.unshareAcked(n, g.leaving|^set*oneIf(s.acked != before)|set*(1-full), before)
		// No known slot has a later sample than the newest packet's, nor two records in one frame.
		usual := set & g.known &^ g.leaving * oneIf(frame == s.basisFrame)
		for slot := range members(n, usual&^g.sharesAcked) {
			acked := &s.slots[slot].acked
			acked.Advance(frame)
			g.sharesAcked |= full & oneIf(acked.Gaps == s.acked.Gaps) << (slot & 63)
		}
		g.streaming, g.periodic = g.streaming|usual, g.periodic|set
		for slot := range members(n, set&^usual&^g.sharesAcked) {
			s.confirm(slot, frame)
		}
		caughtUp := in.resting | set&g.sharesAcked*oneIf(s.acked.Gaps == packet.fullGaps)
		g.gapless = g.gapless&^(in.behind|set*(1-full)) | caughtUp&g.known*full*oneIf(frame == s.basisFrame)
	}
	for n := 0; packet.lost && n < len(packet.groups); n++ {
		for slot := range members(n, packet.groups[n].sent) {
			s.resendVelocity(slot)
		}
	}
	s.streams.Acked(packet.segments, s.transferred)
}

// resendVelocity is for a slot whose last two samples on the client are not those that the server took them to be.
// Under a tolerance the client could coast on a wrong velocity for seconds, unseen. One more record settles it.
func (s *Sender) resendVelocity(slot int) {
	if g, bit := s.groupOf(slot); s.Tolerance.set() {
		g.forced |= bit & g.moving &^ (g.running | g.leaving)
	}
}

// unshareAcked gives some of the n-th group their own copy of the acked frames that they shared.
func (s *Sender) unshareAcked(n int, set uint64, acked wire.Acked) {
	g := &s.groups[n]
	for slot := range members(n, set&g.sharesAcked) {
		s.slots[slot].acked = acked
	}
	g.sharesAcked &^= set
}

// ackedOf returns the frames of a slot that the client is known to have.
func (s *Sender) ackedOf(slot int) wire.Acked {
	if g, bit := s.groupOf(slot); g.sharesAcked&bit != 0 {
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
	s.noteLoaded(slot)
	s.unshareAcked(slot/64, bit, s.acked)
	g.periodic |= bit
	g.known, g.streaming = g.known|bit, g.streaming|bit*oneIf(frame == s.basisFrame)
	s.slots[slot].acked.Add(frame)
}

// Lost implements link.DeliveryListener. Nothing old is resent: a slot whose last record was lost is simply due again.
func (s *Sender) Lost(packet *packetMeta) {
	s.noteMissing(packet) // after an outage it is no longer pending
	packet.lost = true
	for n := range packet.groups {
		set := packet.groups[n].sent
		// One that is running has been sent twice since, unless the loss is very fresh.
		s.stopRunning(n, set*oneIf(packet.model.Frame >= s.lastFrame-int64(s.lastGap)))
		for slot := range members(n, set&^s.groups[n].running) {
			switch sl := &s.slots[slot]; packet.model.Frame {
			case sl.sent:
				s.force(slot)
				sl.sent, sl.gap = s.sampleBefore(slot), gapLost
				s.groups[n].sentLast &^= 1 << (slot % 64)
			case sl.sent - int64(sl.gap):
				sl.gap = gapLost
				s.resendVelocity(slot)
			}
		}
	}
	s.streams.Lost(packet.segments)
}

// sampleBefore returns the frame of the sample that the client probably has before the last one sent, or 0.
func (s *Sender) sampleBefore(slot int) int64 {
	sl := &s.slots[slot]
	if sl.gap == 0 {
		return 0
	} else if sl.gap != gapLost {
		return sl.sent - int64(sl.gap)
	}
	acked := s.basisOf(slot)
	if acked.Newest < sl.sent {
		return acked.Newest
	}
	if before := acked.Newest - int64(acked.Gaps&0xff); before < sl.sent {
		return before
	}
	return 0
}

// basisOf returns the frames that a slot's next record builds on. They are none if it must be Whole.
func (s *Sender) basisOf(slot int) wire.Acked {
	acked := s.ackedOf(slot)
	if g, bit := s.groupOf(slot); g.raised&bit != 0 {
		oldestBaseline := s.details[slot].oldestBaseline
		g.raised &^= bit * oneIf(acked.Newest-oldestBaseline > wire.MaxSpan) // no basis reaches back to it any more
		return acked.Since(oldestBaseline)
	}
	return acked
}

// awaitsAck reports whether a packet that matters is unaccounted for. Only a later packet's Ack can show it lost.
func (s *Sender) awaitsAck() bool {
	for _, p := range s.packets.Pending() {
		if p.Meta.needsAck && !p.Lost() {
			return true
		}
	}
	return false
}
