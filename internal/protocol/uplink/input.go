package uplink

import (
	"encoding/binary"
	"math"

	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
)

const (
	// MaxPresses is how many presses may wait to run.
	MaxPresses = 64
	// MaxInputRun bounds the inputs in one section.
	MaxInputRun = 64
	// maxWaited bounds the wait of a press, which travels above the 8 bits of its number.
	maxWaited = 1<<24 - 1
	// viewSteps is the resolution of a view time, in steps to the tick.
	viewSteps = 256

	// leadSteps is that of a Lead.
	leadSteps = 64
	// viewBytes holds both in a record.
	viewBytes = 6
	// MaxDrawn bounds the entities whose drawn position a press tells.
	MaxDrawn = 4
	// recordBytes holds the largest input: its view time, its value with a length, and its references with a count.
	recordBytes = viewBytes + 2 + schema.MaxInputBytes + 1 + schema.MaxInputRefs*wire.MaxNetIDBytes
)

// An Input is one packed input for one tick.
type Input struct {
	Tick int64
	// View is the server time that was on screen.
	View float64
	// Lead is how many ticks ahead of View the predicted entities were drawn, or 0 if there were none.
	Lead   float64
	Packed []byte
	Refs   []wire.NetID
	// Waited is how many ticks a press spent on its client before it got its Tick. It travels only in a press.
	Waited int64
	// Drawn, too, travels only in a press.
	Drawn []Drawn
}

// A Drawn is where a predicted entity was on screen, within its parent.
type Drawn struct {
	Slot int
	Pos  [3]float32
}

// DrawnBytes bounds the wire form of a Drawn.
const DrawnBytes = 3 + 3*4

func (in *Input) appendDrawn(dst []byte) []byte {
	dst = append(dst, byte(len(in.Drawn)))
	for _, d := range in.Drawn {
		dst = wire.AppendNumbers(dst, int64(d.Slot))
		for _, component := range d.Pos {
			dst = binary.LittleEndian.AppendUint32(dst, math.Float32bits(component))
		}
	}
	return dst
}

func (in *Input) scanDrawn(s *wire.Scanner) bool {
	for range s.Number(MaxDrawn) {
		d := Drawn{Slot: s.Index(wire.LiveSlots)}
		for i := range d.Pos {
			if bits := s.Take(4); bits != nil {
				d.Pos[i] = math.Float32frombits(binary.LittleEndian.Uint32(bits))
			}
		}
		in.Drawn = append(in.Drawn, d)
	}
	return s.Err() == nil
}

func (in *Input) lead() uint16 {
	return uint16(min(max(math.Round(in.Lead*leadSteps), 0), math.MaxUint16))
}

// viewAge is how far the view time is behind the tick, in steps. It hardly changes from tick to tick.
func (in *Input) viewAge() uint32 {
	return uint32(min(max(math.Round((float64(in.Tick)-in.View)*viewSteps), 0), math.MaxUint32))
}

func (in *Input) append(dst []byte) []byte {
	return in.appendValue(wire.AppendNumbers(dst, int64(in.viewAge()), int64(in.lead())))
}

// appendValue says in the length's low bit whether references follow, since most types have none.
func (in *Input) appendValue(dst []byte) []byte {
	dst = append(binary.AppendUvarint(dst, uint64(len(in.Packed)<<1|min(len(in.Refs), 1))), in.Packed...)
	if len(in.Refs) > 0 {
		dst = wire.AppendNetIDs(dst, in.Refs)
	}
	return dst
}

// scan reports whether the input is well formed.
func (in *Input) scan(s *wire.Scanner, tick int64) bool {
	return in.scanValue(s, tick, s.Number(math.MaxUint32), s.Number(math.MaxUint16))
}

func (in *Input) scanValue(s *wire.Scanner, tick, viewAge, lead int64) bool {
	in.Tick, in.View = tick, float64(tick)-float64(viewAge)/viewSteps
	in.Lead, in.Waited, in.Drawn = float64(lead)/leadSteps, 0, in.Drawn[:0]
	form := s.Number(schema.MaxInputBytes<<1 | 1)
	in.Packed, in.Refs = s.Take(int(form>>1)), in.Refs[:0]
	if form&1 != 0 {
		in.Refs = s.NetIDs(in.Refs, schema.MaxInputRefs)
	}
	return s.Err() == nil
}

// toRecord gives the view time a fixed width, so that its changes do not shift the value's bits.
func (in *Input) toRecord(r *record) {
	*r = record{}
	in.appendValue(binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint32(r[:0], in.viewAge()), in.lead()))
}

// fromRecord leaves Packed as a part of the record.
func (in *Input) fromRecord(r *record, tick int64) bool {
	viewAge, lead := binary.LittleEndian.Uint32(r[:]), binary.LittleEndian.Uint16(r[4:])
	return in.scanValue(&wire.Scanner{Rest: r[viewBytes:recordBytes]}, tick, int64(viewAge), int64(lead))
}
