package snapshot

import (
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/world"
)

// When a player crosses, the last region sends its client the messages and the changes of reliable fields up to the
// handover, and the next region those from there on.

// Missed is what was sent between a player's handover and its first frame in the next region.
type Missed struct {
	Messages []MissedMessage
	// Fields have no Entity if that has gone.
	Fields []world.FieldChange
	// Had has the last tick of each region whose changes the client has had. Saw reports whether it had an entity then.
	Had map[int]uint64
	Saw func(entity uint64) bool
	// ResyncIn is the frame in which all reliable fields are sent again.
	ResyncIn int64
}

// A MissedMessage is only for a client that sees the entity IfSeen, if that is set.
type MissedMessage struct {
	*message.Outgoing
	IfSeen uint64
}

// endedFields is the state of a client whose player has gone on.
type endedFields struct {
	// left counts the world's changes, in the frame under way, that came before.
	left int
	// withheld has the later changes by slot. They are sent only if their entity leaves, and so cannot be the next region's.
	withheld map[int][]*wire.Message
	// mark follows the last segment of the earlier ones, once they have all been cut.
	mark   int64
	marked bool
}

// CatchUp comes before a Sender's first frame.
func (s *Sender) CatchUp(missed *Missed) { s.missed = missed }

// EndFields leaves further changes of reliable fields to the next region.
func (s *Sender) EndFields(w *world.World) {
	s.ended = &endedFields{left: len(w.FieldChanges), withheld: map[int][]*wire.Message{}}
}

// FieldsDelivered reports whether the client has all the changes from before EndFields. Call it only after a frame.
func (s *Sender) FieldsDelivered() bool {
	stream, e := &s.streams.Out[wire.FieldStream], s.ended
	if !e.marked {
		e.mark, e.marked = stream.End()
	}
	return e.marked && stream.AckedUpTo(e.mark)
}

// sendChange takes the i-th of the frame's changes.
func (s *Sender) sendChange(w *Worker, i, slot int) {
	switch change := &w.World.FieldChanges[i]; {
	case s.missed != nil && change.Tick != 0 && change.Tick <= s.missed.Had[change.Region]:
	case s.ended != nil && i >= s.ended.left:
		s.ended.withheld[slot] = append(s.ended.withheld[slot], s.lanesMessage(w, slot, s.audienceOf(slot), change.Lanes))
	default:
		s.sendLanes(w, slot, s.audienceOf(slot), change.Lanes)
	}
}

func (s *Sender) sendWithheld(slot int) {
	for _, m := range s.ended.withheld[slot] {
		s.sendForSlot(slot, m)
	}
	delete(s.ended.withheld, slot)
}

// sendMissed runs once the slots have followed the view.
func (s *Sender) sendMissed(w *Worker) {
	missed := s.missed
	for _, m := range missed.Messages {
		if _, seen := s.slotOf(w, m.IfSeen); seen || m.IfSeen == 0 {
			w.collected = append(w.collected, Multicast{m.Outgoing, func(uint64) bool { return true }})
		}
	}
	first, resync := s.firstFrame == w.Frame, w.Frame >= missed.ResyncIn
	for slot, visible := range s.Visible {
		e := visible.Entity
		switch {
		case !first && !resync:
			return
		case e == nil || !e.Kind.HasReliable:
		case first && missed.Saw(e.ID):
			s.hurry(w, slot) // or its changes would not be sent until it is
		case resync:
			s.sendPresentLanes(w, slot)
		}
	}
	for _, change := range missed.Fields {
		if change.Entity == nil {
			continue
		}
		if slot, seen := w.delta.SlotOf(change.Entity); seen && change.Entity.For(s.audienceOf(slot)).Audience == change.Audience {
			s.sendLanes(w, slot, s.audienceOf(slot), change.Lanes)
		}
	}
	if missed.Messages, missed.Fields = nil, nil; resync {
		s.missed = nil
	}
}
