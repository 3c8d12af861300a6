package snapshot

import (
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// A topic is what NewestOnly letters have in common if one replaces the other.
type topic struct {
	kind    int
	subject uint64
}

func topicOf(l *message.Outgoing) topic {
	if len(l.RefIDs) == 0 {
		return topic{l.Type, 0}
	}
	return topic{l.Type, l.RefIDs[0]}
}

// A posting is a place in the queue. It keeps its order when its letter is replaced.
type posting struct {
	*message.Outgoing
	order uint64
}

// Enqueue queues a letter.
func (s *Sender) Enqueue(l *message.Outgoing) {
	if l.NewestOnly {
		if i, found := s.newest[topicOf(l)]; found {
			if old := s.posted[i].Outgoing; old.Order < l.Order {
				s.posted[i].Outgoing, s.postedBytes = l, s.postedBytes+l.Size()-old.Size()
			}
			return
		}
		if s.newest == nil {
			s.newest = map[topic]int{}
		}
		s.newest[topicOf(l)] = len(s.posted)
	}
	s.posted, s.postedBytes = append(s.posted, posting{l, l.Order}), s.postedBytes+l.Size()
}

// Queued returns the bytes of mail that the client is not known to have.
func (s *Sender) Queued() int { return s.postedBytes + s.streams.Held(wire.FieldStream) }

// QueuedFields returns the part of Queued that is changes of reliable fields.
func (s *Sender) QueuedFields() int { return s.streams.Out[wire.FieldStream].Held() }

// AckMessages has the next packet carry an Ack of the client's own mail.
func (s *Sender) AckMessages(ack *link.Ack) { s.mailAck = ack.Append(s.mailAck[:0]) }

// address turns the posted letters into this client's terms.
func (s *Sender) address(w *Worker) {
	clear(s.loose)
	s.loose = s.loose[:0] // what found no room in its own frame is stale
	s.collectMulticasts(w)
	for _, l := range s.posted {
		letter := l.Message
		letter.Frame = w.Frame
		for _, id := range l.RefIDs {
			letter.Refs = append(letter.Refs, s.mention(w, id))
		}
		for _, id := range l.Caused {
			if len(letter.Needs) == wire.MaxNeeds {
				break
			}
			if name := s.need(w, id); name.Born != 0 {
				letter.Needs = append(letter.Needs, name)
			}
		}
		s.dispatch(l.Stream, &letter)
	}
	clear(s.posted)
	clear(s.newest)
	s.posted, s.postedBytes = s.posted[:0], 0
}

func (s *Sender) dispatch(stream int, l *wire.Message) {
	if head := l.AppendHead(nil); stream == wire.Unreliable {
		s.loose = append(s.loose, append(head, l.Body...))
	} else {
		s.streams.Out[stream].PushParts(head, l.Body)
	}
}

func (s *Sender) slotOf(w *Worker, id uint64) (int, bool) {
	if e := w.World.Find(id); e != nil {
		return w.glance.SlotOf(e)
	}
	return 0, false
}

// mention names an entity that the client will wait for. Its spawn is hurried, and if it leaves first, that is said.
func (s *Sender) mention(w *Worker, id uint64) wire.NetID {
	slot, seen := s.slotOf(w, id)
	if !seen {
		return wire.NetID{}
	}
	if !s.isKnown(slot) {
		s.hurry(w, slot)
	}
	return s.nameOf(slot)
}

// need names an entity that has news in this frame, which is then sent whatever its interval or the tolerance.
func (s *Sender) need(w *Worker, id uint64) wire.NetID {
	slot, seen := s.slotOf(w, id)
	if seen && (s.lastNews(slot) == w.Frame || !s.isKnown(slot)) {
		s.force(slot)
		s.hurry(w, slot)
		return s.nameOf(slot)
	}
	if slot, left := s.slotLeftBy(w, id); left {
		return s.nameOf(slot)
	}
	return wire.NetID{}
}

func (s *Sender) hurry(w *Worker, slot int) {
	g, bit := s.groupOf(slot)
	g.announced, g.hurried, s.details[slot].hurried = g.announced|bit, g.hurried|bit, w.Frame
}

func (s *Sender) nameOf(slot int) wire.NetID {
	return wire.NetID{Slot: slot, Born: s.details[slot].born}
}

// EntityOf returns the ID of the entity that a client names, or 0 if it is not in view.
func (s *Sender) EntityOf(name wire.NetID) uint64 {
	if name.Slot < len(s.slots) && s.subjects[name.Slot] != 0 && s.details[name.Slot].born == name.Born {
		return s.details[name.Slot].id
	}
	return 0
}
