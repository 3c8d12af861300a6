package record

import (
	"io"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/files/recording"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// A scribe is the part of a Recorder that runs on its own goroutine, and turns shots into the file.
type scribe struct {
	*recording.Writer
	header             recording.Header
	entities, messages []*recording.Converter
	integers           []int64
}

func newScribe(server *afterimage.Server) *scribe {
	types, cadence := unwrap.Server(server).Types(), unwrap.Server(server).Source().Cadence
	convert := func(list []*schema.Type) (converters []*recording.Converter, described []recording.Field) {
		for _, t := range list {
			c := recording.NewConverter(t.Struct(), types.Described.Tables)
			converters, described = append(converters, c), append(described, c.Field)
		}
		return converters, described
	}
	w := &scribe{header: recording.Header{Game: types.Described.Name, TickRate: cadence.TickRate, SendRate: cadence.SendRate}}
	w.entities, w.header.Entities = convert(types.Described.Entities)
	w.messages, w.header.Messages = convert(types.Described.Bodies())
	return w
}

func (w *scribe) begin(to io.Writer) (err error) {
	w.Writer, err = recording.NewWriter(to, &w.header)
	return err
}

func (w *scribe) frame(s *shot) error {
	gone := s.gone
	if s.afterGap {
		if err := w.Gap(s.tick); err != nil {
			return err
		}
		gone = w.missingFrom(s)
	}
	for _, id := range gone {
		w.Remove(id)
	}
	packed, refs := s.packed, s.refs
	for _, it := range s.items {
		w.item(it, packed[:it.bytes], refs[:it.refs])
		packed, refs = packed[it.bytes:], refs[it.refs:]
	}
	return w.EndFrame(s.tick)
}

func (w *scribe) item(it item, packed []byte, refs []uint64) {
	if it.id == 0 {
		w.integers = w.messages[it.kind].Append(w.integers[:0], packed, refs)
		w.Send(&recording.Message{Type: it.kind, To: it.player, Integers: w.integers})
		return
	}
	w.integers = w.entities[it.kind].Append(w.integers[:0], packed, refs)
	w.Put(&recording.Entity{ID: it.id, Type: it.kind, Owner: it.player, Team: it.team, Jumped: it.jumped, Integers: w.integers})
}

func (w *scribe) missingFrom(s *shot) (gone []uint64) {
	alive := make(map[uint64]bool, len(s.items))
	for _, it := range s.items {
		alive[it.id] = true
	}
	for _, id := range w.IDs() {
		if !alive[id] {
			gone = append(gone, id)
		}
	}
	return gone
}
