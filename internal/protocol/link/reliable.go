package link

import "time"

// A Framer lays out the packets of a ReliableSender.
type Framer interface {
	// HasData reports whether a packet would have anything to carry.
	HasData() bool
	// AppendBody appends the part of packet seq that stays the same if it is repeated. The packet is lead ahead of
	// its basis. Unless it is a probe, it takes its segments from the sender's Next.
	AppendBody(dst []byte, seq, lead int64, probe bool) []byte
	// SendBody sends a packet with that body, and returns its size.
	SendBody(body []byte) int
}

// A ReliableSender sends streams in numbered packets of their own, and resends the segments of those that are lost.
// Call Start once. Then in each interval call Flush, and Probe for as long as anything is unacknowledged.
type ReliableSender struct {
	Streams
	Packets Sender[[]SegmentID]
	Budget  Budget
	// Reserve is how many packets of the Window are kept for probes, and MaxBurst the most that one Flush sends.
	Reserve, MaxBurst int

	framer Framer
	last   *Packet[[]SegmentID]
	body   []byte // of the last packet
	sentAt time.Time
}

// Start readies some streams. Packets and segments are numbered from first, as the ReliableReceiver's must be.
func (s *ReliableSender) Start(framer Framer, streams int, first int64) {
	s.framer, s.Streams = framer, NewStreams(streams, first)
	s.Packets.Start(first, nil)
}

// Acknowledge takes the other end's Ack.
func (s *ReliableSender) Acknowledge(ack *Ack, at time.Time) {
	s.Packets.Apply(ack, at, segmentListener{&s.Streams})
}

type segmentListener struct{ streams *Streams }

func (l segmentListener) Acked(ids *[]SegmentID) { l.streams.Acked(*ids, nil) }
func (l segmentListener) Lost(ids *[]SegmentID)  { l.streams.Lost(*ids) }

// Flush sends as much as the budget and the window allow. See Budget.Refill for wantsMore.
func (s *ReliableSender) Flush(now time.Time, interval time.Duration, wantsMore bool) {
	s.Budget.Refill(&s.Packets.Path, s.Packets.InFlight(), now, interval, wantsMore)
	for n := 0; n < s.MaxBurst && s.framer.HasData() && s.Budget.Allowance() > 0 && s.Packets.Room() > s.Reserve; n++ {
		s.send(now, false)
	}
}

// Probe sends an empty packet if none has left for the idle time, since only a later packet's Ack can show a loss.
// When the window is full it repeats the last packet, so that there is something to acknowledge after any outage.
func (s *ReliableSender) Probe(now time.Time, idle time.Duration) {
	switch {
	case now.Sub(s.sentAt) < idle:
	case s.Packets.Room() > 0:
		s.send(now, true)
	default:
		s.Packets.Repeat()
		s.sentAt = now
		s.framer.SendBody(s.body)
	}
}

// Next is Streams.Next for the packet that the Framer is writing.
func (s *ReliableSender) Next() (stream int, segment Segment) {
	id, segment := s.Streams.Next()
	s.last.Meta = append(s.last.Meta, id)
	return id.Stream, segment
}

func (s *ReliableSender) send(now time.Time, probe bool) {
	s.last, s.sentAt = s.Packets.Begin(now), now
	s.last.Meta = s.last.Meta[:0]
	s.body = s.framer.AppendBody(s.body[:0], s.last.Seq, s.last.Seq-s.Packets.Basis().Seq, probe)
	size := s.framer.SendBody(s.body)
	s.Packets.Sent(s.last, size)
	s.Budget.Spend(size)
}

// A ReliableReceiver is the other end of a ReliableSender. Add the segments of each packet that it admits to In.
type ReliableReceiver struct {
	Receiver
	In []InStream
	// AckDue is set from the arrival of any numbered packet until the next Ack.
	AckDue bool
}

// NewReliableReceiver returns the receiver of some streams.
func NewReliableReceiver(streams int, first int64) *ReliableReceiver {
	r := &ReliableReceiver{In: NewInStreams(streams, first)}
	r.Start(first)
	return r
}

// Admit reports whether to read a packet. One for which the caller has no room counts as lost, which slows the sender.
func (r *ReliableReceiver) Admit(seq, lead int64, at time.Time, hasRoom bool) bool {
	r.AckDue = true // even for a duplicate, which may be a probe whose Ack was lost
	if !hasRoom || !r.Wants(seq) {
		return false
	}
	r.Accept(seq, seq-lead, at)
	return true
}

// Ack is Receiver.Ack, and clears AckDue.
func (r *ReliableReceiver) Ack(ack *Ack, now time.Time) {
	r.AckDue = false
	r.Receiver.Ack(ack, now)
}
