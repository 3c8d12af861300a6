package uplink

import (
	"encoding/binary"
	"sort"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

const (
	// While mail is unaccounted for, an empty packet follows this often. Only a later packet's Ack can show a loss.
	probeInterval = 50 * time.Millisecond
	// mailPacketsPerTick leaves room for inputs within what a server reads from one client.
	mailPacketsPerTick = 32
)

// A Sender writes a client's packets. In each update, call Begin, add what there is, then End.
type Sender struct {
	link.Streams
	// Send takes each packet.
	Send func([]byte)

	maxDatagram int
	tick        time.Duration
	packet      []byte
	ackBytes    int
	section     []byte
	mustAck     bool
	delta       deltaEncoder
	deltas      []byte

	sender    link.Sender[[]link.SegmentID]
	budget    link.Budget
	wantsMore bool
	loose     [][]byte
	lastMail  time.Time
	probe     []byte

	segmentsFirst bool
}

// NewSender returns a Sender with the given number of streams.
func NewSender(streams, maxDatagram, tickRate int, firstSeq int64) *Sender {
	s := &Sender{maxDatagram: maxDatagram, tick: time.Second / time.Duration(tickRate)}
	s.Streams, s.budget.Limit = link.NewStreams(streams, firstSeq), mailPacketsPerTick*maxDatagram*tickRate
	s.sender.Start(firstSeq, nil)
	return s
}

// Begin starts an update's packets, which all carry the Ack. If it is news, one is sent even with nothing else to say.
func (s *Sender) Begin(ack *link.Ack, news bool) {
	s.packet, s.mustAck = wire.AppendClientHeader(s.packet[:0], ack), news
	s.ackBytes = len(s.packet)
}

func (s *Sender) add(section []byte) {
	if s.section = section; len(s.packet)+len(section) > s.maxDatagram {
		s.flush()
	}
	s.packet = append(s.packet, section...)
}

func (s *Sender) flush() {
	s.Send(s.packet)
	s.packet, s.mustAck = s.packet[:s.ackBytes], false
}

func (s *Sender) start(kind byte, numbers ...int64) []byte {
	section := s.section[:0]
	section = append(section, kind)
	for _, n := range numbers {
		section = binary.AppendUvarint(section, uint64(n))
	}
	return section
}

// Session adds the secret with which the client may resume.
func (s *Sender) Session(secret []byte) { s.add(append(s.start(sectionSession), secret...)) }

// Inputs adds the inputs of one type for consecutive ticks, newest first, as many as fit a packet.
// Call it at most once for each type in an update.
func (s *Sender) Inputs(kind int, run []*Input) {
	overflows := func(count int) bool {
		s.section = s.inputsSection(kind, run[:count])
		return s.ackBytes+len(s.section) > s.maxDatagram
	}
	if count := min(len(run), MaxInputRun); overflows(count) {
		count = 1 + sort.Search(count-2, func(i int) bool { return overflows(i + 2) })
		s.section = s.inputsSection(kind, run[:count])
	}
	s.add(s.section)
}

// inputsSection has the newest input whole, and the others as differences unless they are shorter whole too.
func (s *Sender) inputsSection(kind int, run []*Input) []byte {
	section := s.start(sectionInputs, int64(kind), run[0].Tick, int64(len(run)-1)<<1)
	form := len(section) - 1
	section = run[0].append(section)
	earlier := len(section)
	for _, in := range run[1:] {
		section = in.append(section)
	}
	if s.deltas = s.delta.append(s.deltas[:0], run); len(s.deltas) < len(section)-earlier {
		section[form] |= deltaCoded
		section = append(section[:earlier], s.deltas...)
	}
	return section
}

// Press adds the input with a given press. Presses are numbered from 1, and the number wraps.
func (s *Sender) Press(number uint8, kind int, in *Input) {
	s.add(in.append(s.start(sectionPress, int64(number), int64(kind), in.Tick)))
}

// State adds an entity's state.
func (s *Sender) State(st *State) {
	s.add(wire.AppendBytes(wire.AppendNetID(s.start(sectionState, st.OldestBaseline, st.Seq), st.NetID), st.Packed))
}

// Unreliable queues a letter for the next End alone.
func (s *Sender) Unreliable(letter []byte) { s.loose = append(s.loose, letter) }

// UnreliableCount returns how many letters wait for the next End.
func (s *Sender) UnreliableCount() int { return len(s.loose) }

// Acknowledge takes the server's Ack of the packets that held mail.
func (s *Sender) Acknowledge(ack *link.Ack, at time.Time) { s.sender.Apply(ack, at, fates{s}) }

type fates struct{ *Sender }

func (f fates) Acked(ids *[]link.SegmentID) { f.Streams.Acked(*ids, nil) }
func (f fates) Lost(ids *[]link.SegmentID)  { f.Streams.Lost(*ids) }

// End sends what was added, and then as much mail as the link has room for.
func (s *Sender) End(now time.Time) {
	if len(s.packet) > s.ackBytes {
		s.flush()
	}
	if s.Held(0) > 0 || len(s.loose) > 0 {
		s.sendMail(now)
	}
	if s.mustAck {
		s.flush()
	}
}

func (s *Sender) sendMail(now time.Time) {
	s.budget.Refill(&s.sender.Path, s.sender.InFlight(), now, s.tick, s.wantsMore)
	loose := s.loose
	for (len(loose) > 0 || s.Ready()) && s.budget.Allowance() > 0 && s.sender.Room() > 1 {
		// Loose letters and segments take turns to go first, so that neither can starve the other.
		p := s.number(now)
		if s.segmentsFirst = !s.segmentsFirst; s.segmentsFirst {
			s.addSegments(p)
		}
		for ; len(loose) > 0 && len(s.packet)+len(loose[0])+3 <= s.maxDatagram; loose = loose[1:] {
			s.packet = wire.AppendBytes(append(s.packet, sectionLoose), loose[0])
		}
		s.addSegments(p)
		s.sendNumbered(p, now)
	}
	clear(s.loose)
	s.loose, s.wantsMore = s.loose[:0], s.Ready() || len(loose) > 0

	if now.Sub(s.lastMail) < probeInterval {
		return
	}
	// The last packet that the window has room for is repeated, so that there is always something to acknowledge.
	if s.lastMail = now; s.sender.Room() == 0 {
		s.sender.Repeat()
		s.packet = append(s.packet, s.probe...)
		s.flush()
		return
	}
	p := s.number(now)
	s.probe = append(s.probe[:0], s.packet[s.ackBytes:]...)
	s.sendNumbered(p, now)
}

func (s *Sender) addSegments(p *link.Packet[[]link.SegmentID]) {
	const framing = 12
	for len(s.packet)+link.SegmentBytes+framing <= s.maxDatagram && s.Ready() {
		id, segment := s.Next()
		seq := segment.Seq % (1 << link.SegmentSeqBits)
		s.section = s.start(sectionSegment, int64(id.Stream), seq, int64(segment.Ending))
		s.packet, p.Meta = wire.AppendBytes(append(s.packet, s.section...), segment.Data), append(p.Meta, id)
	}
}

func (s *Sender) number(now time.Time) *link.Packet[[]link.SegmentID] {
	basis, p := s.sender.Basis().Seq, s.sender.Begin(now)
	s.section = s.start(sectionNumber, p.Seq, p.Seq-basis)
	s.packet, p.Meta = append(s.packet, s.section...), p.Meta[:0]
	return p
}

func (s *Sender) sendNumbered(p *link.Packet[[]link.SegmentID], now time.Time) {
	s.sender.Sent(p, len(s.packet))
	s.budget.Spend(len(s.packet))
	s.lastMail = now
	s.flush()
}
