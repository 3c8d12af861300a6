// Package uplink is everything that a client says: its Sender writes the packets, and the server's Reader takes them
// apart. A packet is an Ack and then sections, each starting with one of the bytes below.
package uplink

import (
	"encoding/binary"
	"math"

	"github.com/afterimage/afterimage/internal/wire"
)

const (
	sectionSession = iota // the secret with which to resume
	sectionInputs         // the latest inputs of one type
	sectionPress          // one input that has a press
	sectionState          // an entity that the client has authority over
	sectionNumber         // the packet's own sequence number; those below follow it
	sectionSegment
	sectionLoose
	sectionCount
)

const (
	// SessionBytes is the length of a session's secret.
	SessionBytes = 16
	// MaxInputBytes bounds one packed input.
	MaxInputBytes = 128
	// MaxInputRefs bounds its references.
	MaxInputRefs = 8
	// MaxInputRun bounds the inputs in one section.
	MaxInputRun = 64
	// viewSteps is the resolution of a view time, in steps to the tick.
	viewSteps = 256
)

// An Input is one packed input for one tick.
type Input struct {
	Tick int64
	// View is the server time that was on screen.
	View   float64
	Packed []byte
	Refs   []wire.Name
}

func (in *Input) append(dst []byte) []byte {
	behind := min(max(math.Round((float64(in.Tick)-in.View)*viewSteps), 0), math.MaxUint32)
	return wire.AppendNames(wire.AppendBytes(binary.AppendUvarint(dst, uint64(behind)), in.Packed), in.Refs)
}

func (in *Input) scan(s *wire.Scanner, tick int64) {
	in.Tick, in.View = tick, float64(tick)-float64(s.Number(math.MaxUint32))/viewSteps
	in.Packed, in.Refs = s.Bytes(MaxInputBytes), s.Names(in.Refs[:0], MaxInputRefs)
}

// A State is a client's version of an entity that was delegated to it.
type State struct {
	wire.Name
	// Floor tells which grant of authority it was made under (see wire.Intro), and Seq orders those of one grant.
	Floor, Seq int64
	// Packed holds the lanes, and then each blob with its length.
	Packed []byte
}
