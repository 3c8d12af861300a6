package forward

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/server"
)

// A Sequencer keeps in order the messages that follow a subject, which is an entity or a player. When that crosses, a
// message that has missed it takes longer than the next. So each names those before it, and waits for them.
type Sequencer struct {
	// patience is how many ticks a message waits for an earlier one, which only a failure can have lost.
	patience int64
	sent     map[uint64]*sent
	inboxes  map[uint64]*Inbox
	blocked  map[uint64]bool // the subjects whose Inbox has messages
	// shared has the tick of the last handover to each region.
	shared map[int]int64
}

// sent holds the stamps of the messages that the next to a subject must follow.
type sent struct {
	last []server.Stamp
	tick int64
}

// An Inbox is the part of a Sequencer that goes with one subject. It is stored by its fields' names.
type Inbox struct {
	// Taken has the first Stamp of each region's last message.
	Taken   []server.Stamp
	Waiting []Message

	usedIn, blockedIn int64 // ticks
}

// NewSequencer takes a patience in ticks.
func NewSequencer(patience int64) *Sequencer {
	return &Sequencer{
		patience: patience, sent: map[uint64]*sent{}, inboxes: map[uint64]*Inbox{}, blocked: map[uint64]bool{},
		shared: map[int]int64{},
	}
}

func includes(stamps []server.Stamp, s server.Stamp) bool {
	return slices.ContainsFunc(stamps, func(other server.Stamp) bool { return other.Region == s.Region && other.Number >= s.Number })
}

// including returns stamps with one added, and leaves the slice as it was.
func including(stamps []server.Stamp, s server.Stamp) []server.Stamp {
	if includes(stamps, s) {
		return stamps
	}
	return append(slices.DeleteFunc(slices.Clone(stamps), func(other server.Stamp) bool { return other.Region == s.Region }), s)
}

// Begin notes a message that the game has just sent.
func (s *Sequencer) Begin(m *Message, tick int64) {
	if m.Sent = m.Stamp; m.Unreliable {
		return
	}
	if before := s.sent[m.Subject]; before != nil {
		m.After = before.last
	}
	s.sent[m.Subject] = &sent{[]server.Stamp{m.Sent}, tick}
}

func (s *Sequencer) inbox(subject uint64, tick int64) *Inbox {
	in := s.inboxes[subject]
	if in == nil {
		in = new(Inbox)
		s.inboxes[subject] = in
	}
	in.usedIn = tick
	return in
}

// Arrive takes a message whose subject is here, and delivers all that are now due.
func (s *Sequencer) Arrive(m *Message, tick int64, deliver func(*Message)) {
	if m.Unreliable {
		deliver(m)
		return
	}
	in := s.inbox(m.Subject, tick)
	if len(in.Waiting) == 0 {
		in.blockedIn = tick
	}
	// In order of sending, so that only the first of each region can be due.
	i := len(in.Waiting)
	for i > 0 && in.Waiting[i-1].Sent.Number > m.Sent.Number {
		i--
	}
	in.Waiting = slices.Insert(in.Waiting, i, *m)
	if s.blocked[m.Subject] = true; in.isDue(m) {
		s.release(m.Subject, tick, deliver)
	}
}

func (in *Inbox) isDue(m *Message) bool {
	return !slices.ContainsFunc(m.After, func(before server.Stamp) bool { return !includes(in.Taken, before) })
}

func (s *Sequencer) release(subject uint64, tick int64, deliver func(*Message)) {
	in := s.inboxes[subject]
	for before := 0; len(in.Waiting) != before; {
		before = len(in.Waiting)
		in.Waiting = slices.DeleteFunc(in.Waiting, func(m Message) bool {
			if !in.isDue(&m) {
				return false
			}
			if !includes(in.Taken, m.Sent) {
				in.Taken, in.blockedIn = including(in.Taken, m.Sent), tick
				deliver(&m)
			}
			if last := s.sent[subject]; last != nil && slices.Equal(last.last, []server.Stamp{m.Sent}) {
				delete(s.sent, subject) // the next cannot overtake it
			}
			return true
		})
	}
	if len(in.Waiting) == 0 {
		delete(s.blocked, subject)
	}
}

// Tick delivers what has waited too long or, if all that it waits for may be lost, at all. It forgets what is old.
func (s *Sequencer) Tick(tick int64, afterFailure bool, deliver func(*Message)) {
	for _, subject := range slices.Sorted(maps.Keys(s.blocked)) {
		in := s.inbox(subject, tick)
		s.release(subject, tick, deliver)
		if len(in.Waiting) > 0 && (afterFailure || tick-in.blockedIn > s.patience) {
			in.Waiting[0].After = nil
			s.release(subject, tick, deliver)
		}
	}
	if tick%16 == 0 {
		// An Inbox must outlast every message that can name one of its own.
		maps.DeleteFunc(s.sent, func(_ uint64, e *sent) bool { return tick-e.tick > s.patience })
		maps.DeleteFunc(s.inboxes, func(_ uint64, in *Inbox) bool { return tick-in.usedIn > 8*s.patience })
	}
}

// An Order is a part of a Sequencer, for a handover or a checkpoint. It is stored by its fields' names.
type Order struct {
	Sent    map[uint64][]server.Stamp
	Inboxes map[uint64]Inbox
}

// HandOver removes the part that goes with some subjects, and adds what has been sent since the last handover to
// their region, since the game's next message may be sent from there.
func (s *Sequencer) HandOver(to int, subjects []uint64, tick int64) Order {
	order := s.sentSince(s.shared[to])
	s.shared[to] = tick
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
	order := s.sentSince(math.MinInt64)
	for subject, in := range s.inboxes {
		order.Inboxes[subject] = *in
	}
	return order
}

func (s *Sequencer) sentSince(tick int64) Order {
	order := Order{map[uint64][]server.Stamp{}, map[uint64]Inbox{}}
	for subject, e := range s.sent {
		if e.tick >= tick {
			order.Sent[subject] = e.last
		}
	}
	return order
}

// TakeOver adds what HandOver or All has returned. What is not new to it keeps its age, or two regions that exchange
// entities would keep each other's for ever.
func (s *Sequencer) TakeOver(order Order, tick int64) {
	for subject, stamps := range order.Sent {
		e := cmp.Or(s.sent[subject], new(sent))
		for _, stamp := range stamps {
			if !includes(e.last, stamp) {
				s.sent[subject], e.last, e.tick = e, including(e.last, stamp), tick
			}
		}
	}
	for subject, in := range order.Inboxes {
		in.usedIn, in.blockedIn = tick, tick
		if s.inboxes[subject] = &in; len(in.Waiting) > 0 {
			s.blocked[subject] = true
		}
	}
}
