package replica

import (
	"unsafe"

	"github.com/afterimage/afterimage/internal/codec"
	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/wide"
	"github.com/afterimage/afterimage/internal/wire"
)

// This file reads the part of a packet that is about the slots which the server knows the client to have.

// A surprise is a known slot that does not do as expected.
type surprise struct {
	slot int
	op   wire.Op
}

// A turn is what a known slot does in a packet.
type turn struct {
	entity *Entity
	op     wire.Op
	base   int // the index of its newest sample that the server knew of
	member int // of the scout, or -1
}

// readKnown takes the slots in batches, so that their memory is fetched and their forecasts are made together.
func (r *Replica) readKnown() {
	part, ok := r.Known()
	if !ok {
		return
	}
	surprises, end := r.readSurprises(part)
	r.prefetchEntities(part.From)
	r.prefetchEntities(part.From + wide.Size)
	r.prefetchSamples(part.From)
	for slot := part.From; slot < end && !r.Failed(); {
		r.turns = r.turns[:0]
		r.scout.Reset()
		for stop := min(slot+wide.Size, end); slot < stop; slot++ {
			e, base := r.known(slot)
			if len(surprises) > 0 && surprises[0].slot == slot {
				r.addTurn(e, base, surprises[0].op)
				surprises = surprises[1:]
			} else if e != nil && r.expects(e, base, part) {
				r.addTurn(e, base, wire.Delta)
			}
		}
		r.prefetchSamples(slot)
		r.prefetchEntities(slot + wide.Size)
		r.scout.Survey()
		for i := 0; i < len(r.turns) && !r.Failed(); i++ {
			r.take(&r.turns[i])
		}
	}
}

func (r *Replica) addTurn(e *Entity, base int, op wire.Op) {
	member, s := -1, &e.Samples[base]
	if t := e.Type; op == wire.Delta && t.usual[s.Viewer] && t.FieldBits == nil && r.evenFrames &&
		e.isSteady(base) && s.Frame < r.header.Frame {
		rows := e.rows[(base+1-codec.MaxBasis)*t.width : (base+1)*t.width]
		member = r.scout.Add(e.Layout(s), rows, r.header.Frame-s.Frame)
	}
	r.turns = append(r.turns, turn{e, op, base, member})
}

func (r *Replica) take(t *turn) {
	switch e := t.entity; {
	case t.member >= 0 && r.scout.Read(t.member, &r.Decoder, r.row):
		s := e.Samples[t.base]
		s.Frame, s.OnCourse = r.header.Frame, false
		r.coder.Read(&r.Decoder)
		r.finish(&r.Decoder, e, &s, e.Layout(&s))
	case t.op == wire.Delta || t.op == wire.OnCourse:
		r.gatherBasis(e, t.base)
		r.readDelta(&r.Decoder, e, &e.Samples[t.base], r.header.Frame, t.op == wire.OnCourse)
	case t.op == wire.Whole:
		r.readWhole(&r.Decoder, e, r.header.Frame)
	case t.op == wire.Left || t.op == wire.Destroyed:
		r.depart(e, t.op)
	}
}

func (r *Replica) batchAt(slot int) []*Entity {
	return r.slots[min(slot, len(r.slots)):min(slot+wide.Size, len(r.slots))]
}

func (r *Replica) prefetchEntities(slot int) {
	for _, e := range r.batchAt(slot) {
		prefetch.Value((*[unsafe.Offsetof(e.Destroyed)]byte)(unsafe.Pointer(e)))
	}
}

func (r *Replica) prefetchSamples(slot int) {
	const inFlight = 3
	const needed = codec.MaxBasis + inFlight - 1
	for _, e := range r.batchAt(slot) {
		switch {
		case e == nil:
		case e.streak == 0:
			prefetch.Slice(e.Samples[max(len(e.Samples)-1, 0):])
		case len(e.Samples) == cap(e.Samples):
			e.Prefetch(len(e.Samples), len(e.Samples))
		case e.streak < needed:
			e.Prefetch(needed, needed)
		default:
			e.Prefetch(inFlight, needed)
		}
	}
}

// readSurprises also returns the slot at which the packet's part ends.
func (r *Replica) readSurprises(part wire.Known) (surprises []surprise, end int) {
	r.surprises = r.surprises[:0]
	for {
		slot, ok := r.Surprise()
		if !ok {
			return r.surprises, len(r.slots)
		}
		e, newest := r.known(slot)
		if e == nil {
			r.Fail()
			return nil, 0
		}
		situation := wire.Unexpected
		if r.expects(e, newest, part) {
			situation = wire.Expected
		}
		op := r.Op(situation)
		if op == wire.End {
			return r.surprises, slot
		}
		r.surprises = append(r.surprises, surprise{slot, op})
	}
}

// expects makes the server's guess at whether an entity has a Delta in this packet.
func (r *Replica) expects(e *Entity, newest int, part wire.Known) bool {
	h := &r.header
	acked := wire.Acked{Newest: e.Samples[newest].Frame, Frames: 1}
	if !part.ByRhythm {
		return acked.Streams(h.BasisFrame)
	}
	for i, n := e.knownBefore(newest, h.Known), 0; i >= 0 && n < 2; i, n = e.knownBefore(i, h.Known), n+1 {
		acked.Add(e.Samples[i].Frame)
	}
	return acked.OnBeat(h.BasisFrame, h.Frame)
}

// known returns the entity that the server took the client to have in a slot, and the index of its newest sample.
func (r *Replica) known(slot int) (*Entity, int) {
	if slot >= len(r.slots) {
		return nil, 0
	}
	for e := r.slots[slot]; e != nil; e = e.earlier {
		if e.Left != 0 && e.leftArrival <= r.header.Known {
			break
		}
		if newest := e.knownBefore(len(e.Samples), r.header.Known); newest >= 0 {
			return e, newest
		}
	}
	return nil, 0
}
