package feed

import (
	"math/bits"
	"time"

	"github.com/afterimage/afterimage/internal/link"
	"github.com/afterimage/afterimage/internal/wire"
)

// A note is what a packet held.
type note struct {
	model    wire.Model
	slots    []uint64 // a bit for each slot that had a record
	segments []segmentID
	// matters is set if the packet's loss would need mending.
	matters bool
}

type segmentID struct {
	stream int
	seq    int64
}

// Acknowledge takes an Ack from the client. A newer one says all that an older one does, so only the newest is kept,
// and is applied in Send, while the slots are in the cache anyway.
func (f *Feed) Acknowledge(ack *link.Ack, at time.Time) {
	if seq, news := f.sender.Expand(ack); news && seq > f.ackSeq {
		f.ack, f.ackSeq, f.ackedAt = *ack, seq, at
	}
}

// Acked implements link.Fates.
func (f *Feed) Acked(n *note) {
	frame := n.model.Frame
	for word, set := range n.slots {
		for ; set != 0; set &= set - 1 {
			i := word*64 + bits.TrailingZeros64(set)
			if s := &f.slots[i]; s.acked == frame-1 && s.copy != nil && frame > 1 {
				s.acked, s.history = frame, s.history<<1|1
			} else {
				f.confirm(i, frame)
			}
		}
	}
	for _, id := range n.segments {
		if id.stream == wire.TransferStream {
			f.streams[id.stream].Acked(id.seq, f.transferred)
		} else {
			f.streams[id.stream].Acked(id.seq, nil)
		}
	}
}

// confirm notes that the client has a slot's record of a frame.
func (f *Feed) confirm(i int, frame int64) {
	s := &f.slots[i]
	switch {
	case s.flags&leaving != 0 && frame >= f.details[i].left:
		f.release(i)
	case frame > s.acked:
		if s.acked == 0 {
			f.noteLoaded(i)
		}
		s.acked, s.history = frame, s.history<<uint64(frame-s.acked)|1
	default:
		s.history |= 1 << uint64(s.acked-frame)
	}
}

// Lost implements link.Fates. Nothing old is resent: a slot whose last word was lost is simply due again.
func (f *Feed) Lost(n *note) {
	frame := n.model.Frame
	for word, set := range n.slots {
		for ; set != 0; set &= set - 1 {
			switch s := &f.slots[word*64+bits.TrailingZeros64(set)]; frame {
			case s.sent:
				s.flags |= forced
				if s.gap != 0 && s.gap != gapLost {
					s.sent -= int64(s.gap)
				} else {
					s.sent = s.acked
				}
				s.gap = gapLost
			case s.sent - int64(s.gap):
				s.gap = gapLost
			}
		}
	}
	for _, id := range n.segments {
		f.streams[id.stream].Lost(id.seq)
	}
}

// awaitsNews reports whether a packet that matters is unaccounted for. Only a later packet's Ack can show it lost.
func (f *Feed) awaitsNews() bool {
	for _, p := range f.sender.Pending() {
		if p.Note.matters && !p.Lost() {
			return true
		}
	}
	return false
}
