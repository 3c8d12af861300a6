package snapshot

import (
	"cmp"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// A reply is not shown before the state that it caused. It names those entities as its needs, and their records are
// hurried. What does not fit goes ahead of it in replies to no call, which a client waits for and then drops.

// needs is a worker's scratch space for one client's messages of one frame.
type needs struct {
	slots []int
	// leaving lists the slots whose departure the client has yet to acknowledge, by ID.
	leaving []int
	listed  bool
	// covered are the streams that already wait for all that was touched, which holds up their later messages too.
	covered []int
}

func (n *needs) reset() { n.listed, n.covered = false, n.covered[:0] }

// addNeeds sets the needs of a message that is about to be dispatched.
func (s *Sender) addNeeds(w *Worker, m *message.Outgoing, out *wire.Message) {
	n := &w.needs
	n.slots = n.slots[:0]
	for _, id := range m.Caused {
		if slot, seen := s.slotOf(w, id); seen {
			s.require(w, slot)
		} else if i, found := slices.BinarySearchFunc(s.leavingSlots(w), id, s.compareID); found {
			n.slots = append(n.slots, n.leaving[i])
		}
	}
	if m.CausedSince != 0 && !slices.Contains(n.covered, m.Stream) {
		n.covered = append(n.covered, m.Stream)
		s.requireTouched(w, m.CausedSince)
	}
	slices.Sort(n.slots) // the order of IDs would tell of hidden entities
	for _, slot := range slices.Compact(n.slots) {
		if len(out.Needs) == wire.MaxNeeds {
			s.dispatch(m.Stream, &wire.Message{Type: m.Type, Frame: w.Frame, Failed: true, Needs: out.Needs})
			out.Needs = out.Needs[:0]
		}
		out.Needs = append(out.Needs, s.netIDOf(slot))
	}
}

// require has a slot sent whatever its interval or the tolerance, unless the client is known to have its last change.
func (s *Sender) require(w *Worker, slot int) {
	if !s.Delivered(slot) || s.ackedOf(slot).Newest < s.lastChange(slot) {
		s.force(slot)
		s.hurry(w, slot)
		w.needs.slots = append(w.needs.slots, slot)
	}
}

// requireTouched goes through the view, which is as a rule far smaller than all that a tick touches.
func (s *Sender) requireTouched(w *Worker, since int64) {
	now := w.Cadence.Tick(w.Frame)
	for slot, visible := range s.Visible {
		if visible.Entity != nil && visible.Entity.TouchedIn(since, now) {
			s.require(w, slot)
		}
	}
	for _, slot := range s.leavingSlots(w) {
		if s.details[slot].awaited-int32(w.Cadence.Frame(since-1)) > 0 {
			w.needs.slots = append(w.needs.slots, slot)
		}
	}
}

func (s *Sender) leavingSlots(w *Worker) []int {
	n := &w.needs
	if !n.listed {
		n.leaving, n.listed = n.leaving[:0], true
		for i := range s.groups {
			n.leaving = slices.AppendSeq(n.leaving, members(i, s.groups[i].leaving))
		}
		slices.SortFunc(n.leaving, func(a, b int) int { return s.compareID(a, s.details[b].id) })
	}
	return n.leaving
}

func (s *Sender) compareID(slot int, id uint64) int { return cmp.Compare(s.details[slot].id, id) }
