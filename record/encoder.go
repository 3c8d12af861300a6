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
	return &encoder{Writer: w}, err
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
		e.integers = it.of.AppendIntegers(e.integers[:0], packed[:it.bytes], refs[:it.refs], recording.AppendFloats)
		packed, refs = packed[it.bytes:], refs[it.refs:]
		if it.id == 0 {
			e.Send(&recording.Message{Type: it.of.Index, To: it.player, Integers: e.integers})
		} else {
			e.Put(&recording.Entity{ID: it.id, Type: it.of.Index, Owner: it.player, Team: it.team, Jumped: it.jumped, Integers: e.integers})
		}
	}
	return e.EndFrame(c.tick)
}

func (e *encoder) missingFrom(c *capture) []uint64 {
	alive := make(map[uint64]bool, len(c.items))
	for _, it := range c.items {
		alive[it.id] = true
	}
	return slices.DeleteFunc(e.IDs(), func(id uint64) bool { return alive[id] })
}
