package feed

import (
	"github.com/afterimage/afterimage/internal/codec"
	"github.com/afterimage/afterimage/internal/wire"
)

// A cohort is the slots that are in step: the client has a record of every frame in which the entity had news, up to
// the cohort's frame, and of no other, and the same is under way for the frames since. On a sound link that is nearly
// all of them. Their acknowledged frames can be read from the history, so they need no bookkeeping, and their basis
// is that of every client whose cohort has the same frame. Belonging to it never alters a packet.
type cohort struct {
	frame int64 // of the basis
	// roundEnd is the frame that must be acknowledged for group.strayed to age.
	roundEnd int64
	// wanted is set if the feed could take shared records.
	wanted bool
}

// maxCohortAge leaves the history deep enough to recall a whole basis, even one frame later.
func (s *Source) maxCohortAge() int64 {
	return int64(min(maxSharedAge, s.World.Config().HistoryFrames-codec.MaxBasis-1))
}

// ackedOf returns the frames of a slot that the client is known to have, or at least a basis's worth of the newest.
func (f *Feed) ackedOf(slot int) (acked wire.Acked) {
	if g, bit := f.groupOf(slot); g.cohort&bit == 0 {
		return f.slots[slot].acked
	}
	acked.Newest, acked.Frames = f.slots[slot].copy.Pushes(f.cohort.frame, codec.MaxBasis)
	return acked
}

func (f *Feed) tryCohort(slot int) {
	g, bit := f.groupOf(slot)
	s := &f.slots[slot]
	if s.acked.Newest != f.cohort.frame || s.acked.Frames&unbroken != unbroken || s.copy == nil {
		return
	}
	if s.flags&raised != 0 && s.acked.Newest-f.details[slot].floor >= 64 {
		s.flags &^= raised
	}
	if s.flags&(raised|special) != 0 || (g.strayed[0]|g.strayed[1])&bit != 0 {
		return
	}
	if newest, frames := s.copy.Pushes(f.cohort.frame, codec.MaxBasis); newest == f.cohort.frame && frames == unbroken {
		g.cohort, g.recent = g.cohort|bit, g.recent&^bit
		// A frame that came as a transfer is in no packet's note, but the client's expectations count it.
		g.acked, g.ackedBefore = g.acked|bit, g.ackedBefore|bit
	}
}

func (f *Feed) leaveCohort(slot int) {
	if g, bit := f.groupOf(slot); g.cohort&bit != 0 {
		f.slots[slot].acked = f.ackedOf(slot)
		g.cohort, g.recent = g.cohort&^bit, g.recent|bit
	}
}

// expel takes some of the n-th group out of the cohort.
func (f *Feed) expel(n int, set uint64) {
	for slot := range members(n, set&f.groups[n].cohort) {
		f.leaveCohort(slot)
	}
}

// stray notes slots whose news and records have parted ways in this frame.
func (f *Feed) stray(n int, set uint64) {
	f.groups[n].strayed[0] |= set
	f.expel(n, set)
}

func (f *Feed) disband() {
	for n := range f.groups {
		f.expel(n, f.groups[n].cohort)
	}
}

// advanceCohort moves the cohort to the new basis, without the slots of packets that are missing or came late.
func (f *Feed) advanceCohort() {
	c, to := &f.cohort, f.sender.Basis().Note.model.Frame
	expelAll := func(n *note) {
		for i, set := range n.slots {
			f.expel(i, set)
		}
	}
	for _, p := range f.sender.Pending() {
		if frame := p.Note.model.Frame; c.frame < frame && frame <= to {
			expelAll(&p.Note)
		}
	}
	for _, n := range f.arrived {
		if n.model.Frame <= c.frame {
			expelAll(n)
		}
	}
	for i := range f.groups {
		f.groups[i].advance(i, to-c.frame, to, f.arrived)
	}
	if c.frame = to; to > c.roundEnd {
		c.roundEnd = f.lastFrame
		for i := range f.groups {
			f.groups[i].strayed = [2]uint64{0, f.groups[i].strayed[0]}
		}
	}
}

// advance moves the n-th group's acked on by some frames.
func (g *group) advance(n int, by, to int64, arrived []*note) {
	if by > 0 {
		g.acked, g.ackedBefore = 0, g.acked*bit(by == 1)
	}
	for _, note := range arrived {
		if n < len(note.slots) {
			g.acked |= note.slots[n] * bit(note.model.Frame == to)
			g.ackedBefore |= note.slots[n] * bit(note.model.Frame == to-1)
		}
	}
}
