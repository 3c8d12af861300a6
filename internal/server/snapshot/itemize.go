package snapshot

import (
	"github.com/afterimage/afterimage/internal/protocol/codec"
	"github.com/afterimage/afterimage/internal/protocol/entropy"
)

// A Breakdown adds up what a Sender's records cost.
type Breakdown struct {
	Records []int       // by Kind
	Bits    [][]float64 // by Kind and top-level field

	worker  *Worker
	encoder entropy.Encoder
}

// NewBreakdown returns an empty Bill.
func NewBreakdown(source *Source) *Breakdown {
	b := &Breakdown{worker: NewWorker(source), Records: make([]int, len(source.World.Kinds))}
	for _, k := range source.World.Kinds {
		b.Bits = append(b.Bits, make([]float64, len(k.Type.Fields)))
	}
	return b
}

// Itemize adds the records of the frame that was sent last. It codes each again and reads it back, so the packets'
// own path does no counting. Call it once between two frames.
func (s *Sender) Itemize(b *Breakdown) {
	for _, p := range s.packets.Pending() {
		if p.Meta.model.Frame != b.worker.Frame {
			continue
		}
		for n, in := range p.Meta.groups {
			for slot := range members(n, in.sent&^s.groups[n].leaving) {
				s.itemizeRecord(b, slot)
			}
		}
	}
}

func (s *Sender) itemizeRecord(b *Breakdown, slot int) {
	w, sl := b.worker, &s.slots[slot]
	g, bit := s.groupOf(slot)
	c := w.copyOf(s.subjects[slot])
	samples := codec.Basis{OnCourse: g.running&bit == 0 && sl.gap > 1} // the op is not kept, but is this after most gaps
	isDelta := w.gather(&samples, c, w.basisAt(s.basisOf(slot)))
	code := func() {
		if w.copyState(c); isDelta {
			w.coder.Delta(c.Layout.Layout, w.row, w.blobs, new(samples))
		} else {
			w.coder.Whole(c.Layout.Layout, w.row, w.blobs)
		}
	}

	w.coder.FieldBits = nil
	w.coder.Write(w.line[:0])
	code()
	w.line = w.coder.End()
	const slack = 16
	b.encoder.Reset(entropy.Cost(w.line)/costPerByte + slack)
	b.encoder.Intervals(w.line)

	var decoder entropy.Decoder
	decoder.Reset(b.encoder.Finish())
	w.coder.FieldBits = b.Bits[c.Layout.Kind.Index]
	w.coder.Read(&decoder)
	code()
	b.Records[c.Layout.Kind.Index]++
}
