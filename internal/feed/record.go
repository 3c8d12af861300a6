package feed

import (
	"math"
	"math/bits"

	"github.com/afterimage/afterimage/internal/codec"
	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/history"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/wire"
)

// code gives a pick its record, if it has none yet, and returns its cost in bits. A record too large for a packet
// becomes a transfer, and its pick becomes Absent.
func (f *Feed) code(w *Worker, p *pick) int {
	s := &f.slots[p.slot]
	if p.coded || s.copy == nil {
		return int(p.bits)
	}
	p.coded = true
	if s.flags&bulky != 0 && f.streams[wire.TransferStream].Unsent() > f.transferBacklog(w) {
		p.op = wire.Absent
		return 0
	}
	if p.op == wire.Whole || !f.codeDelta(w, p) {
		p.op, p.words = wire.Whole, f.codeWhole(w, int(p.slot))
		p.bits = costOf(p.words)
	}
	if int(p.bits) > 8*max(w.MaxDatagram/2, wire.InlineBytes) {
		p.op, p.bits = wire.Absent, 0
		s.flags |= bulky
	} else {
		s.flags &^= bulky
	}
	return int(p.bits)
}

func costOf(words []entropy.Word) uint16 { return uint16(min(entropy.Cost(words), math.MaxUint16)) }

// basisOf returns which frames before the acknowledged one a prediction uses, or 0 if there is no basis at all.
func (f *Feed) basisOf(i int32) uint64 {
	s := &f.slots[i]
	frames := s.history
	if s.flags&raised != 0 {
		since := s.acked - f.details[i].floor
		if since < 0 {
			return 0
		}
		frames &= 2<<uint64(since) - 1
	}
	const unbroken = 1<<codec.MaxBasis - 1
	if frames&unbroken == unbroken {
		return unbroken
	}
	older := frames
	for range codec.MaxBasis {
		older &= older - 1
	}
	return frames ^ older
}

func (f *Feed) codeDelta(w *Worker, p *pick) bool {
	s, sight := &f.slots[p.slot], &f.Sights[p.slot]
	frames, age := f.basisOf(p.slot), w.Frame-s.acked
	if frames == 0 || age > math.MaxInt32 {
		return false
	}
	key := cacheKey{frames, uint32(age), uint32(sight.Entity.Index)<<4 | uint32(sight.Viewer)<<2 | uint32(p.op)}
	entry, hit := w.cache.find(sight.Entity.Index, key)
	if hit {
		p.words, p.bits = w.cache.words[entry.at:][:entry.count], entry.bits
	} else {
		at := len(w.cache.words)
		words, ok := w.appendDelta(w.cache.words, s, s.acked, frames, p.op == wire.OnCourse)
		if !ok {
			return false
		}
		p.words, p.bits = words[at:], costOf(words[at:])
		if p.bits == math.MaxUint16 {
			return true // far too large for a packet, so its words are not needed
		}
		w.cache.words = words
		*entry = cacheEntry{key, w.cache.stamp, uint32(at), uint16(len(p.words)), p.bits}
	}
	if s.copy.Form.MaxRefs > 0 {
		at := len(w.words)
		w.words = f.appendRefs(w, append(w.words, p.words...), int(p.slot), s.acked)
		p.words, p.bits = w.words[at:], costOf(w.words[at:])
	}
	return true
}

// appendDelta codes the present state against the given frames. It fails if the history has lost the newest of them.
func (w *Worker) appendDelta(
	words []entropy.Word, s *slot, newest int64, frames uint64, onCourse bool,
) ([]entropy.Word, bool) {
	c, b := s.copy, &w.basis
	b.Offered, b.Usable, b.OnCourse = bits.OnesCount64(frames), 0, onCourse
	b.Tick, b.Previous = w.Cadence.Tick(w.Frame), w.Cadence.Tick(w.Frame-1)
	for ; frames != 0; frames &= frames - 1 {
		frame := newest - int64(bits.TrailingZeros64(frames))
		version := c.At(frame)
		if version == history.Lost {
			break
		}
		if b.Usable == 0 {
			b.Blobs = c.Blobs(version)
		}
		b.Rows[b.Usable], b.Ticks[b.Usable] = c.Row(version), w.Cadence.Tick(frame)
		b.Usable++
	}
	if b.Usable == 0 {
		return words, false
	}
	w.row, w.blobs = append(w.row[:0], c.Row(c.Newest())...), append(w.blobs[:0], c.Blobs(c.Newest())...)
	w.coder.Write(words)
	w.coder.Delta(c.Form.Layout, w.row, w.blobs, b)
	return w.coder.End(), true
}

func (f *Feed) codeWhole(w *Worker, i int) []entropy.Word {
	c, sight, d := f.slots[i].copy, &f.Sights[i], &f.details[i]
	l, at := c.Form.Layout, len(w.words)
	w.row, w.blobs = append(w.row[:0], c.Row(c.Newest())...), append(w.blobs[:0], c.Blobs(c.Newest())...)
	status := l.Status(w.row)
	l.SetStatus(w.row, schema.NewStatus(status.Teleports()-d.teleports, status.Resting()))

	w.coder.Write(w.words)
	intro := wire.Intro{Type: sight.Entity.Kind.Index, Viewer: sight.Viewer, Floor: d.floor}
	intro.Code(&w.coder.Phrase, len(w.World.Kinds), d.born, w.Frame)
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
