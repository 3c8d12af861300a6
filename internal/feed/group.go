package feed

import (
	"iter"
	"math/bits"

	"github.com/afterimage/afterimage/internal/codec"
	"github.com/afterimage/afterimage/internal/wire"
)

// A group is 64 slots, as sets of bits. Most entities in view either rest or are sent in every frame, and the sets
// let a frame deal with both kinds without touching their slots.
type group struct {
	// known slots have an acknowledged sample.
	known uint64
	// cohort slots all have the acknowledged frames in Feed.cohort, and their own acked is out of date.
	cohort uint64
	// recent slots, outside the cohort, may be expected in a packet.
	recent uint64
	// care slots need a look in every frame, whether or not their entity has changed.
	care uint64
	// sent slots had a record in the last frame. Those also running took a shared one, and their own sent is out of date.
	sent, running uint64
	// acked gathers the slots of the packets of one frame, while an Ack is applied.
	acked uint64
}

func (f *Feed) groupOf(slot int) (g *group, bit uint64) { return &f.groups[slot/64], 1 << (slot % 64) }

// members yields the slots in one set of the n-th group.
func members(n int, set uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; set != 0 && yield(n*64+bits.TrailingZeros64(set)); set &= set - 1 {
		}
	}
}

func (f *Feed) isKnown(slot int) bool {
	g, bit := f.groupOf(slot)
	return g.known&bit != 0
}

// ackedOf returns the frames of a slot that the client is known to have.
func (f *Feed) ackedOf(slot int) wire.Acked {
	if g, bit := f.groupOf(slot); g.cohort&bit != 0 {
		return f.cohort
	}
	return f.slots[slot].acked
}

func (f *Feed) leaveCohort(slot int) {
	if g, bit := f.groupOf(slot); g.cohort&bit != 0 {
		g.cohort, g.recent = g.cohort&^bit, g.recent|bit
		f.slots[slot].acked = f.cohort
	}
}

// tryCohort lets a slot join if no record could tell its acknowledged frames from the cohort's.
func (f *Feed) tryCohort(slot int) {
	s := &f.slots[slot]
	if s.acked.Newest != f.cohort.Newest || uint8(s.acked.Frames) != uint8(f.cohort.Frames) || s.copy == nil {
		return
	}
	if s.flags&raised != 0 && s.acked.Newest-f.details[slot].floor >= 64 {
		s.flags &^= raised
	}
	if s.flags&raised == 0 && basisFrames(s.acked.Frames) == basisFrames(f.cohort.Frames) {
		g, bit := f.groupOf(slot)
		g.cohort, g.recent = g.cohort|bit, g.recent&^bit
	}
}

// unbroken is a full basis of consecutive frames.
const unbroken = 1<<codec.MaxBasis - 1

// basisFrames keeps the frames that a prediction looks at.
func basisFrames(frames uint64) uint64 {
	if frames&unbroken == unbroken {
		return unbroken
	}
	older := frames
	for range codec.MaxBasis {
		older &= older - 1
	}
	return frames ^ older
}

// stopRunning brings a slot's sent up to date.
func (f *Feed) stopRunning(slot int) {
	if g, bit := f.groupOf(slot); g.running&bit != 0 {
		g.running &^= bit
		f.slots[slot].sent, f.slots[slot].gap = f.lastFrame, 1
	}
}

// force makes a slot due at once, whatever has changed.
func (f *Feed) force(slot int) {
	f.stopRunning(slot)
	g, bit := f.groupOf(slot)
	g.care |= bit
	f.slots[slot].flags |= forced
}

// reviewCare lets a slot out of care once nothing about it is pending.
func (f *Feed) reviewCare(slot int) {
	g, bit := f.groupOf(slot)
	s := &f.slots[slot]
	pending := s.flags&(forced|pinned|special) != 0 || s.owed > 0 || s.waited > 0 || s.copy != nil && s.copy.Changed > s.sent
	if g.care &^= bit; pending {
		g.care |= bit
	}
}
