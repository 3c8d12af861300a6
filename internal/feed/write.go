package feed

import (
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/wire"
)

const (
	// With nothing to say, a feed still sends this often, for the client's clock and the round trip.
	idleInterval = 250 * time.Millisecond
	// tailBytes is kept free in a packet for the worst case of naming one more slot and then ending.
	tailBytes = 96
	// A final word (a spawn, a rest, a departure) is repeated at once on links that lose this much.
	repeatOnceAtLoss, repeatTwiceAtLoss = 0.03, 0.15
)

// A cursor is how far the packets of a frame have come.
type cursor struct {
	arrival int // an index of picks
	wire.Known
	hasKnown  bool
	surprises int // at most
	// Still to send.
	stateCost, streamBytes int
}

// prepare starts the transfers, and sums up what is left for the frame's packets.
func (f *Feed) prepare(w *Worker, allowance int) cursor {
	at := cursor{stateCost: w.sharedCost}
	w.pickOf = slices.Grow(w.pickOf[:0], len(f.slots))[:len(f.slots)]
	kept := w.picks[:0]
	for _, p := range w.picks {
		if p.op != wire.Absent {
			at.stateCost += int(p.cost)
			w.pickOf[p.slot], kept = int32(len(kept)), append(kept, p)
		} else if f.streams.Out[wire.TransferStream].Unsent() <= f.transferBacklog(w) {
			f.transfer(w, int(p.slot))
		}
	}
	if w.picks, at.streamBytes = kept, max(f.streamCredit, 0); !f.wantsMore {
		at.streamBytes = max(allowance-bytesOf(at.stateCost), at.streamBytes)
	}
	f.planKnown(w, &at)
	return at
}

func (f *Feed) write(w *Worker, to Sink, allowance int) {
	at := f.prepare(w, allowance)
	f.updateStatus()
	for first := true; f.Budget.Open(); first = false {
		streaming := f.hasMail()
		hasWork := at.arrival < len(w.picks) || at.hasKnown || streaming && at.streamBytes > 0
		f.wantsMore = f.wantsMore || streaming && !hasWork
		if hasWork && f.sender.Room() > 1 {
			f.emit(w, to, f.writePacket(w, &at))
			continue
		}
		if first && (w.Now.Sub(f.lastSent) >= idleInterval || allowance > 0 && f.mustSpeak()) {
			f.writeEmpty(w, to)
		}
		return
	}
}

// mustSpeak reports whether a frame is worth a packet though it has no record or mail.
func (f *Feed) mustSpeak() bool {
	return f.awaitsNews() || len(f.mailAck) > 0 || len(f.predicted) > 0 || f.Status != f.sender.Basis().Note.model.Status
}

// writeEmpty sends a packet with no content. The last one that the window has room for is kept and repeated, so that
// a client that comes back after any outage has something to acknowledge.
func (f *Feed) writeEmpty(w *Worker, to Sink) {
	if f.sender.Room() == 0 {
		f.sender.Repeat()
	} else {
		w.picks = w.picks[:0]
		f.probe = append(f.probe[:0], f.writePacket(w, &cursor{})...)
	}
	f.emit(w, to, f.probe)
}

func (f *Feed) emit(w *Worker, to Sink, packet []byte) {
	f.Budget.Spend(len(packet))
	f.BytesSent += int64(len(packet))
	f.lastSent = w.Now
	to.Send(packet)
}

func (f *Feed) updateStatus() {
	f.Status.Loaded = f.loading == 0
	measured, told := int(min(max(f.Path().RoundTrip.Milliseconds(), 1), 1<<16-1)), int(f.Status.RoundTripMillis)
	if f.Path().Measured() && (told == 0 || max(measured-told, told-measured) > 1+told/8) {
		f.Status.RoundTripMillis = uint16(measured)
	}
}

func (f *Feed) writePacket(w *Worker, at *cursor) []byte {
	basis, p := f.sender.Basis(), f.sender.Begin(w.Now)
	n := &p.Note
	n.model, n.segments, n.matters = basis.Note.model, n.segments[:0], false
	if n.slots == nil {
		n.slots = n.fewSlots[:0]
	}
	n.slots = withRoom(n.slots, cap(f.groups))[:len(f.groups)]
	clear(n.slots)

	limit := w.MaxDatagram - tailBytes
	w.writer.Reset(w.MaxDatagram)
	w.writer.Header(&n.model, basis.Seq, p.Seq, w.Frame)
	w.writer.Extras(f.Status, f.mailAck)
	f.mailAck = f.mailAck[:0]
	// Streams get the room that entities leave, so small entities never wait for them.
	at.streamBytes -= f.writeSegments(w, n, limit-bytesOf(at.stateCost)-2*at.surprises, at.streamBytes)
	f.writeArrivals(w, n, at, limit)
	f.writeKnown(w, n, at, limit)
	if at.arrival == len(w.picks) && !at.hasKnown {
		at.stateCost, at.surprises = 0, 0
	}

	packet := w.writer.Finish()
	f.sender.Sent(p, len(packet))
	return packet
}

func (f *Feed) writeArrivals(w *Worker, n *note, at *cursor, limit int) {
	for ; at.arrival < len(w.picks); at.arrival++ {
		p := &w.picks[at.arrival]
		if f.isKnown(int(p.slot)) {
			continue
		}
		if w.writer.Len()+bytesOf(int(p.cost)) > limit {
			break
		}
		w.writer.Arrival(int(p.slot), f.details[p.slot].born)
		w.writer.Op(wire.Arriving, p.op)
		w.writer.Words(p.words)
		n.slots[p.slot/64] |= 1 << (p.slot % 64)
		n.matters, at.stateCost = true, at.stateCost-int(p.cost)
		f.commit(w, int(p.slot))
	}
	w.writer.EndArrivals()
}

// commit notes that a pick's record is in a packet.
func (f *Feed) commit(w *Worker, slot int) {
	s := &f.slots[slot]
	if loss := f.Path().Loss; loss >= repeatOnceAtLoss || s.owed > 0 {
		s.owe(loss)
	}
	s.markSent(w.Frame)
	g, bit := f.groupOf(slot)
	if s.flags&special == 0 && s.owed == 0 {
		g.care &^= bit
	}
	// A record after a gap may be part of a rhythm, which the cohort has no way to expect.
	if s.copy == nil || s.gap != 1 || s.copy.Changed != w.Frame {
		f.stray(slot/64, bit)
	}
}

// owe plans the repeats of a record that is about to be sent.
func (s *slot) owe(loss float64) {
	c := s.copy
	final := c == nil || s.acked.Newest == 0 || c.Form.Status(c.Row(c.Newest())).Resting()
	switch news := s.flags&forced != 0 || c != nil && c.Changed > s.sent; {
	case !news && s.owed > 0:
		s.owed--
	case !news || !final || loss < repeatOnceAtLoss:
		s.owed = 0
	case loss < repeatTwiceAtLoss:
		s.owed = 1
	default:
		s.owed = 2
	}
}

func (s *slot) markSent(frame int64) {
	s.setSent(frame)
	s.waited, s.flags = 0, s.flags&^forced|announced
}

func (s *slot) setSent(frame int64) {
	s.gap = 0
	if gap := frame - s.sent; s.sent != 0 && gap < gapLost {
		s.gap = uint16(gap)
	}
	s.sent = frame
}
