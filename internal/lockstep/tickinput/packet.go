// Package tickinput is the packet of inputs that a lockstep relay and its clients exchange on every tick.
//
// Each packet repeats all the inputs that the other end has not acknowledged, as a list of changes, so a loss costs
// no round trip and a held button no bytes. A Log never has a gap. Start reading at Format.Send, and then at Extend.
package tickinput

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/wire"
)

const (
	// MaxFrameBytes bounds the changes in one packet, and so one tick's inputs, at ChangeOverhead more than each takes.
	MaxFrameBytes = 1120
	// ChangeOverhead is the most that a change takes beyond its value.
	ChangeOverhead = 6
	// MaxSeats is how many seats a change can name.
	MaxSeats = 16
	// MaxTick bounds the ticks that a packet may name.
	MaxTick = 1 << 48

	maxTicksPerPacket, maxPackets = 255, 4

	// A packet's first byte holds these flags and no other bit.
	flagKeyframe, flagPartial = 1, 2
)

var errMalformed = errors.New("a packet of inputs is malformed")

// Status says where a seat's input came from.
type Status uint8

// The statuses. Only Playing has a value.
const (
	Absent Status = iota
	Playing
	Stalled
)

// An Input is one seat's input for one tick.
type Input struct {
	Status Status
	Value  string // packed
}

// A Frame holds a tick's Input for each seat. It never changes, so ticks share one.
type Frame []Input

// A Header is what a packet says besides its frames.
type Header struct {
	Clock int64 // the sender's tick
	Acked int64 // the newest of the other end's frames that the sender has
	// First is the tick of the first frame. If Keyframe, that is coded against empty seats instead of the tick before.
	First    int64
	Keyframe bool
	// Partial says that the sender has newer frames than these.
	Partial bool
}

// Format describes the frames that go one way.
type Format struct {
	Seats int
	// Size is the length of every value or, if Variable, of the longest.
	Size     int
	Variable bool
	// Check refuses a value that does not unpack.
	Check func(value []byte) error

	buffer []byte
}

// Send sends the log from h.First on, or as much as a few packets hold.
func (f *Format) Send(send func([]byte), h Header, log *Log[Frame]) {
	for n := 0; n == 0 || n < maxPackets && h.First <= log.Last(); n++ {
		f.buffer, h.First = f.append(f.buffer[:0], h, log)
		h.Keyframe = false
		send(f.buffer)
	}
}

// append writes one packet, and returns the first tick that it leaves out.
func (f *Format) append(packet []byte, h Header, log *Log[Frame]) (_ []byte, next int64) {
	packet = binary.AppendUvarint(append(packet, 0, 0), uint64(h.Clock))
	packet = binary.AppendVarint(binary.AppendVarint(packet, h.Clock-h.Acked), h.Clock-h.First)
	limit := len(packet) + MaxFrameBytes
	before, _ := log.At(h.First - 1)
	if h.Keyframe {
		packet[0], before = flagKeyframe, nil
	}
	for next = h.First; next-h.First < maxTicksPerPacket && next <= log.Last(); next++ {
		frame, _ := log.At(next)
		longer := f.appendChanges(packet, byte(next-h.First), before, frame)
		if len(longer) > limit {
			break
		}
		packet, before = longer, frame
	}
	packet[1] = byte(next - h.First)
	if next <= log.Last() {
		packet[0] |= flagPartial
	}
	return packet, next
}

func (f *Format) appendChanges(packet []byte, offset byte, before, frame Frame) []byte {
	for seat, input := range frame {
		if before == nil && input.Status == Absent || before != nil && input == before[seat] {
			continue
		}
		packet = append(packet, offset, byte(input.Status)*MaxSeats+byte(seat))
		if f.Variable && input.Status == Playing {
			packet = binary.AppendUvarint(packet, uint64(len(input.Value)))
		}
		packet = append(packet, input.Value...)
	}
	return packet
}

// A Packet is one that was received.
type Packet struct {
	Header
	count   int64
	changes []byte
}

// Parse reads the header of a packet that is not empty. The result shares its bytes.
func Parse(data []byte) (Packet, error) {
	if data[0] > flagKeyframe|flagPartial {
		return Packet{}, fmt.Errorf("a packet is of unknown kind %#x", data[0])
	}
	s := wire.Scanner{Rest: data}
	s.Take(2) // the flags and the count
	h := Header{Clock: s.Number(MaxTick), Keyframe: data[0]&flagKeyframe != 0, Partial: data[0]&flagPartial != 0}
	h.Acked, h.First = h.Clock-s.Signed(-MaxTick, h.Clock), h.Clock-s.Signed(-MaxTick, h.Clock)
	if s.Err() != nil {
		return Packet{}, errMalformed
	}
	return Packet{h, int64(data[1]), s.Rest}, nil
}

// Extend adds to the log the packet's frames that follow on from it, up to the tick until. The log must still hold
// its last frame, if it ever had one.
func (f *Format) Extend(log *Log[Frame], p Packet, until int64) (err error) {
	if p.First > log.Last()+1 {
		return nil
	}
	for offset := range min(p.count, until-p.First+1) {
		var frame Frame // stays nil for a tick that the log has
		if p.First+offset > log.Last() {
			if frame, _ = log.At(log.Last()); frame == nil || p.Keyframe && offset == 0 {
				frame = make(Frame, f.Seats)
			} else if p.changesAt(offset) {
				frame = slices.Clone(frame)
			}
		}
		for p.changesAt(offset) {
			if p.changes, err = f.readChange(p.changes[1:], frame); err != nil {
				return err
			}
		}
		if frame != nil {
			log.Push(frame)
		}
	}
	return nil
}

func (p *Packet) changesAt(offset int64) bool {
	return len(p.changes) > 0 && int64(p.changes[0]) == offset
}

func (f *Format) readChange(data []byte, frame Frame) (rest []byte, err error) {
	if len(data) == 0 {
		return nil, errMalformed
	}
	seat, status, s := int(data[0]%MaxSeats), Status(data[0]/MaxSeats), wire.Scanner{Rest: data[1:]}
	var value []byte
	if status == Playing && f.Variable {
		value = s.Bytes(f.Size)
	} else if status == Playing {
		value = s.Take(f.Size)
	}
	if s.Err() != nil || seat >= f.Seats || status > Stalled {
		return nil, errMalformed
	}
	if frame != nil {
		frame[seat] = Input{status, string(value)}
		if status == Playing {
			err = f.Check(value)
		}
	}
	return s.Rest, err
}
