package feed

import (
	"iter"
	"math/bits"

	"github.com/afterimage/afterimage/internal/codec"
)

// A group is 64 slots, as sets of bits. Most entities in view either rest or are sent in every frame, and the sets
// let a frame deal with both kinds without touching their slots.
type group struct {
	// known slots have an acknowledged sample.
	known uint64
	// cohort slots are in step with their entity's history, and their own acked is out of date. See cohort.
	cohort uint64
	// recent slots, outside the cohort, may be expected in a packet.
	recent uint64
	// care slots need a look in every frame, whether or not their entity has changed.
	care uint64
	// running slots took a shared record for their entity's latest news, and their own sent is out of date.
	running uint64
	// acked slots had a record in the cohort's frame, and ackedBefore slots in the frame before it.
	acked, ackedBefore uint64
	// strayed slots have lately been out of step in what was sent: in this round trip, and in the one before.
	strayed [2]uint64
}

func (f *Feed) groupOf(slot int) (g *group, bit uint64) { return &f.groups[slot/64], 1 << (slot % 64) }

// members yields the slots in one set of the n-th group.
func members(n int, set uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for set != 0 && yield(n*64+bits.TrailingZeros64(set)&63) {
			set &= set - 1
		}
	}
}

func (f *Feed) isKnown(slot int) bool {
	g, bit := f.groupOf(slot)
	return g.known&bit != 0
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
		s := &f.slots[slot]
		newest, _ := s.copy.Pushes(f.lastFrame, 1)
		s.sent, _ = s.copy.Pushes(newest-1, 1)
		s.setSent(newest)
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
	pending := s.flags&(forced|pinned|special) != 0 || s.owed > 0 || s.waited > 0 ||
		s.copy != nil && s.copy.Changed > s.sent
	if g.care &^= bit; pending {
		g.care |= bit
	}
}
