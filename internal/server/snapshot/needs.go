package snapshot

import (
	"cmp"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// A reply is not shown before the state that it caused. It names those entities as its needs, and their records are
// hurried. What does not fit goes ahead of it in replies to no call, which a client waits for and then drops.
//
// Many needs can take a short budget longer than the next reply takes to come. So replies stay in the queue until those
// have been sent, and then go together and name each slot once. However often a client asks, it waits for two such rounds.

// needs is a worker's scratch space for one client's messages of one frame.
type needs struct {
	slots []int
	// leaving lists the slots whose departure the client has yet to acknowledge, by ID.
	leaving []int
	listed  bool
	streams []streamNeeds
}

// streamNeeds is what a stream's messages wait for so far, which holds up its later ones too.
type streamNeeds struct {
	stream     int
	named      []uint64 // a set of slots
	count      int
	touches    *message.Touches
	touchCount int
	held       bool
}

// A backlog is a stream that was given more needs in a frame than one message takes.
type backlog struct {
	stream int
	frame  int64
}

func (n *needs) reset() { n.listed, n.streams = false, n.streams[:0] }

func hasNeeds(m *message.Outgoing) bool { return len(m.Caused) > 0 || m.TouchCount > 0 }

func (s *Sender) needsOf(w *Worker, stream int) *streamNeeds {
	n := &w.needs
	i := slices.IndexFunc(n.streams, func(on streamNeeds) bool { return on.stream == stream })
	if i < 0 {
		i = len(n.streams)
		n.streams = slices.Grow(n.streams, 1)[:i+1]
		n.streams[i] = streamNeeds{stream: stream, named: append(n.streams[i].named[:0], make([]uint64, len(s.groups))...)}
	}
	return &n.streams[i]
}

// mustHold reports whether a message stays in the queue, for a backlog or behind one that does.
func (s *Sender) mustHold(w *Worker, m *message.Outgoing) bool {
	if !slices.ContainsFunc(s.backlogs, func(b backlog) bool { return b.stream == m.Stream && b.frame < w.Frame }) {
		return false
	}
	on := s.needsOf(w, m.Stream)
	on.held = on.held || hasNeeds(m)
	return on.held
}

// endBacklogs drops those whose messages and records have all been sent.
func (s *Sender) endBacklogs() {
	s.backlogs = slices.DeleteFunc(s.backlogs, func(b backlog) bool {
		for n := range s.groups {
			for slot := range members(n, s.groups[n].hurried&s.groups[n].forced) {
				if s.details[slot].hurried == b.frame && s.ackedOf(slot).Newest < b.frame {
					return false
				}
			}
		}
		return s.streams.Out[b.stream].Unsent() == 0
	})
}

// addNeeds sets the needs of a message that is about to be dispatched.
func (s *Sender) addNeeds(w *Worker, m *message.Outgoing, out *wire.Message) {
	n, on := &w.needs, s.needsOf(w, m.Stream)
	n.slots = n.slots[:0]
	s.requireIDs(w, m.Caused)
	if m.TouchCount > 0 {
		s.requireTouched(w, m, on)
	}
	slices.Sort(n.slots) // the order of IDs would tell of hidden entities
	for _, slot := range n.slots {
		named, bit := &on.named[slot/64], uint64(1)<<(slot%64)
		if *named&bit != 0 {
			continue
		}
		*named |= bit
		if on.count++; on.count == wire.MaxNeeds+1 {
			s.backlogs = append(s.backlogs, backlog{m.Stream, w.Frame})
		}
		if len(out.Needs) == wire.MaxNeeds {
			s.dispatch(m.Stream, &wire.Message{Type: m.Type, Frame: w.Frame, Failed: true, Needs: out.Needs})
			out.Needs = out.Needs[:0]
		}
		out.Needs = append(out.Needs, s.netIDOf(slot))
	}
}

func (s *Sender) requireIDs(w *Worker, ids []uint64) {
	n := &w.needs
	for _, id := range ids {
		if slot, seen := s.slotOf(w, id); seen {
			s.require(w, slot)
		} else if i, found := slices.BinarySearchFunc(s.leavingSlots(w), id, s.compareID); found {
			n.slots = append(n.slots, n.leaving[i])
		}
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

// requireTouched goes through the touches that the stream does not wait for yet, or through the slots if those are fewer.
func (s *Sender) requireTouched(w *Worker, m *message.Outgoing, on *streamNeeds) {
	if on.touches != m.Touches {
		on.touches, on.touchCount = m.Touches, 0
	}
	fresh := m.Touches.IDs[min(on.touchCount, m.TouchCount):m.TouchCount]
	on.touchCount = m.TouchCount
	if len(fresh) <= len(s.details) {
		s.requireIDs(w, fresh)
		return
	}
	places := m.Touches.Places()
	for slot := range s.details {
		switch place, touched := places[s.details[slot].id]; {
		case !touched || place >= m.TouchCount:
		case s.subjects[slot] != 0:
			s.require(w, slot)
		default: // it is leaving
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
