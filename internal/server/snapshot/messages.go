package snapshot

import (
	"cmp"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// A topic is what NewestOnly messages have in common if one replaces the other.
type topic struct {
	kind    int
	subject uint64
}

func topicOf(m *message.Outgoing) topic {
	if len(m.RefIDs) == 0 {
		return topic{m.Type, 0}
	}
	return topic{m.Type, m.RefIDs[0]}
}

// A queueEntry keeps its order when its message is replaced.
type queueEntry struct {
	*message.Outgoing
	order uint64
}

// Enqueue queues a message.
func (s *Sender) Enqueue(m *message.Outgoing) {
	if m.NewestOnly {
		if i, found := s.newest[topicOf(m)]; found {
			if old := s.queue[i].Outgoing; old.Order < m.Order {
				s.queue[i].Outgoing, s.queueBytes = m, s.queueBytes+m.Size()-old.Size()
			}
			return
		}
		if s.newest == nil {
			s.newest = map[topic]int{}
		}
		s.newest[topicOf(m)] = len(s.queue)
	}
	s.queue, s.queueBytes = append(s.queue, queueEntry{m, m.Order}), s.queueBytes+m.Size()
}

// Queued returns the bytes of messages that the client is not known to have.
func (s *Sender) Queued() int { return s.queueBytes + s.streams.Held(wire.FieldStream) }

// QueuedFields returns the part of Queued that is changes of reliable fields.
func (s *Sender) QueuedFields() int { return s.streams.Out[wire.FieldStream].Held() }

// AckMessages has the next packet carry an Ack of the client's own messages.
func (s *Sender) AckMessages(ack *link.Ack) { s.messageAck = ack.Append(s.messageAck[:0]) }

// flushMessages gives the queued messages this client's NetIDs, and moves them to their streams.
func (s *Sender) flushMessages(w *Worker) {
	if s.lastFrame == s.seenFrame { // what found no room in the first packets after it is stale
		s.MessagesDropped += int64(len(s.unreliable))
		clear(s.unreliable)
		s.unreliable = s.unreliable[:0]
	}
	if s.missed != nil {
		s.sendMissed(w)
	}
	s.collectMulticasts(w)
	w.needs.reset()
	s.endBacklogs()
	held, heldBytes := s.queue[:0], 0
	for _, m := range s.queue {
		if s.mustHold(w, m.Outgoing) {
			held, heldBytes = append(held, m), heldBytes+m.Size()
			continue
		}
		out := m.Message
		out.Frame = w.Frame
		for _, id := range m.RefIDs {
			out.Refs = append(out.Refs, s.referTo(w, id))
		}
		if hasNeeds(m.Outgoing) {
			s.addNeeds(w, m.Outgoing, &out)
		}
		s.dispatch(m.Stream, &out)
	}
	clear(s.queue[len(held):])
	clear(s.newest)
	s.queue, s.queueBytes = held, heldBytes
}

func (s *Sender) dispatch(stream int, m *wire.Message) {
	if head := m.AppendHead(nil); stream == wire.Unreliable {
		s.unreliable = append(s.unreliable, append(head, m.Body...))
	} else {
		s.streams.Out[stream].PushParts(head, m.Body)
	}
}

func (s *Sender) slotOf(w *Worker, id uint64) (int, bool) {
	if e := w.World.Find(id); e != nil {
		return w.delta.SlotOf(e)
	}
	return 0, false
}

// referTo names an entity that the client will wait for. Its spawn is hurried, and if it leaves first, that is said.
func (s *Sender) referTo(w *Worker, id uint64) wire.NetID {
	slot, seen := s.slotOf(w, id)
	if !seen {
		return wire.NetID{}
	}
	if !s.Delivered(slot) {
		s.hurry(w, slot)
	}
	return s.netIDOf(slot)
}

func (s *Sender) hurry(w *Worker, slot int) {
	g, bit := s.groupOf(slot)
	g.announced, g.hurried, s.details[slot].hurried = g.announced|bit, g.hurried|bit, w.Frame
}

func (s *Sender) netIDOf(slot int) wire.NetID {
	return wire.NetID{Slot: slot, Born: s.details[slot].born}
}

// EntityOf returns the ID of the entity that a client names, or 0 if it is not in view.
func (s *Sender) EntityOf(netID wire.NetID) uint64 {
	if netID.Slot < len(s.slots) && s.subjects[netID.Slot] != 0 && s.details[netID.Slot].born == netID.Born {
		return s.details[netID.Slot].id
	}
	return 0
}

// A Multicast is a message for the clients that see an entity in the next frame. It is queued once, and they collect it.
type Multicast struct {
	*message.Outgoing
	// Admits says whether it is meant for an observer. Workers call it at the same time.
	Admits func(observer uint64) bool
}

func (s *Sender) collectMulticasts(w *Worker) {
	if len(w.Multicasts) <= s.inView {
		for id, multicasts := range w.Multicasts {
			if _, seen := s.slotOf(w, id); seen {
				w.collected = append(w.collected, multicasts...)
			}
		}
	} else {
		for slot := range s.details {
			if s.subjects[slot] != 0 {
				w.collected = append(w.collected, w.Multicasts[s.details[slot].id]...)
			}
		}
	}
	s.enqueueCollected(w)
}

func (s *Sender) enqueueCollected(w *Worker) {
	own := len(s.queue)
	slices.SortFunc(w.collected, func(a, b Multicast) int { return cmp.Compare(a.Order, b.Order) })
	for _, m := range w.collected {
		switch fits := s.Queued()+m.Size() <= w.MaxQueuedBytes; {
		case !m.Admits(s.ID):
		case fits || m.Stream != wire.Unreliable:
			s.Enqueue(m.Outgoing) // even if it does not fit, since later ones must not overtake it
			s.Overflowed = s.Overflowed || !fits
		default:
			s.MessagesDropped++
		}
	}
	clear(w.collected)
	w.collected = w.collected[:0]
	if len(s.queue) > own {
		slices.SortFunc(s.queue, func(a, b queueEntry) int { return cmp.Compare(a.order, b.order) })
	}
}

// SendRegionStatus queues a region status.
func (s *Sender) SendRegionStatus(status *wire.RegionStatus) {
	s.streams.Out[len(s.streams.Out)-1].Push(0, status.Marshal())
}

// RegionStatusPending reports whether the client has yet to acknowledge more than a few.
func (s *Sender) RegionStatusPending() bool {
	return s.streams.Held(len(s.streams.Out)-1) > wire.MaxRegionStatusBytes
}

// MessagesDelivered reports whether the client has every reliable message and region status.
func (s *Sender) MessagesDelivered() bool {
	return s.queueBytes == 0 && s.streams.Held(wire.FirstChannel) == 0
}
