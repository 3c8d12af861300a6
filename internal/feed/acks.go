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
	segments []link.SegmentID
	// matters is set if the packet's loss would need mending.
	matters  bool
	fewSlots [7]uint64 // is where slots lie, in a view of usual size
}

func (n *note) forget(slot int) {
	if slot/64 < len(n.slots) {
		n.slots[slot/64] &^= 1 << (slot % 64)
	}
}

// Acknowledge takes an Ack from the client. A newer one says all that an older one does, so only the newest is kept,
// and is applied in Send, while the feed is in the cache anyway.
func (f *Feed) Acknowledge(ack *link.Ack, at time.Time) {
	if seq, news := f.sender.Expand(ack); news && seq > f.ackSeq {
		f.ack, f.ackSeq, f.ackedAt = *ack, seq, at
	}
}

func (f *Feed) applyAck(w *Worker) {
	if w.Frame-f.cohort.frame > w.maxCohortAge() {
		f.disband()
	}
	if f.ackSeq <= f.sender.Basis().Seq {
		return
	}
	f.sender.Apply(&f.ack, f.ackedAt, f)
	f.advanceCohort()
	mayJoin := f.cohort.wanted && w.Frame-f.cohort.frame <= w.maxCohortAge()
	for _, n := range f.arrived {
		for i, set := range n.slots {
			for slot := range members(i, set&^f.groups[i].cohort) {
				if f.confirm(slot, n.model.Frame); mayJoin {
					f.tryCohort(slot)
				}
			}
		}
	}
	f.arrived = f.arrived[:0]
}

// Acked implements link.Fates.
func (f *Feed) Acked(n *note) {
	f.arrived = append(f.arrived, n)
	f.streams.Acked(n.segments, f.transferred)
}

// confirm notes that the client has a record of a slot outside the cohort.
func (f *Feed) confirm(slot int, frame int64) {
	s := &f.slots[slot]
	if s.flags&leaving != 0 && int32(frame)-f.details[slot].awaited >= 0 {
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
		for slot := range members(i, set) {
			f.leaveCohort(slot)
			f.stopRunning(slot)
			f.lose(slot, frame)
		}
	}
	f.streams.Lost(n.segments)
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
