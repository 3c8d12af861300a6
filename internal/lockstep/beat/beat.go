// Package beat is the packet that a lockstep relay and its clients exchange on every tick. It repeats all the inputs
// that the other end has not acknowledged, as a list of changes, so a loss costs no round trip and a held button no
// bytes.
package beat

import (
	"encoding/binary"
	"errors"
	"slices"
)

const (
	// MaxFrameBytes bounds the changes in one packet, and so one tick's inputs, at CellOverhead more than each takes.
	MaxFrameBytes = 1120
	// CellOverhead is the most that a change takes beyond its value.
	CellOverhead = 6
	// MaxSeats is how many seats a change can name.
	MaxSeats = 16

	maxTicks   = 255
	maxPackets = 4
	tickLimit  = 1 << 48

	// A beat's first byte holds these flags and no other bit.
	flagFresh, flagPartial = 1, 2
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

// A Cell is one seat's input for one tick.
type Cell struct {
	Status Status
	Value  string // packed
}

// A Frame holds a tick's Cell for each seat. It never changes, so ticks share one.
type Frame []Cell

// A Header is what a beat says besides its frames.
type Header struct {
	Clock int64 // the sender's tick
	Have  int64 // the newest of the other end's frames that the sender has
	// First is the tick of the first frame. If Fresh, that is coded against empty seats instead of the tick before.
	First int64
	Fresh bool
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
}

// Is reports whether a packet, which is not empty, is a beat.
func Is(packet []byte) bool { return packet[0] <= flagFresh|flagPartial }

// Send sends the tape from h.First on, or as much as a few packets hold. It returns the buffer for reuse.
func (f *Format) Send(send func([]byte), buffer []byte, h Header, tape *Tape[Frame]) []byte {
	for range maxPackets {
		var count int64
		buffer, count = f.append(buffer[:0], h, tape)
		send(buffer)
		if h.First, h.Fresh = h.First+count, false; h.First > tape.Last() {
			break
		}
	}
	return buffer
}

func (f *Format) append(packet []byte, h Header, tape *Tape[Frame]) (_ []byte, count int64) {
	packet = binary.AppendUvarint(append(packet, 0, 0), uint64(h.Clock))
	packet = binary.AppendVarint(binary.AppendVarint(packet, h.Clock-h.Have), h.Clock-h.First)
	limit := len(packet) + MaxFrameBytes
	before, _ := tape.At(h.First - 1)
	if h.Fresh {
		packet[0], before = flagFresh, nil
	}
	for ; count < maxTicks && h.First+count <= tape.Last(); count++ {
		frame, _ := tape.At(h.First + count)
		longer := f.appendChanges(packet, byte(count), before, frame)
		if len(longer) > limit {
			break
		}
		packet, before = longer, frame
	}
	if packet[1] = byte(count); h.First+count <= tape.Last() {
		packet[0] |= flagPartial
	}
	return packet, count
}

func (f *Format) appendChanges(packet []byte, offset byte, before, frame Frame) []byte {
	for seat, cell := range frame {
		if before == nil && cell.Status == Absent || before != nil && cell == before[seat] {
			continue
		}
		packet = append(packet, offset, byte(cell.Status)*MaxSeats+byte(seat))
		if f.Variable && cell.Status == Playing {
			packet = binary.AppendUvarint(packet, uint64(len(cell.Value)))
		}
		packet = append(packet, cell.Value...)
	}
	return packet
}

// A Beat is a received packet.
type Beat struct {
	Header
	count   int64
	changes []byte
}

// Parse reads a beat's header. The Beat shares the packet's bytes.
func Parse(packet []byte) (Beat, error) {
	if len(packet) < 2 {
		return Beat{}, errMalformed
	}
	clock, n := binary.Uvarint(packet[2:])
	if n <= 0 || clock > tickLimit {
		return Beat{}, errMalformed
	}
	b := Beat{count: int64(packet[1]), changes: packet[2+n:]}
	b.Clock, b.Fresh, b.Partial = int64(clock), packet[0]&flagFresh != 0, packet[0]&flagPartial != 0
	for _, tick := range [...]*int64{&b.Have, &b.First} {
		behind, n := binary.Varint(b.changes)
		if n <= 0 || behind > b.Clock || behind < -tickLimit {
			return Beat{}, errMalformed
		}
		*tick, b.changes = b.Clock-behind, b.changes[n:]
	}
	return b, nil
}

// Extend adds to the tape the beat's frames that follow on from it, up to the tick until. The tape must still hold
// its last frame, if it ever had one.
func (f *Format) Extend(tape *Tape[Frame], b Beat, until int64) (err error) {
	if b.First > tape.Last()+1 {
		return nil
	}
	for offset := range min(b.count, until-b.First+1) {
		var frame Frame // stays nil for a tick that the tape has
		if b.First+offset > tape.Last() {
			if frame, _ = tape.At(tape.Last()); frame == nil || b.Fresh && offset == 0 {
				frame = make(Frame, f.Seats)
			} else if b.changesAt(offset) {
				frame = slices.Clone(frame)
			}
		}
		for b.changesAt(offset) {
			if b.changes, err = f.readChange(b.changes[1:], frame); err != nil {
				return err
			}
		}
		if frame != nil {
			tape.Push(frame)
		}
	}
	return nil
}

func (b *Beat) changesAt(offset int64) bool {
	return len(b.changes) > 0 && int64(b.changes[0]) == offset
}

func (f *Format) readChange(data []byte, frame Frame) (rest []byte, err error) {
	if len(data) == 0 {
		return nil, errMalformed
	}
	seat, status, size, n := int(data[0]%MaxSeats), Status(data[0]/MaxSeats), uint64(0), 0
	if status == Playing && f.Variable {
		if size, n = binary.Uvarint(data[1:]); n <= 0 {
			return nil, errMalformed
		}
	} else if status == Playing {
		size = uint64(f.Size)
	}
	if data = data[1+n:]; seat >= f.Seats || status > Stalled || size > uint64(min(f.Size, len(data))) {
		return nil, errMalformed
	}
	if frame != nil {
		if frame[seat] = (Cell{status, string(data[:size])}); status == Playing {
			err = f.Check(data[:size])
		}
	}
	return data[size:], err
}
