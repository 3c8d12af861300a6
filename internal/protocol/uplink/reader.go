package uplink

import (
	"cmp"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// A Handler receives what a client sends. Only a message's bytes outlast the call. An error ends the connection.
type Handler interface {
	Session(secret []byte)
	Input(kind int, in *Input)
	Press(number uint8, kind int, in *Input)
	State(st *State)
	// WantsMessages is false while too many wait. Packets of messages then count as lost, which slows the client.
	WantsMessages() bool
	// Message gives the packet's sequence number, by which unreliable messages are ordered.
	Message(stream int, seq int64, message []byte) error
}

// Limits are what a schema allows a client.
type Limits struct {
	InputTypes int
	FirstSeq   int64
	// StreamBytes is the largest message of each stream, or 0 if a client may not use it.
	StreamBytes []int
}

// A Reader reads one client's packets on the server.
type Reader struct {
	reliable *link.ReliableReceiver // made when the client first sends a message

	input Input
	delta deltaDecoder
}

// Read takes the body of a packet.
func (r *Reader) Read(body []byte, at time.Time, limits *Limits, h Handler) (err error) {
	// An unchanged input takes no bits, so the packet's length does not bound their number.
	s, inputsLeft := wire.Scanner{Rest: body}, limits.InputTypes*MaxInputRun
	for len(s.Rest) > 0 && err == nil {
		switch s.Index(sectionCount) {
		case sectionSession:
			if secret := s.Take(SessionBytes); secret != nil {
				h.Session(secret)
			}
		case sectionInputs:
			inputsLeft -= r.readInputs(&s, s.Index(limits.InputTypes), inputsLeft, h)
		case sectionPress:
			number, kind := s.Number(maxWaited<<8|255), s.Index(limits.InputTypes)
			if r.input.scan(&s, s.Frame()) && r.input.scanDrawn(&s) {
				r.input.Waited = number >> 8
				h.Press(uint8(number), kind, &r.input)
			}
		case sectionState:
			st := State{
				OldestBaseline: s.Frame(), Seq: s.Frame(), Time: float64(s.Frame()) + float64(s.Index(timeSteps))/timeSteps,
				NetID: s.NetID(), Packed: s.Bytes(len(body)),
			}
			if s.Err() == nil {
				h.State(&st)
			}
		case sectionSequence:
			err = r.readMessages(&s, at, limits, h)
		default:
			s.Fail()
		}
	}
	return cmp.Or(err, s.Err())
}

// readInputs returns how many inputs the section has, which must not pass most.
func (r *Reader) readInputs(s *wire.Scanner, kind, most int, h Handler) int {
	newest, form := s.Frame(), s.Index(2*min(most, MaxInputRun))
	earlier, whole := form>>1, form>>1+1
	if form&deltaCoded != 0 {
		whole = 1
	}
	for i := range int64(whole) {
		if !r.input.scan(s, newest-i) {
			return 0
		}
		h.Input(kind, &r.input)
	}
	if form&deltaCoded != 0 {
		r.readDeltas(s, kind, earlier, h)
	}
	return earlier + 1
}

// readDeltas reads the inputs of the ticks before the one that was read last.
func (r *Reader) readDeltas(s *wire.Scanner, kind, count int, h Handler) {
	bits, in := &golombReader{data: s.Rest}, &r.input
	in.toRecord(&r.delta.record)
	if !r.delta.readSpans(bits) {
		s.Fail()
		return
	}
	for range count {
		if !r.delta.next(bits) || !in.fromRecord(&r.delta.record, in.Tick-1) {
			s.Fail()
			return
		}
		h.Input(kind, in)
	}
	s.Take((bits.at + 7) / 8)
}

// readMessages reads the rest of a numbered packet.
func (r *Reader) readMessages(s *wire.Scanner, at time.Time, limits *Limits, h Handler) (err error) {
	if r.reliable == nil {
		r.reliable = link.NewReliableReceiver(len(limits.StreamBytes), limits.FirstSeq)
	}
	seq, lead := s.Number(r.reliable.Newest()+link.Window), s.Number(link.Window)
	if s.Err() != nil || !r.reliable.Admit(seq, lead, at, h.WantsMessages()) {
		s.Rest = nil
		return s.Err()
	}
	for len(s.Rest) > 0 && err == nil {
		switch s.Index(sectionCount) {
		case sectionSegment:
			stream := s.Index(len(r.reliable.In))
			segment := link.Segment{
				Seq: s.Number(1<<link.SegmentSeqBits - 1), Ending: link.Ending(s.Number(int64(link.Withdrawn))),
				Data: s.Bytes(link.SegmentBytes),
			}
			if s.Err() != nil || limits.StreamBytes[stream] == 0 {
				return wire.ErrDamaged
			}
			err = r.reliable.In[stream].Add(segment, limits.StreamBytes[stream], func(message []byte) error {
				return h.Message(stream, seq, message)
			})
		case sectionUnreliable:
			if message := s.Bytes(len(s.Rest)); s.Err() == nil {
				err = h.Message(wire.Unreliable, seq, slices.Clone(message))
			}
		default:
			s.Fail()
		}
	}
	return err
}

// Ack describes the numbered packets that have arrived, if any have since the last call.
func (r *Reader) Ack(ack *link.Ack, now time.Time) bool {
	due := r.reliable != nil && r.reliable.AckDue
	if due {
		r.reliable.Ack(ack, now)
	}
	return due
}
