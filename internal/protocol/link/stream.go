package link

import (
	"errors"
	"fmt"
	"slices"
)

const (
	// SegmentBytes is small, so that segments fit around other data and a slim budget can afford one.
	SegmentBytes = 255
	// MessageOverhead is the memory that a waiting parcel takes beyond its bytes.
	MessageOverhead = 64
	// streamWindow is how many segments a stream may run ahead of its oldest unacknowledged one.
	streamWindow = 1024
	// SegmentSeqBits are enough for a sequence number on the wire, even in a packet that comes very late.
	SegmentSeqBits = 20
)

// Ending says how a segment relates to its parcel.
type Ending uint8

// The endings.
const (
	More      Ending = iota
	Last             // the parcel is complete
	Withdrawn        // the parcel is to be forgotten
)

// A Segment is a piece of a parcel. Each is resent until it is acknowledged.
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

type parcel struct {
	tag        uint64
	rest, then []byte
	started    bool
}

// An OutStream sends parcels of any size, once and in order.
type OutStream struct {
	queue   []parcel
	open    []outSegment // cut and not yet acknowledged in order
	first   int64        // the sequence number of open[0]
	resend  []int64
	unsent  int
	unacked int
}

// Push queues a parcel, which must not change afterwards. The tag is the caller's name for it, or 0.
func (s *OutStream) Push(tag uint64, data []byte) {
	s.queue = append(s.queue, parcel{tag: tag, rest: data})
	s.unsent += len(data)
	s.unacked += len(data)
}

// PushParts queues an untagged parcel in two parts. A large body is not copied, so many streams can share it.
func (s *OutStream) PushParts(head, body []byte) {
	if len(body) <= 4*SegmentBytes {
		s.Push(0, append(head, body...))
		return
	}
	s.Push(0, head)
	s.queue[len(s.queue)-1].then = body
	s.unsent += len(body)
	s.unacked += len(body)
}

// Withdraw stops a parcel, unless its last segment has already left.
func (s *OutStream) Withdraw(tag uint64) {
	i := slices.IndexFunc(s.queue, func(p parcel) bool { return p.tag == tag })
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

// Held returns Unacked, and what it costs to keep the parcels that have not begun.
func (s *OutStream) Held() int { return s.unacked + MessageOverhead*len(s.queue) }

// Ready reports whether Next has a segment.
func (s *OutStream) Ready() bool {
	for len(s.resend) > 0 && s.pending(s.resend[0]) == nil {
		s.resend = s.resend[1:]
	}
	return len(s.resend) > 0 || len(s.queue) > 0 && len(s.open) < streamWindow
}

// Next returns a segment to send, lost ones first. The stream must be Ready.
func (s *OutStream) Next() Segment {
	if len(s.resend) > 0 {
		seq := s.resend[0]
		s.resend = s.resend[1:]
		return s.pending(seq).Segment
	}
	p := &s.queue[0]
	n := min(len(p.rest), SegmentBytes)
	next := outSegment{Segment{s.first + int64(len(s.open)), More, p.rest[:n]}, p.tag, false}
	if n == 0 && p.started {
		next.Ending = Withdrawn
	} else if n == len(p.rest) && p.then == nil {
		next.Ending = Last
	}
	if p.rest, p.started = p.rest[n:], true; len(p.rest) == 0 {
		p.rest, p.then = p.then, nil
	}
	if next.Ending != More {
		*p, s.queue = parcel{}, s.queue[1:]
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

// Lost has a segment sent again.
func (s *OutStream) Lost(seq int64) {
	if s.pending(seq) != nil {
		s.resend = append(s.resend, seq)
	}
}

// Acked notes a segment's arrival, and calls delivered, if set, for each parcel that the peer now holds.
func (s *OutStream) Acked(seq int64, delivered func(tag uint64)) {
	if segment := s.pending(seq); segment != nil {
		segment.acked = true
	}
	for len(s.open) > 0 && s.open[0].acked {
		done := s.open[0]
		s.open[0], s.open, s.first = outSegment{}, s.open[1:], s.first+1
		s.unacked -= len(done.Data)
		if done.Ending == Last && done.tag != 0 && delivered != nil {
			delivered(done.tag)
		}
	}
}

// An InStream puts an OutStream's parcels together again.
type InStream struct {
	early   map[int64]Segment
	next    int64
	partial []byte
}

// Add takes a copy of a segment, of whose Seq only the low SegmentSeqBits count. It calls deliver for each parcel
// that is now complete, which may keep the bytes.
func (s *InStream) Add(segment Segment, maxParcelBytes int, deliver func([]byte) error) error {
	const spare = 64 - SegmentSeqBits
	ahead := (segment.Seq - s.next) << spare >> spare
	switch {
	case ahead < 0:
		return nil
	case ahead >= streamWindow:
		return errors.New("a segment is beyond its stream's window")
	case ahead > 0:
		if s.early == nil {
			s.early = map[int64]Segment{}
		}
		segment.Data = slices.Clone(segment.Data)
		s.early[s.next+ahead] = segment
		return nil
	}
	for ok := true; ok; segment, ok = s.early[s.next] {
		delete(s.early, s.next)
		s.next++
		if len(s.partial)+len(segment.Data) > maxParcelBytes {
			return fmt.Errorf("a parcel is over the limit of %d bytes", maxParcelBytes)
		}
		whole := append(s.partial, segment.Data...) //nolint:gocritic // partial is replaced below
		if s.partial = nil; segment.Ending == More {
			s.partial = whole
		} else if segment.Ending == Last {
			if err := deliver(whole); err != nil {
				return err
			}
		}
	}
	return nil
}
