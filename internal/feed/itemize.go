package feed

import (
	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/world"
)

// A Bill adds up what a feed's records cost.
type Bill struct {
	Records []int       // by Kind
	Bits    [][]float64 // by Kind and top-level field

	worker  *Worker
	encoder entropy.Encoder
}

// NewBill returns an empty Bill.
func NewBill(source *Source) *Bill {
	b := &Bill{worker: NewWorker(source), Records: make([]int, len(source.World.Kinds))}
	for _, k := range source.World.Kinds {
		b.Bits = append(b.Bits, make([]float64, len(k.Type.Fields)))
	}
	return b
}

// Itemize adds the records of the frame that was sent last. It codes each again and reads it back, so the packets'
// own path does no counting. Call it once between two frames.
func (f *Feed) Itemize(b *Bill) {
	for _, p := range f.sender.Pending() {
		if p.Note.model.Frame != b.worker.Frame {
			continue
		}
		for n, set := range p.Note.slots {
			for slot := range members(n, set) {
				if f.slots[slot].copy != nil {
					f.itemizeRecord(b, slot)
				}
			}
		}
	}
}

func (f *Feed) itemizeRecord(b *Bill, slot int) {
	w, c, kind := b.worker, f.slots[slot].copy, f.Sights[slot].Entity.Kind
	basis := f.basisOf(slot)
	isDelta := basis.Frames != 0 && w.gatherBasis(c, basis.Newest, basis.Frames, f.wasOnCourse(slot, c, w.Frame))
	usable := w.basis.Usable
	code := func() {
		if w.copyState(c); isDelta {
			w.basis.Usable = usable
			w.coder.Delta(c.Form.Layout, w.row, w.blobs, &w.basis)
		} else {
			w.coder.Whole(c.Form.Layout, w.row, w.blobs)
		}
	}

	w.coder.FieldBits = nil
	w.coder.Write(w.words[:0])
	code()
	w.words = w.coder.End()
	const slack = 16
	b.encoder.Reset(entropy.Cost(w.words)/costPerByte + slack)
	b.encoder.Words(w.words)

	var decoder entropy.Decoder
	decoder.Reset(b.encoder.Finish())
	w.coder.FieldBits = b.Bits[kind.Index]
	w.coder.Read(&decoder)
	code()
	b.Records[kind.Index]++
}

// wasOnCourse guesses at the op of a slot's last record, which is not kept: it is OnCourse after most gaps.
func (f *Feed) wasOnCourse(slot int, c *world.Copy, frame int64) bool {
	_, frames := c.Pushes(frame, 2)
	g, bit := f.groupOf(slot)
	return frames&2 == 0 || g.running&bit == 0 && f.slots[slot].gap > 1
}

// Delivered reports whether the client has acknowledged the entity in a slot.
func (f *Feed) Delivered(slot int) bool { return f.isKnown(slot) }
