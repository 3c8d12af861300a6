package record

import (
	"io"
	"slices"

	"github.com/afterimage/afterimage/internal/files/recording"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// An encoder is the part of a Recorder that runs on its own goroutine, and turns captures into the file.
type encoder struct {
	*recording.Writer
	types    *registry.Types
	integers []int64
}

func newEncoder(to io.Writer, types *registry.Types, sendRate int) (*encoder, error) {
	header := &recording.Header{Game: types.Described.Name, TickRate: types.Described.TickRate, SendRate: sendRate}
	for _, t := range types.Entities {
		header.Entities = append(header.Entities, *recording.Describe(t.Type.Struct(), types.Described.Tables))
	}
	for _, t := range types.Messages {
		header.Messages = append(header.Messages, *recording.Describe(t.Type.Struct(), types.Described.Tables))
	}
	w, err := recording.NewWriter(to, header)
	return &encoder{Writer: w, types: types}, err
}

func (e *encoder) frame(c *capture) error {
	gone := c.gone
	if c.afterGap {
		e.Gap(c.tick)
		gone = e.missingFrom(c)
	}
	for _, id := range gone {
		e.Remove(id)
	}
	packed, refs := c.packed, c.refs
	for _, it := range c.items {
		e.item(it, packed[:it.bytes], refs[:it.refs])
		packed, refs = packed[it.bytes:], refs[it.refs:]
	}
	return e.EndFrame(c.tick)
}

func (e *encoder) item(it item, packed []byte, refs []uint64) {
	if it.id == 0 {
		e.integers = e.types.Messages[it.typeIndex].AppendIntegers(e.integers[:0], packed, refs, recording.AppendFloats)
		e.Send(&recording.Message{Type: it.typeIndex, To: it.player, Integers: e.integers})
		return
	}
	e.integers = e.types.Entities[it.typeIndex].AppendIntegers(e.integers[:0], packed, refs, recording.AppendFloats)
	e.Put(&recording.Entity{ID: it.id, Type: it.typeIndex, Owner: it.player, Team: it.team, Jumped: it.jumped, Integers: e.integers})
}

func (e *encoder) missingFrom(c *capture) []uint64 {
	alive := make(map[uint64]bool, len(c.items))
	for _, it := range c.items {
		alive[it.id] = true
	}
	return slices.DeleteFunc(e.IDs(), func(id uint64) bool { return alive[id] })
}
