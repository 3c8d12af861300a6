package feed

import (
	"time"

	"github.com/afterimage/afterimage/internal/link"
	"github.com/afterimage/afterimage/internal/wire"
)

// A note is what a packet held.
type note struct {
	model    wire.Model
	slots    []uint64 // by group: those that had a record
	segments []segmentID
	// matters is set if the packet's loss would need mending.
	matters bool
}

type segmentID struct {
	stream int
	seq    int64
}

// Acknowledge takes an Ack from the client. A newer one says all that an older one does, so only the newest is kept,
// and is applied in Send, while the feed is in the cache anyway.
func (f *Feed) Acknowledge(ack *link.Ack, at time.Time) {
	if seq, news := f.sender.Expand(ack); news && seq > f.ackSeq {
		f.ack, f.ackSeq, f.ackedAt = *ack, seq, at
	}
}

func (f *Feed) applyAck() {
	if f.ackSeq > f.sender.Basis().Seq {
		f.sender.Apply(&f.ack, f.ackedAt, f)
		f.confirmFrame()
	}
}

// Acked implements link.Fates.
func (f *Feed) Acked(n *note) {
	if n.model.Frame != f.ackedFrame {
		f.confirmFrame()
	}
	for i, set := range n.slots {
		if set != 0 {
			f.groups[i].acked |= set
			f.ackedFrame = n.model.Frame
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

// confirmFrame settles the slots that were gathered from one frame's packets. The cohort moves on as one.
func (f *Feed) confirmFrame() {
	frame := f.ackedFrame
	if frame == 0 {
		return
	}
	for n := range f.groups {
		for slot := range members(n, f.groups[n].cohort&^f.groups[n].acked) {
			f.leaveCohort(slot)
		}
	}
	f.cohort.Add(frame)
	for n := range f.groups {
		g := &f.groups[n]
		for slot := range members(n, g.acked&^g.cohort) {
			f.confirm(slot, frame)
			f.tryCohort(slot)
		}
		g.acked = 0
	}
	f.ackedFrame = 0
}

// confirm notes that the client has a record of a slot outside the cohort.
func (f *Feed) confirm(slot int, frame int64) {
	s := &f.slots[slot]
	if s.flags&leaving != 0 && frame >= f.details[slot].left {
		f.release(slot)
		return
	}
	g, bit := f.groupOf(slot)
	if g.known&bit == 0 {
		f.noteLoaded(slot)
	}
	g.known, g.recent = g.known|bit, g.recent|bit
	s.acked.Add(frame)
}

// Lost implements link.Fates. Nothing old is resent: a slot whose last word was lost is simply due again.
func (f *Feed) Lost(n *note) {
	frame := n.model.Frame
	for i, set := range n.slots {
		if frame < f.lastFrame-1 {
			set &^= f.groups[i].running // they have said more since
		}
		for slot := range members(i, set) {
			f.stopRunning(slot)
			f.lose(slot, frame)
		}
	}
	for _, id := range n.segments {
		f.streams[id.stream].Lost(id.seq)
	}
}

func (f *Feed) lose(slot int, frame int64) {
	switch s := &f.slots[slot]; frame {
	case s.sent:
		f.force(slot)
		if s.gap != 0 && s.gap != gapLost {
			s.sent -= int64(s.gap)
		} else {
			s.sent = f.ackedOf(slot).Newest
		}
		s.gap = gapLost
	case s.sent - int64(s.gap):
		s.gap = gapLost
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
