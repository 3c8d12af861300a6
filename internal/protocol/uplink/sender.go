package uplink

import (
	"math"
	"sort"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

const (
	// probeInterval is the longest silence while messages are unacknowledged.
	probeInterval = 50 * time.Millisecond
	// Messages and bare Acks leave in at most this many updates a second. In the others they wait, and share a packet.
	flushRate, flushBurst = 250, 8
	// inputReserve is the packets that messages leave to inputs and states.
	inputReserve = 32
	// The most that a section takes beyond its data.
	unreliableOverhead, segmentOverhead = 3, 12
)

// A Sender writes a client's packets. In each update, call Begin, add what there is, then End.
type Sender struct {
	link.ReliableSender
	// Send takes each packet.
	Send func([]byte)

	maxDatagram int
	tick        time.Duration
	// packets keeps the client within what a server reads, whatever the game sends.
	packets, flushes link.PacketBucket
	stateFloor       int // the packets that this update's states must leave
	packet           []byte
	ackBytes         int
	section          []byte
	mustAck          bool
	delta            deltaEncoder
	deltas           []byte

	unreliable    [][]byte
	taken         int // of unreliable, by this update's packets
	segmentsFirst bool
	wantsMore     bool
}

// NewSender returns a Sender with the given number of streams.
func NewSender(streams, maxDatagram, tickRate int, firstSeq int64) *Sender {
	s := &Sender{maxDatagram: maxDatagram, tick: time.Second / time.Duration(tickRate)}
	readRate := link.ReadRate(tickRate)
	s.packets = link.PacketBucket{PerSecond: readRate * 3 / 4, Burst: readRate / 4}
	s.flushes = link.PacketBucket{PerSecond: flushRate, Burst: flushBurst}
	s.Reserve, s.Budget.Limit = 1, readRate/2*maxDatagram
	s.Start(framer{s}, streams, firstSeq)
	return s
}

// Begin starts an update's packets, which all carry the Ack. If the Ack is new, one is sent even if it is empty.
func (s *Sender) Begin(ack *link.Ack, isNew bool) {
	s.packet, s.mustAck = wire.AppendClientHeader(s.packet[:0], ack), s.mustAck || isNew
	s.ackBytes, s.stateFloor = len(s.packet), s.packets.Tokens()/2
}

func (s *Sender) add(section []byte) {
	s.section = section
	if len(s.packet)+len(section) > s.maxDatagram {
		s.sendPacket()
	}
	s.packet = append(s.packet, section...)
}

func (s *Sender) sendPacket() {
	if s.packets.Tokens() > 0 { // else it is as if lost
		s.packets.Spend()
		s.Send(s.packet)
	}
	s.packet, s.mustAck = s.packet[:s.ackBytes], false
}

func (s *Sender) newSection(kind byte, numbers ...int64) []byte {
	return wire.AppendNumbers(append(s.section[:0], kind), numbers...)
}

// Session adds the secret with which the client may resume.
func (s *Sender) Session(secret []byte) { s.add(append(s.newSection(sectionSession), secret...)) }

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
	section := s.newSection(sectionInputs, int64(kind), run[0].Tick, int64(len(run)-1)<<1)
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
	waited := min(max(in.Waited, 0), maxWaited)
	s.add(in.appendDrawn(in.append(s.newSection(sectionPress, waited<<8|int64(number), int64(kind), in.Tick))))
}

// HasRoomForState is false once an update has used half of the packets at hand. The rest are for inputs and messages.
func (s *Sender) HasRoomForState() bool { return s.packets.Tokens() > s.stateFloor }

// State adds an entity's state.
func (s *Sender) State(st *State) {
	tick, steps := math.Modf(max(st.Time, 0))
	section := s.newSection(sectionState, st.OldestBaseline, st.Seq, int64(tick), int64(steps*timeSteps))
	s.add(wire.AppendBytes(wire.AppendNetID(section, st.NetID), st.Packed))
}

// Unreliable queues a message, which is dropped if the link has no room for it when it is due.
func (s *Sender) Unreliable(message []byte) { s.unreliable = append(s.unreliable, message) }

// UnreliableCount returns how many unreliable messages wait to be sent.
func (s *Sender) UnreliableCount() int { return len(s.unreliable) }

// End sends what was added, and then as many messages as the link has room for. It returns how many unreliable ones
// it has dropped.
func (s *Sender) End(now time.Time) (dropped int) {
	if len(s.packet) > s.ackBytes {
		s.sendPacket()
	}
	s.MaxBurst = s.packets.Refill(now) - inputReserve
	hasMessages := s.Held(0) > 0 || len(s.unreliable) > 0
	if !hasMessages && !s.mustAck || s.MaxBurst <= 0 || s.flushes.Refill(now) == 0 {
		return 0
	}
	s.flushes.Spend()
	if hasMessages {
		s.Flush(now, s.tick, s.wantsMore)
		dropped = len(s.unreliable) - s.taken
		s.wantsMore = s.Ready() || dropped > 0
		clear(s.unreliable)
		s.unreliable, s.taken = s.unreliable[:0], 0
		s.Probe(now, probeInterval)
	}
	if s.mustAck {
		s.sendPacket()
	}
	return dropped
}

// framer is the link.Framer of the packets that carry messages. A body is the sections, so a repeat gets a new Ack.
type framer struct{ *Sender }

func (f framer) HasData() bool { return f.taken < len(f.unreliable) || f.Ready() }

func (f framer) AppendBody(body []byte, seq, lead int64, probe bool) []byte {
	body = wire.AppendNumbers(body, sectionSequence, seq, lead)
	if probe {
		return body
	}
	// Unreliable messages and segments take turns to go first, so that neither can starve the other.
	f.segmentsFirst = !f.segmentsFirst
	if f.segmentsFirst {
		body = f.appendSegments(body)
	}
	for ; f.taken < len(f.unreliable) && f.fits(body, len(f.unreliable[f.taken])+unreliableOverhead); f.taken++ {
		body = wire.AppendBytes(append(body, sectionUnreliable), f.unreliable[f.taken])
	}
	return f.appendSegments(body)
}

func (f framer) appendSegments(body []byte) []byte {
	for f.fits(body, link.SegmentBytes+segmentOverhead) && f.Ready() {
		stream, s := f.Next()
		body = wire.AppendNumbers(body, sectionSegment, int64(stream), s.Seq%(1<<link.SegmentSeqBits), int64(s.Ending))
		body = wire.AppendBytes(body, s.Data)
	}
	return body
}

func (f framer) fits(body []byte, more int) bool { return f.ackBytes+len(body)+more <= f.maxDatagram }

func (f framer) SendBody(body []byte) int {
	f.packet = append(f.packet, body...)
	f.sendPacket()
	return f.ackBytes + len(body)
}
