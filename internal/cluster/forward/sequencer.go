package forward

import (
	"cmp"
	"maps"
	"slices"

	"github.com/afterimage/afterimage/internal/server"
)

// A Sequencer keeps in order the messages that follow a subject, which is an entity or a player. When that crosses, a
// message that has missed it takes longer than the next. So each names those before it, and waits for them.
type Sequencer struct {
	// horizon is the last tick whose messages may never come.
	horizon int64
	// sent has, by subject, the stamps of the messages that the next must follow.
	sent    map[uint64]sent
	inboxes map[uint64]*Inbox
	blocked map[uint64]bool // the subjects whose Inbox has messages
	// changes counts those of sent, and shared has that count at the last handover to each region.
	changes uint64
	shared  map[int]uint64
}

type sent struct {
	last   []server.Stamp
	change uint64
}

// An Inbox is the part of a Sequencer that goes with one subject. It is stored by its fields' names.
type Inbox struct {
	// Taken has the first Stamp of each region's last message.
	Taken   []server.Stamp
	Waiting []Message
}

// NewSequencer returns an empty one.
func NewSequencer() *Sequencer {
	return &Sequencer{sent: map[uint64]sent{}, inboxes: map[uint64]*Inbox{}, blocked: map[uint64]bool{}, shared: map[int]uint64{}}
}

func includes(stamps []server.Stamp, s server.Stamp) bool {
	return slices.ContainsFunc(stamps, func(other server.Stamp) bool { return other.Region == s.Region && other.Number >= s.Number })
}

// including returns stamps with a newer one, and leaves the slice as it was.
func including(stamps []server.Stamp, s server.Stamp) []server.Stamp {
	return append(slices.DeleteFunc(slices.Clone(stamps), func(other server.Stamp) bool { return other.Region == s.Region }), s)
}

func (s *Sequencer) setSent(subject uint64, last []server.Stamp) {
	s.changes++
	s.sent[subject] = sent{last, s.changes}
}

// Begin notes a message that the game has just sent.
func (s *Sequencer) Begin(m *Message) {
	if m.Sent = m.Stamp; !m.Unreliable {
		m.After = s.sent[m.Subject].last
		s.setSent(m.Subject, []server.Stamp{m.Sent})
	}
}

// Arrive takes a message whose subject is here, and delivers all that are now due.
func (s *Sequencer) Arrive(m *Message, deliver func(*Message)) {
	if m.Unreliable {
		deliver(m)
		return
	}
	in := cmp.Or(s.inboxes[m.Subject], new(Inbox))
	// In order of sending, so that one pass releases a region's run.
	i := len(in.Waiting)
	for i > 0 && in.Waiting[i-1].Sent.Tick > m.Sent.Tick {
		i--
	}
	in.Waiting, s.inboxes[m.Subject] = slices.Insert(in.Waiting, i, *m), in
	if s.blocked[m.Subject] = true; s.isDue(in, m) {
		s.release(m.Subject, deliver)
	}
}

// Awaits reports whether the next message to a subject that is here would have to wait for an earlier one.
func (s *Sequencer) Awaits(subject uint64) bool {
	last := s.sent[subject].last
	return len(last) > 0 && !s.isDue(cmp.Or(s.inboxes[subject], new(Inbox)), &Message{After: last})
}

func (s *Sequencer) isDue(in *Inbox, m *Message) bool {
	return !slices.ContainsFunc(m.After, func(before server.Stamp) bool { return before.Tick > s.horizon && !includes(in.Taken, before) })
}

func (s *Sequencer) release(subject uint64, deliver func(*Message)) {
	in := s.inboxes[subject]
	for before := 0; len(in.Waiting) != before; {
		before = len(in.Waiting)
		waiting := in.Waiting[:0]
		for _, m := range in.Waiting {
			if !s.isDue(in, &m) {
				waiting = append(waiting, m)
			} else if !includes(in.Taken, m.Sent) {
				in.Taken = including(in.Taken, m.Sent)
				deliver(&m)
			}
		}
		clear(in.Waiting[len(waiting):])
		in.Waiting = waiting
	}
	if len(in.Waiting) == 0 {
		delete(s.blocked, subject)
	}
	if last := s.sent[subject].last; !slices.ContainsFunc(last, func(sent server.Stamp) bool { return !includes(in.Taken, sent) }) {
		delete(s.sent, subject) // the next cannot overtake them
	}
}

// GiveUp has no message wait for one that was sent up to a tick, and delivers what is then due. Call it in every tick.
func (s *Sequencer) GiveUp(upTo int64, deliver func(*Message)) {
	const sweepTicks = 64
	sweep := upTo/sweepTicks > s.horizon/sweepTicks
	s.horizon = max(s.horizon, upTo)
	for _, subject := range slices.Sorted(maps.Keys(s.blocked)) {
		s.release(subject, deliver)
	}
	if sweep {
		counts := func(stamp server.Stamp) bool { return stamp.Tick > s.horizon-sweepTicks } // clocks differ a little
		maps.DeleteFunc(s.sent, func(_ uint64, e sent) bool { return !slices.ContainsFunc(e.last, counts) })
		maps.DeleteFunc(s.inboxes, func(subject uint64, in *Inbox) bool {
			return !s.blocked[subject] && !slices.ContainsFunc(in.Taken, counts)
		})
	}
}

// An Order is a part of a Sequencer, for a handover or a checkpoint. It is stored by its fields' names.
type Order struct {
	Sent    map[uint64][]server.Stamp
	Inboxes map[uint64]Inbox
}

// HandOver removes the part that goes with some subjects, and adds what has been sent since the last handover to
// their region, since the game's next message may be sent from there.
func (s *Sequencer) HandOver(to int, subjects []uint64) Order {
	order := s.sentSince(s.shared[to])
	s.shared[to] = s.changes
	for _, subject := range subjects {
		if in := s.inboxes[subject]; in != nil {
			order.Inboxes[subject] = *in
			s.Forget(subject)
		}
	}
	return order
}

// Forget is for a subject that has left.
func (s *Sequencer) Forget(subject uint64) {
	delete(s.inboxes, subject)
	delete(s.blocked, subject)
}

// All returns the whole Sequencer, and shares memory with it.
func (s *Sequencer) All() Order {
	order := s.sentSince(0)
	for subject, in := range s.inboxes {
		order.Inboxes[subject] = *in
	}
	return order
}

func (s *Sequencer) sentSince(change uint64) Order {
	order := Order{map[uint64][]server.Stamp{}, map[uint64]Inbox{}}
	for subject, e := range s.sent {
		if e.change > change {
			order.Sent[subject] = e.last
		}
	}
	return order
}

// TakeOver adds what HandOver or All has returned.
func (s *Sequencer) TakeOver(order Order) {
	for subject, stamps := range order.Sent {
		for _, stamp := range stamps {
			if last := s.sent[subject].last; stamp.Tick > s.horizon && !includes(last, stamp) {
				s.setSent(subject, including(last, stamp))
			}
		}
	}
	for subject, in := range order.Inboxes {
		if s.inboxes[subject] = &in; len(in.Waiting) > 0 {
			s.blocked[subject] = true
		}
	}
}
