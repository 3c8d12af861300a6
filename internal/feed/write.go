package feed

import (
	"math/bits"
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

// A cursor is how far through the picks the packets of a frame have come.
type cursor struct {
	arrival, known int // indexes of picks
	slot           int
	// Bytes still to send.
	stateBytes, streamBytes int
}

func (f *Feed) write(w *Worker, to Sink, allowance int) {
	var at cursor
	kept := w.picks[:0]
	for _, p := range w.picks {
		if p.op != wire.Absent {
			at.stateBytes += int(p.bits+opBits+7) / 8
			kept = append(kept, p)
		} else if f.streams[wire.TransferStream].Unsent() <= f.transferBacklog(w) {
			f.transfer(w, int(p.slot))
		}
	}
	w.picks, at.streamBytes = kept, min(max(allowance-at.stateBytes, f.streamCredit), allowance)
	f.updateStatus()

	for first := true; f.Budget.Open(); first = false {
		_, streaming := f.readyStream()
		hasWork := at.arrival < len(w.picks) || at.known < len(w.picks) || streaming && at.streamBytes > 0
		f.wantsMore = f.wantsMore || streaming && !hasWork
		if hasWork && f.sender.Room() > 1 {
			f.emit(w, to, f.writePacket(w, &at))
			continue
		}
		if first && (w.Now.Sub(f.lastSent) >= idleInterval || allowance > 0 && f.awaitsNews()) {
			f.writeEmpty(w, to)
		}
		return
	}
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
	f.status.Loaded = f.loading == 0
	measured := int(min(f.Path().RoundTrip.Milliseconds(), 1<<16-1))
	if told := int(f.status.RoundTripMillis); max(measured-told, told-measured) > 1+told/8 {
		f.status.RoundTripMillis = uint16(measured)
	}
}

func (f *Feed) writePacket(w *Worker, at *cursor) []byte {
	basis, p := f.sender.Basis(), f.sender.Begin(w.Now)
	n := &p.Note
	n.model, n.segments, n.matters = basis.Note.model, n.segments[:0], f.status.Loaded != basis.Note.model.Status.Loaded
	n.slots = withRoom(n.slots, cap(f.slots)/64+1)[:(len(f.slots)+63)/64]
	clear(n.slots)

	limit := w.MaxDatagram - tailBytes
	w.writer.Reset(w.MaxDatagram)
	w.writer.Header(&n.model, basis.Seq, p.Seq, w.Frame)
	w.writer.Extras(f.status)
	// Streams get the room that entities leave, so small entities never wait for them.
	at.streamBytes -= f.writeSegments(w, n, limit-at.stateBytes, at.streamBytes)
	f.writeArrivals(w, n, at, limit)
	f.writeKnown(w, n, at, limit, basis.Note.model.Frame)
	if at.arrival == len(w.picks) && at.known == len(w.picks) {
		at.stateBytes = 0
	}

	packet := w.writer.Finish()
	f.sender.Sent(p, len(packet))
	return packet
}

func (f *Feed) writeArrivals(w *Worker, n *note, at *cursor, limit int) {
	for ; at.arrival < len(w.picks); at.arrival++ {
		p := &w.picks[at.arrival]
		if f.slots[p.slot].acked != 0 {
			continue
		}
		if w.writer.Len()+int(p.bits)/8 > limit {
			break
		}
		w.writer.Arrival(int(p.slot), f.details[p.slot].born)
		w.writer.Op(wire.Arriving, p.op)
		f.writeRecord(w, n, p)
	}
	w.writer.EndArrivals()
}

// writeKnown writes an op for every slot that the client is known to have, in order, so none needs naming.
func (f *Feed) writeKnown(w *Worker, n *note, at *cursor, limit int, basisFrame int64) {
	picks, next, out := w.picks, at.known, &w.writer
	for next < len(picks) && f.slots[picks[next].slot].acked == 0 {
		next++
	}
	at.known = next
	follow := next < len(picks) && at.arrival == len(picks) && out.Len()+int(picks[next].bits)/8 <= limit
	if out.Known(follow, at.slot); !follow {
		return
	}
	for i := at.slot; i < len(f.slots); i++ {
		s := &f.slots[i]
		var p *pick
		if next < len(picks) && int(picks[next].slot) == i {
			p = &picks[next]
			next++
		}
		if s.acked == 0 {
			continue
		}
		context := wire.ContextOf(w.Frame, basisFrame, s.acked, int64(min(bits.TrailingZeros64(s.history>>1)+1, 64)))
		switch {
		case p != nil && out.Len()+int(p.bits)/8 <= limit:
			out.Op(context, p.op)
			f.writeRecord(w, n, p)
		case p == nil && out.Len() <= limit:
			out.Op(context, wire.Absent)
		default:
			if out.Op(context, wire.End); p != nil {
				next--
			}
			at.slot, at.known = i, next
			return
		}
	}
	at.known = len(picks)
}

func (f *Feed) writeRecord(w *Worker, n *note, p *pick) {
	for _, word := range p.words {
		w.writer.Word(word)
	}
	n.slots[p.slot/64] |= 1 << (p.slot % 64)
	n.matters = true
	s := &f.slots[p.slot]
	if loss := f.Path().Loss; loss >= repeatOnceAtLoss || s.owed > 0 {
		s.owe(loss)
	}
	s.markSent(w.Frame)
}

// owe plans the repeats of a record that is about to be sent.
func (s *slot) owe(loss float64) {
	c := s.copy
	final := c == nil || s.acked == 0 || c.Form.Status(c.Row(c.Newest())).Resting()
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
	s.gap = 0
	if gap := frame - s.sent; s.sent != 0 && gap < gapLost {
		s.gap = uint16(gap)
	}
	s.sent, s.waited, s.flags = frame, 0, s.flags&^forced|announced
}
