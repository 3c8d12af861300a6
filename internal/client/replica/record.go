package replica

import (
	"bytes"
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/codec"
	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
)

func (r *Replica) readWhole(from *entropy.Decoder, e *Entity, frame int64) {
	if len(r.Types) == 0 {
		from.Fail()
		return
	}
	var header wire.RecordHeader
	r.coder.Read(from)
	header.Code(&r.coder.SymbolCoder, len(r.Types), e.Born, frame)
	if r.Region != nil {
		e.Identity = wire.CodeIdentity(&r.coder.SymbolCoder, 0)
	}
	t := r.Types[header.Type]
	if from.Failed() || e.Type != nil && e.Type != t {
		from.Fail()
		return
	}
	e.Type, r.coder.FieldBits = t, t.FieldBits
	l := t.Layouts[header.Viewer]
	s := Sample{Frame: frame, OldestBaseline: header.OldestBaseline, Viewer: header.Viewer}
	s.Delegated, s.Asleep = header.Delegated, header.Asleep
	if s.OldestBaseline > e.Born { // it is sent for a change of hands, and not because it left its course
		s.Onset = uint8(min(frame-s.OldestBaseline+1, math.MaxUint8))
	}
	e.Origin, r.Delegations = max(e.Origin, header.Origin), r.Delegations || header.Delegated
	r.coder.Whole(l, r.row, r.blobs)
	if len(l.Blobs) > 0 || l.MaxRefs > 0 || l.MaxInitialBytes > 0 {
		s.Extras = &Extras{Blobs: r.takeBlobs(e, l)}
		if l.MaxInitialBytes > 0 {
			r.coder.Blob(&s.Extras.Initial, nil, l.MaxInitialBytes)
		}
	}
	r.finish(from, e, &s, l.MaxRefs > 0)
}

// gatherBasis lists the samples that the server forecasts a frame from, starting with the i-th.
func (r *Replica) gatherBasis(e *Entity, i int, frame int64, most int) {
	b, newer := &r.basis, r.cadence.Tick(frame)
	b.Lanes, b.FrameGap = e.rows, int32(newer-r.cadence.Tick(frame-1))
	oldest := max(e.Samples[i].OldestBaseline, e.Samples[i].Frame-wire.MaxSpan)
	for b.Offered = 0; i >= 0 && b.Offered < most && e.Samples[i].Frame >= oldest; i = e.knownBefore(i, r.header.Known) {
		tick := r.cadence.Tick(e.Samples[i].Frame)
		b.At[b.Offered], b.Gaps[b.Offered], newer = int32(i*e.Type.width), int32(min(newer-tick, codec.MaxGap)), tick
		b.Offered++
	}
}

func (r *Replica) readDelta(from *entropy.Decoder, e *Entity, base *Sample, frame int64, op wire.Op) {
	if base.Frame >= frame {
		from.Fail()
		return
	}
	b, l := &r.basis, e.Layout(base)
	b.OnCourse, b.Blobs = op == wire.OnCourse || op == wire.OnCourseWithRefs, base.AppendBlobs(b.Blobs[:0])
	for i, blob := range base.Blobs() {
		if blob.patch != nil && blob.cached == nil {
			r.Work += int64(len(b.Blobs[i]))
		}
	}
	r.coder.Read(from)
	r.coder.FieldBits = e.Type.FieldBits
	r.coder.Delta(l, r.row, r.blobs, b)

	s := *base
	s.Frame, s.Onset = frame, 0
	if b.OnCourse {
		s.Onset = 1
	}
	if blobs := r.blobs[:len(l.Blobs)]; len(blobs) > 0 && !slices.EqualFunc(blobs, b.Blobs, bytes.Equal) {
		changed := *base.Extras
		changed.Blobs, s.Extras = r.takeBlobs(e, l), &changed
	}
	r.finish(from, e, &s, op == wire.DeltaWithRefs || op == wire.OnCourseWithRefs)
}

