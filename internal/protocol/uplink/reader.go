package uplink

import (
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// A Handler hears what a client says. Only a letter's bytes outlast the call. An error ends the connection.
type Handler interface {
	Session(secret []byte)
	Input(kind int, in *Input)
	Press(number uint8, kind int, in *Input)
	State(st *State)
	// WantsMessages is false while too much of it waits. Packets of mail then count as lost, which slows the client.
	WantsMessages() bool
	// Message gives the packet's sequence number, by which loose letters are ordered.
	Message(stream int, seq int64, letter []byte) error
}

// Limits are what a schema allows a client.
type Limits struct {
	InputTypes int
	FirstSeq   int64
	// StreamBytes goes by stream. It is 0 for those that a client has no use for.
	StreamBytes []int
}

// A Reader reads one client's packets on the server.
type Reader struct {
	// Both are made when the client first sends mail.
	receiver *link.Receiver
	streams  []link.InStream
	heard    bool

	input Input
	delta deltaDecoder
}

// Read takes the body of a packet.
func (r *Reader) Read(body []byte, at time.Time, limits *Limits, h Handler) (err error) {
	// A held input takes no bits, so the packet's length does not bound their number.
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
			number, kind := s.Number(255), s.Index(limits.InputTypes)
			if r.input.scan(&s, s.Frame()); s.Err() == nil {
				h.Press(uint8(number), kind, &r.input)
			}
		case sectionState:
			st := State{OldestBaseline: s.Frame(), Seq: s.Frame(), NetID: s.NetID(), Packed: s.Bytes(len(body))}
			if s.Err() == nil {
				h.State(&st)
			}
		case sectionNumber:
			err = r.readMail(&s, at, limits, h)
		default:
			s.Fail()
		}
	}
	if err != nil {
		return err
	}
	return s.Err()
}

// readInputs returns how many inputs the section has, which must not pass most.
func (r *Reader) readInputs(s *wire.Scanner, kind, most int, h Handler) int {
	newest, form := s.Frame(), s.Index(2*min(most, MaxInputRun))
	earlier, whole := form>>1, form>>1+1
	if form&deltaCoded != 0 {
		whole = 1
	}
	for i := range int64(whole) {
		if r.input.scan(s, newest-i); s.Err() != nil {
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
	if in.toRecord(&r.delta.record); !r.delta.readSpans(bits) {
		s.Fail()
		return
	}
	for range count {
		if !r.delta.next(bits) || in.fromRecord(&r.delta.record, in.Tick-1) != nil {
			s.Fail()
			return
		}
		h.Input(kind, in)
	}
	s.Take((bits.at + 7) / 8)
}

// readMail reads the rest of a numbered packet.
func (r *Reader) readMail(s *wire.Scanner, at time.Time, limits *Limits, h Handler) (err error) {
	if r.receiver == nil {
		r.receiver, r.streams = new(link.Receiver), link.NewInStreams(len(limits.StreamBytes), limits.FirstSeq)
		r.receiver.Start(limits.FirstSeq)
	}
	seq, ahead := s.Number(r.receiver.Newest()+link.Window), s.Number(link.Window)
	if r.heard = true; s.Err() != nil || !r.receiver.Wants(seq) || !h.WantsMessages() {
		s.Rest = nil
		return s.Err()
	}
	r.receiver.Accept(seq, seq-ahead, at)
	for len(s.Rest) > 0 && err == nil {
		switch s.Index(sectionCount) {
		case sectionSegment:
			stream := s.Index(len(r.streams))
			segment := link.Segment{
				Seq: s.Number(1<<link.SegmentSeqBits - 1), Ending: link.Ending(s.Number(int64(link.Withdrawn))),
				Data: s.Bytes(link.SegmentBytes),
			}
			if s.Err() != nil || limits.StreamBytes[stream] == 0 {
				return wire.ErrDamaged
			}
			err = r.streams[stream].Add(segment, limits.StreamBytes[stream], func(letter []byte) error {
				return h.Message(stream, seq, letter)
			})
		case sectionLoose:
			if letter := s.Bytes(len(s.Rest)); s.Err() == nil {
				err = h.Message(wire.Unreliable, seq, slices.Clone(letter))
			}
		default:
			s.Fail()
		}
	}
	return err
}

// Ack describes the mail packets that have arrived, if any have since the last call.
func (r *Reader) Ack(ack *link.Ack, now time.Time) bool {
	if !r.heard {
		return false
	}
	r.heard = false
	r.receiver.Ack(ack, now)
	return true
}
