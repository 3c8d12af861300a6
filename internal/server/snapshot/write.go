package snapshot

import (
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/overload"
)

const (
	// tailBytes is kept free in a packet for the worst case of naming one more slot and then ending.
	tailBytes = 96
)

// A cursor is how far the packets of a frame have come.
type cursor struct {
	arrival int // a slot
	wire.Known
	hasKnown   bool
	exceptions int // at most
	// Still to send.
	stateCost, streamBytes int
}

// write starts the transfers, and sends the rest in as many packets as the budget allows.
func (s *Sender) write(w *Worker, to Sink, cost, allowance int) {
	s.startTransfers(w)
	at := cursor{arrival: s.nextArrival(w, 0), stateCost: cost, streamBytes: max(s.streamCredit, 0)}
	if !s.wantsMore {
		at.streamBytes = max(allowance-bytesOf(cost), at.streamBytes)
	}
	s.planKnown(w, &at)
	s.updateStatus()
	for first := true; s.Budget.Open(); first = false {
		streaming := s.hasMessages()
		hasWork := at.arrival < len(s.slots) || at.hasKnown || streaming && at.streamBytes > 0
		s.wantsMore = s.wantsMore || streaming && !hasWork
		if hasWork && s.packets.Room() > 1 {
			s.emit(w, to, s.writePacket(w, &at))
			continue
		}
		if first && (w.Now.Sub(s.lastSent) >= wire.IdleInterval || allowance > 0 && s.needsEmptyPacket()) {
			s.writeEmpty(w, to)
		}
		return
	}
}

// needsEmptyPacket reports whether a frame is worth a packet though it has no record or message. One always follows
// a frame with records, so that the client can tell a quiet world from a dead link.
func (s *Sender) needsEmptyPacket() bool {
	return s.awaitsAck() || len(s.messageAck) > 0 || s.Status != s.packets.Basis().Meta.model.Status ||
		slices.ContainsFunc(s.groups, func(g group) bool { return g.predicted|g.sentLast != 0 })
}

// writeEmpty sends a packet with no content. The last one that the window has room for is kept and repeated, so that
// a client that comes back after any outage has something to acknowledge.
func (s *Sender) writeEmpty(w *Worker, to Sink) {
	if s.packets.Room() == 0 {
		s.packets.Repeat()
	} else {
		s.probe = append(s.probe[:0], s.writePacket(w, &cursor{arrival: len(s.slots)})...)
	}
	s.emit(w, to, s.probe)
}

func (s *Sender) emit(w *Worker, to Sink, packet []byte) {
	s.Budget.Spend(len(packet))
	s.BytesSent += int64(len(packet))
	s.lastSent = w.Now
	to.Send(packet)
}

func (s *Sender) updateStatus() {
	s.Status.Loaded = s.loading == 0
	measured, reported := int(min(max(s.Path().RoundTrip.Milliseconds(), 1), 1<<16-1)), int(s.Status.RoundTripMillis)
	if s.Path().Measured() && (reported == 0 || max(measured-reported, reported-measured) > 1+reported/8) {
		s.Status.RoundTripMillis = uint16(measured)
	}
}

func (s *Sender) writePacket(w *Worker, at *cursor) []byte {
	basis, p := s.packets.Basis(), s.packets.Begin(w.Now)
	meta := &p.Meta
	meta.model, meta.segments, meta.needsAck, meta.lost = basis.Meta.model, meta.segments[:0], false, false
	meta.partial, meta.fullGaps = w.Shed.Frame == overload.Partial, w.shared.fullFrames[0].Gaps
	if meta.groups == nil {
		meta.groups = meta.fewGroups[:0]
	}
	meta.groups = withRoom(meta.groups, cap(s.groups))[:len(s.groups)]
	clear(meta.groups)
	if w.firstPacket == nil {
		w.firstPacket = meta
	}

	limit := w.MaxDatagram - tailBytes
	w.writer.Reset(w.MaxDatagram)
	w.writer.Header(&meta.model, basis.Seq, p.Seq, w.Frame)
	w.writer.Extras(s.Status, s.messageAck)
	s.messageAck = s.messageAck[:0]
	// Streams get the room that entities leave, so small entities never wait for them.
	at.streamBytes -= s.writeSegments(w, meta, limit-bytesOf(at.stateCost)-2*at.exceptions, at.streamBytes)
	s.writeArrivals(w, meta, at, limit)
	s.writeKnown(w, meta, at, limit)
	if at.arrival == len(s.slots) && !at.hasKnown {
		at.stateCost, at.exceptions = 0, 0
	}

	packet := w.writer.Finish()
	s.packets.Sent(p, len(packet))
	if s.Deliveries != nil {
		s.recordDelivery(w, p.Seq, meta)
	}
	return packet
}

// nextArrival returns the first chosen slot from one on that the client is not known to have, or len(s.slots).
func (s *Sender) nextArrival(w *Worker, from int) int {
	for n := from / 64; n < len(s.groups); n++ {
		for slot := range members(n, w.plans[n].chosen&^s.groups[n].known&between(n, from, wire.MaxSlots)) {
			return slot
		}
	}
	return len(s.slots)
}

func (s *Sender) writeArrivals(w *Worker, packet *packetMeta, at *cursor, limit int) {
	for ; at.arrival < len(s.slots); at.arrival = s.nextArrival(w, at.arrival+1) {
		slot := at.arrival
		if w.writer.Len()+bytesOf(w.costOf(slot)) > limit {
			break
		}
		w.writer.Arrival(slot, s.details[slot].born)
		w.writer.Op(wire.Arriving, s.opOf(w, slot))
		w.scratch = w.intervals.appendRecord(w.scratch[:0], &w.records[slot])
		w.writer.Intervals(w.scratch)
		packet.add(&w.plans[slot/64], slot/64, 1<<(slot%64))
		at.stateCost -= w.costOf(slot)
	}
	w.writer.EndArrivals()
}