// takeBlobs returns the blobs that were just read, as versions that follow the entity's newest.
func (r *Replica) takeBlobs(e *Entity, l *schema.Layout) []*Blob {
	blobs := make([]*Blob, len(l.Blobs))
	copy(blobs, e.newestExtras().blobs())
	for i, newest := range blobs {
		blobs[i] = newest.next(r.blobs[i])
		if newest == nil {
			r.Work += int64(len(r.blobs[i]))
		} else {
			r.Work += unshared(r.blobs[i], newest.Bytes())
		}
	}
	return blobs
}

// finish reads any references that end a record, and stores its sample.
func (r *Replica) finish(from *entropy.Decoder, e *Entity, s *Sample, hasRefs bool) {
	r.coder.End()
	if hasRefs && e.Layout(s).MaxRefs == 0 {
		from.Fail()
	} else if hasRefs {
		changed := *s.Extras
		changed.Refs, changed.RefsFrame = r.readRefs(e.Type, s.Viewer), s.Frame
		s.Extras = &changed
	}
	s.arrival, r.busyFrame = r.header.Arrival, max(r.busyFrame, r.header.Frame)
	if onset := r.lostOnset(s.Frame); onset > 0 && s.Onset == 0 && (e.restsBefore(s.Frame) || e.Layout(s).Status(r.row).Resting()) {
		s.Onset = onset
	}
	if from.Failed() || !r.store(e, s) {
		from.Fail()
		return
	}
	if e.Type.Prediction.Includes(s.Viewer) {
		r.countPredicted(s.Frame, -1, 1)
	}
	r.Listener.Sampled(e, s.Frame)
}

// readRefs reads a record's references. The list does not say which field each is in, so the fields that can hold
// one share its bits evenly.
func (r *Replica) readRefs(t *Type, viewer schema.Viewer) []uint32 {
	if t.FieldBits != nil {
		start := r.coder.Position()
		defer func() {
			parts := slices.DeleteFunc(t.Parts(viewer), func(p schema.Part) bool { return p.Field.Size().Refs == 0 })
			for _, part := range parts {
				t.FieldBits[part.Path[0]] += (r.coder.Position() - start) / float64(len(parts))
			}
		}()
	}
	refs := wire.CodeRefs(&r.coder.SymbolCoder, nil, t.Layouts[viewer].MaxRefs)
	r.coder.End()
	return refs
}

// store reports false if the server has gone over a limit.
func (r *Replica) store(e *Entity, s *Sample) bool {
	newest, full := e.newestExtras(), len(e.Samples) == cap(e.Samples)
	if full {
		e.makeRoom(r.Horizon(), r.DrawnFrame-r.KeptFrames)
	}
	e.add(s, r.row)
	r.Work += recordWork
	if full || s.Extras != newest {
		cacheOnly(e.newestExtras().blobs(), newest.blobs(), s.Blobs())
		r.Work += s.Extras.bytesBeyond(newest)
		r.recount(e)
	}
	return len(e.Samples) <= maxSamples && !r.exceeded()
}

// readTransfer decodes a record that came in pieces. Its sample counts as arriving with the packet that completed it.
func (r *Replica) readTransfer(data []byte) error {
	var head wire.Transfer
	record, ok := head.Parse(data)
	if !ok {
		return wire.ErrDamaged
	}
	e := r.appearance(int(head.Slot), head.Born)
	if e == nil || e.Left != 0 {
		return nil
	}
	var from entropy.Decoder
	from.Reset(record)
	if head.Base == 0 {
		r.readWhole(&from, e, head.Frame)
	} else if i := e.Search(head.Base); i >= 0 && e.Samples[i].Frame == head.Base {
		r.gatherBasis(e, i, head.Frame, 1)
		r.readDelta(&from, e, &e.Samples[i], head.Frame, wire.DeltaOp(false, head.HasRefs != 0))
	} else if len(e.Samples) == 0 || e.Samples[len(e.Samples)-1].OldestBaseline <= head.Base {
		return wire.ErrDamaged // only a change of viewer can have dropped the base
	}
	if from.Failed() {
		return wire.ErrDamaged
	}
	return nil
}
