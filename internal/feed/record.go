package feed

import (
	"math"
	"math/bits"

	"github.com/afterimage/afterimage/internal/codec"
	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/history"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/wire"
	"github.com/afterimage/afterimage/internal/world"
)

// code gives a pick its record, if it has none yet, and returns its cost. A record too large for a packet
// becomes a transfer, and its pick becomes Absent.
func (f *Feed) code(w *Worker, p *pick) int {
	s := &f.slots[p.slot]
	if p.coded || s.copy == nil {
		return int(p.cost)
	}
	p.coded = true
	if s.flags&bulky != 0 && f.streams.Out[wire.TransferStream].Unsent() > f.transferBacklog(w) {
		p.op = wire.Absent
		return 0
	}
	if p.op == wire.Whole || !f.codeDelta(w, p) {
		p.op, p.words = wire.Whole, f.codeWhole(w, int(p.slot))
		p.cost = costOf(p.words)
	}
	if int(p.cost) > costPerByte*max(w.MaxDatagram/2, wire.InlineBytes) {
		p.op, p.cost = wire.Absent, 0
		s.flags |= bulky
	} else {
		s.flags &^= bulky
	}
	return int(p.cost)
}

func costOf(words []entropy.Word) uint16 { return uint16(min(entropy.Cost(words), math.MaxUint16)) }

// basisOf returns the frames that a slot's next record builds on. They are none if it must be Whole.
func (f *Feed) basisOf(slot int) wire.Acked {
	acked := f.ackedOf(slot)
	if f.slots[slot].flags&raised != 0 {
		since := acked.Newest - f.details[slot].floor
		if since < 0 {
			return wire.Acked{}
		}
		acked.Frames &= 2<<uint64(since) - 1
	}
	acked.Frames = basisFrames(acked.Frames)
	return acked
}

func keyOf(index int32, s *slot, op wire.Op, basis wire.Acked, age int64) cacheKey {
	return cacheKey{basis.Frames, uint32(age), uint32(index)<<4 | uint32(s.viewer)<<2 | uint32(op)}
}

// codeFromCache is code for the usual pick, whose record another client has needed. For the others it asks for their
// history, so that all of it comes at once.
func (f *Feed) codeFromCache(w *Worker, p *pick) {
	s, index := &f.slots[p.slot], f.Indexes[p.slot]
	if p.coded || s.copy == nil {
		return
	}
	basis := f.basisOf(int(p.slot))
	if basis.Frames == 0 {
		return
	}
	age := w.Frame - basis.Newest
	if s.flags&(special|bulky) == 0 && age <= math.MaxInt32 {
		entry, hit := w.cache.find(index, keyOf(index, s, p.op, basis, age))
		if hit && entry.cost <= costPerByte*wire.InlineBytes {
			p.words, p.cost, p.coded = w.cache.words[entry.at:][:entry.count], entry.cost, true
			return
		}
	}
	s.copy.Prefetch(&w.Soon, int(min(age, codec.MaxBasis))+codec.MaxBasis)
}

func (f *Feed) codeDelta(w *Worker, p *pick) bool {
	s, index, basis := &f.slots[p.slot], f.Indexes[p.slot], f.basisOf(int(p.slot))
	age := w.Frame - basis.Newest
	if basis.Frames == 0 || age > math.MaxInt32 {
		return false
	}
	key := keyOf(index, s, p.op, basis, age)
	entry, hit := w.cache.find(index, key)
	if hit {
		p.words, p.cost = w.cache.words[entry.at:][:entry.count], entry.cost
	} else {
		if !w.gatherBasis(s.copy, basis.Newest, basis.Frames, p.op == wire.OnCourse) {
			return false
		}
		at := len(w.cache.words)
		words := w.appendRecord(w.cache.words, s.copy)
		p.words, p.cost = words[at:], costOf(words[at:])
		if p.cost == math.MaxUint16 {
			return true // far too large for a packet, so its words are not needed
		}
		w.cache.words = words
		*entry = cacheEntry{key, w.cache.stamp, uint32(at), uint16(len(p.words)), p.cost}
	}
	if s.flags&special != 0 && s.copy.Form.MaxRefs > 0 {
		at := len(w.words)
		w.words = f.appendRefs(w, append(w.words, p.words...), int(p.slot), basis.Newest)
		p.words, p.cost = w.words[at:], costOf(w.words[at:])
	}
	return true
}

// gatherBasis looks up the given frames for appendRecord. It fails if the history has lost the newest of them.
func (w *Worker) gatherBasis(c *world.Copy, newest int64, frames uint64, onCourse bool) bool {
	b := &w.basis
	b.Offered, b.Usable, b.OnCourse, b.Outlook = bits.OnesCount64(frames), 0, onCourse, nil
	b.Tick, b.Previous = w.Cadence.Tick(w.Frame), w.Cadence.Tick(w.Frame-1)
	if frames&(frames+1) == 0 && len(c.Form.Blobs) == 0 && c.Run(newest, b.Rows[:b.Offered]) {
		for i, cadence := 0, w.Cadence; i < b.Offered; i++ {
			b.Ticks[i] = cadence.Tick(newest - int64(i))
		}
		b.Usable = b.Offered
		return b.Usable > 0
	}
	for ; frames != 0; frames &= frames - 1 {
		frame := newest - int64(bits.TrailingZeros64(frames))
		version := c.At(frame)
		if version == history.Lost {
			break
		}
		if b.Usable == 0 && len(c.Form.Blobs) > 0 {
			b.Blobs = c.Blobs(version)
		}
		b.Rows[b.Usable], b.Ticks[b.Usable] = c.Row(version), w.Cadence.Tick(frame)
		if b.Usable++; c.Form.Status(b.Rows[b.Usable-1]).Resting() {
			b.Usable = b.Offered // no prediction looks past a rest
			break
		}
	}
	return b.Usable > 0
}

// appendRecord codes the present state against the worker's basis.
func (w *Worker) appendRecord(words []entropy.Word, c *world.Copy) []entropy.Word {
	w.copyState(c)
	w.coder.Write(words)
	w.coder.Delta(c.Form.Layout, w.row, w.blobs, &w.basis)
	return w.coder.End()
}

func (w *Worker) copyState(c *world.Copy) {
	if w.row = append(w.row[:0], c.Row(c.Newest())...); len(c.Form.Blobs) > 0 {
		w.blobs = append(w.blobs[:0], c.Blobs(c.Newest())...)
	}
}

func (f *Feed) codeWhole(w *Worker, i int) []entropy.Word {
	c, sight, d := f.slots[i].copy, &f.Sights[i], &f.details[i]
	l, at := c.Form.Layout, len(w.words)
	w.copyState(c)
	status := l.Status(w.row)
	l.SetStatus(w.row, schema.NewStatus(status.Teleports()-d.teleports, status.Resting()))

	w.coder.Write(w.words)
	intro := f.intro(i)
	intro.Code(&w.coder.Phrase, len(w.World.Kinds), d.born, w.Frame)
	if w.Identify != nil {
		wire.CodeIdentity(&w.coder.Phrase, w.Identify(f.ID, d.id))
	}
	w.coder.Whole(l, w.row, w.blobs)
	if l.MaxInitialBytes > 0 {
		w.packed = c.Form.Projection.AppendInitial(w.packed[:0], sight.Entity.Value)
		w.coder.Blob(&w.packed, nil, l.MaxInitialBytes)
	}
	if w.words = w.coder.End(); l.MaxRefs > 0 {
		w.words = f.appendRefs(w, w.words, i, 0)
	}
	return w.words[at:]
}
