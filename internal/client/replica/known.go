package replica

import (
	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/protocol/codec"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// This file reads the part of a packet that is about the slots which the server knows the client to have.

// A surprise is a known slot that does not do as expected.
type surprise struct {
	slot int
	op   wire.Op
}

func (r *Replica) readKnown() {
	part, ok := r.Known()
	if !ok {
		return
	}
	surprises, end := r.readSurprises(part)
	for slot := part.From; slot < end && !r.Failed(); slot++ {
		r.prefetchAfter(slot)
		e, base := r.known(slot)
		if len(surprises) > 0 && surprises[0].slot == slot {
			r.take(e, base, surprises[0].op)
			surprises = surprises[1:]
		} else if e != nil && r.expects(e, base, part) {
			r.take(e, base, wire.Delta)
		}
	}
}

// take reads what a known slot has. base is the index of its newest sample that the server knew of.
func (r *Replica) take(e *Entity, base int, op wire.Op) {
	switch op {
	case wire.Delta, wire.OnCourse, wire.DeltaWithRefs, wire.OnCourseWithRefs:
		r.gatherBasis(e, base, r.header.Frame, codec.MaxBasis)
		r.readDelta(&r.Decoder, e, &e.Samples[base], r.header.Frame, op)
	case wire.Whole:
		r.readWhole(&r.Decoder, e, r.header.Frame)
	case wire.Left, wire.Destroyed:
		r.depart(e, op)
	}
}

// prefetchAfter has the next few slots each fetch one pointer further.
func (r *Replica) prefetchAfter(slot int) {
	const lookAhead, inFlight = 3, 3
	if slot+2*lookAhead < len(r.slots) {
		prefetch.Value(r.slots[slot+2*lookAhead])
		if e := r.slots[slot+lookAhead]; e != nil {
			e.Prefetch(codec.MaxBasis+inFlight, codec.MaxBasis+inFlight)
		}
	}
}

// readSurprises also returns the slot at which the packet's part ends.
func (r *Replica) readSurprises(part wire.Known) (surprises []surprise, end int) {
	r.surprises = r.surprises[:0]
	for {
		slot, ok := r.Exception()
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
	acked := wire.Acked{Newest: e.Samples[newest].Frame}
	if !part.Periodic {
		return acked.Newest >= h.BasisFrame
	}
	for i, n := e.knownBefore(newest, h.Known), 0; i >= 0 && n < 2; i, n = e.knownBefore(i, h.Known), n+1 {
		acked.Add(e.Samples[i].Frame)
	}
	_, onBeat := acked.Period(h.BasisFrame, h.Frame)
	return onBeat != 0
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
