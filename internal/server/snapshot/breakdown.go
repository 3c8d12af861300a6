package snapshot

import (
	"github.com/afterimage/afterimage/internal/protocol/codec"
	"github.com/afterimage/afterimage/internal/protocol/entropy"
)

// A Breakdown adds up what a Sender's records cost.
type Breakdown struct {
	Records []int       // by Kind
	Bits    [][]float64 // by Kind and top-level field

	worker *Worker
}

// NewBreakdown returns an empty Breakdown.
func NewBreakdown(source *Source) *Breakdown {
	b := &Breakdown{worker: NewWorker(source), Records: make([]int, len(source.World.Kinds))}
	for _, k := range source.World.Kinds {
		b.Bits = append(b.Bits, make([]float64, len(k.Type.Fields)))
	}
	return b
}

// AddToBreakdown adds the records of the frame that was sent last. It codes each again and reads it back, so the packets'
// own path does no counting. Call it once between two frames.
func (s *Sender) AddToBreakdown(b *Breakdown) {
	for _, p := range s.packets.Pending() {
		if p.Meta.model.Frame != b.worker.Frame {
			continue
		}
		for n, in := range p.Meta.groups {
			for slot := range members(n, in.sent&^s.groups[n].leaving) {
				s.addRecord(b, slot)
			}
		}
	}
}

func (s *Sender) addRecord(b *Breakdown, slot int) {
	w, sl := b.worker, &s.slots[slot]
	g, bit := s.groupOf(slot)
	state := w.stateOf(s.subjects[slot])
	samples := codec.Basis{OnCourse: g.running&bit == 0 && sl.gap > 1} // a guess, since the op is not kept
	isDelta := w.gather(&samples, state, w.basisAt(s.basisOf(slot)))
	code := func() {
		w.copyState(state)
		if isDelta {
			w.coder.Delta(state.Audience.Layout, w.row, w.blobs, new(samples))
		} else {
			w.coder.Whole(state.Audience.Layout, w.row, w.blobs)
		}
	}

	w.coder.FieldBits = nil
	w.coder.Write(w.scratch[:0])
	code()
	w.scratch = w.coder.End()

	var decoder entropy.Decoder
	decoder.Reset(w.encodeAlone(w.scratch))
	w.coder.FieldBits = b.Bits[state.Audience.Kind.Index]
	w.coder.Read(&decoder)
	code()
	b.Records[state.Audience.Kind.Index]++
}
