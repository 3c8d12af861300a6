package link

import (
	"slices"
)

const (
	// SegmentBytes is small, so that segments fit around other data and a slim budget can afford one.
	SegmentBytes = 255
	// MessageOverhead is the memory that a waiting message takes beyond its bytes.
	MessageOverhead = 64
	// streamWindow is how many segments a stream may run ahead of its oldest unacknowledged one.
	streamWindow = 1024
	// SegmentSeqBits are enough for a sequence number on the wire, even in a packet that comes very late.
	SegmentSeqBits = 20
)

// Ending says how a segment relates to its message.
type Ending uint8

// The endings.
const (
	More      Ending = iota
	Last             // the message is complete
	Withdrawn        // the message is to be forgotten
)

// A Segment is a piece of a message. Each is resent until it is acknowledged.
type Segment struct {
	Seq    int64
	Ending Ending
	Data   []byte
}

type outSegment struct {
	Segment
	tag   uint64
	acked bool
}

type queuedMessage struct {
	tag        uint64
	rest, then []byte
	started    bool
}

// An OutStream sends messages of any size, once and in order.
type OutStream struct {
	queue   []queuedMessage
	open    []outSegment // cut and not yet acknowledged in order
	first   int64        // the sequence number of open[0]
	resend  []int64
	unsent  int
	unacked int
}

// Push queues a message, which must not change afterwards. The tag is the caller's name for it, or 0.
func (s *OutStream) Push(tag uint64, data []byte) { s.push(queuedMessage{tag: tag, rest: data}) }

// PushParts queues an untagged message in two parts. A large body is not copied, so many streams can share it.
func (s *OutStream) PushParts(head, body []byte) {
	if len(body) <= 4*SegmentBytes {
		head, body = append(head, body...), nil
	}
	s.push(queuedMessage{rest: head, then: body})
}

func (s *OutStream) push(m queuedMessage) {
	s.queue = append(s.queue, m)
	s.unsent += len(m.rest) + len(m.then)
	s.unacked += len(m.rest) + len(m.then)
}

// Withdraw stops a message, unless its last segment has already left.
func (s *OutStream) Withdraw(tag uint64) {
	i := slices.IndexFunc(s.queue, func(m queuedMessage) bool { return m.tag == tag })
	if i < 0 {
		return
	}
	s.unsent -= len(s.queue[i].rest)
	s.unacked -= len(s.queue[i].rest)
	if s.queue[i].started {
		s.queue[i].rest = nil
	} else {
		s.queue = slices.Delete(s.queue, i, i+1)
	}
}

// Unsent returns the bytes that have never been sent.
func (s *OutStream) Unsent() int { return s.unsent }

// Unacked returns the bytes that the stream still holds.
func (s *OutStream) Unacked() int { return s.unacked }

// Held returns Unacked, and what it costs to keep the messages that have not begun.
func (s *OutStream) Held() int { return s.unacked + MessageOverhead*len(s.queue) }

// End returns the number of the next segment, if every message has been cut into segments.
func (s *OutStream) End() (seq int64, ok bool) {
	return s.first + int64(len(s.open)), len(s.queue) == 0
}

// AckedUpTo reports whether all the segments before one have been acknowledged.
func (s *OutStream) AckedUpTo(seq int64) bool { return s.first >= seq }

func (s *OutStream) ready() bool {
	for len(s.resend) > 0 && s.pending(s.resend[0]) == nil {
		s.resend = s.resend[1:]
	}
	return len(s.resend) > 0 || len(s.queue) > 0 && len(s.open) < streamWindow
}

// next returns a segment to send, lost ones first. The stream must be ready.
func (s *OutStream) next() Segment {
	if len(s.resend) > 0 {
		seq := s.resend[0]
		s.resend = s.resend[1:]
		return s.pending(seq).Segment
	}
	m := &s.queue[0]
	n := min(len(m.rest), SegmentBytes)
	next := outSegment{Segment{s.first + int64(len(s.open)), More, m.rest[:n]}, m.tag, false}
	if n == 0 && m.started {
		next.Ending = Withdrawn
	} else if n == len(m.rest) && m.then == nil {
		next.Ending = Last
	}
	m.rest, m.started = m.rest[n:], true
	if len(m.rest) == 0 {
		m.rest, m.then = m.then, nil
	}
	if next.Ending != More {
		*m, s.queue = queuedMessage{}, s.queue[1:]
	}
	s.unsent -= n
	s.open = append(s.open, next)
	return next.Segment
}

func (s *OutStream) pending(seq int64) *outSegment {
	if seq < s.first || s.open[seq-s.first].acked {
		return nil
	}
	return &s.open[seq-s.first]
}

// Streams is a set of reliable streams that share one link, and take turns on it so that none holds up another.
type Streams struct {
	Out  []OutStream
	turn int
}

// NewStreams returns the sending end of some streams, whose segments are numbered from first.
func NewStreams(count int, first int64) Streams {
	return Streams{Out: slices.Repeat([]OutStream{{first: first}}, count)}
}

// A SegmentID is what a packet's meta keeps of a segment.
type SegmentID struct {
	Stream int
	Seq    int64
}

// Ready reports whether Next has a segment.
func (s *Streams) Ready() bool {
	for range s.Out {
		if s.turn >= len(s.Out) {
			s.turn = 0
		}
		if s.Out[s.turn].ready() {
			return true
		}
		s.turn++
	}
	return false
}

// Next returns a segment of the stream whose turn it is. It must follow a Ready that returned true.
func (s *Streams) Next() (SegmentID, Segment) {
	stream := s.turn
	s.turn++
	segment := s.Out[stream].next()
	return SegmentID{stream, segment.Seq}, segment
}

// Lost has segments sent again.
func (s *Streams) Lost(ids []SegmentID) {
	for _, id := range ids {
		if out := &s.Out[id.Stream]; out.pending(id.Seq) != nil {
			out.resend = append(out.resend, id.Seq)
		}
	}
}

// Acked notes that segments have arrived, and calls delivered, if set, for each tagged message that the peer now holds.
func (s *Streams) Acked(ids []SegmentID, delivered func(tag uint64)) {
	for _, id := range ids {
		out := &s.Out[id.Stream]
		if segment := out.pending(id.Seq); segment != nil {
			segment.acked = true
		}
		for len(out.open) > 0 && out.open[0].acked {
			done := out.open[0]
			out.open[0], out.open, out.first = outSegment{}, out.open[1:], out.first+1
			out.unacked -= len(done.Data)
			if done.Ending == Last && done.tag != 0 && delivered != nil {
				delivered(done.tag)
			}
		}
	}
}

// Held returns the memory that all streams from the given one on still hold.
func (s *Streams) Held(from int) (bytes int) {
	for i := from; i < len(s.Out); i++ {
		bytes += s.Out[i].Held()
	}
	return bytes
}
