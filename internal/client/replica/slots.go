package replica

import (
	"iter"

	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/protocol/codec"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// This file keeps the slots. A packet first names its arrivals, which are slots that the server does not know the
// client to have. Of the known slots it names only the exceptions: the rest have a delta, or nothing, as both ends
// expect.

// maxAppearances bounds those kept for one slot. Each reuse takes a round trip, and the old one is dropped soon after.
const maxAppearances = link.Window

// appearance finds or begins an appearance. It returns nil for one that is long over.
func (r *Replica) appearance(slot int, born int64) *Entity {
	if slot >= r.MaxSlots {
		return nil
	}
	for len(r.slots) <= slot {
		r.slots = append(r.slots, nil)
	}
	latest := r.slots[slot]
	if latest != nil && born <= latest.Born {
		return r.Lookup(wire.NetID{Slot: slot, Born: born})
	}
	// A slot is given out again only once its departure has been acknowledged.
	if latest != nil && latest.Left == 0 {
		return nil
	}
	e := &Entity{Slot: slot, Born: born, earlier: latest}
	r.slots[slot] = e
	r.recount(e)
	for at, depth := e, 0; at.earlier != nil; {
		if old := at.earlier; r.isOver(old) || depth == maxAppearances {
			r.held, old.heldBytes = r.held-old.heldBytes, 0
			at.earlier, old.earlier = old.earlier, nil // an earlier one may still be on screen
		} else {
			at, depth = old, depth+1
		}
	}
	return e
}

func (r *Replica) isOver(e *Entity) bool {
	return e.leftArrival <= r.Horizon() && e.User == nil && (r.KeptFrames == 0 || e.Left < r.DrawnFrame-r.KeptFrames)
}

// Find returns the appearance that had a slot in a frame, as far as is known, or nil.
func (r *Replica) Find(slot int, frame int64) *Entity {
	if slot >= len(r.slots) {
		return nil
	}
	e := r.slots[slot]
	for e != nil && e.Born > frame {
		e = e.earlier
	}
	return e
}

// Lookup returns the appearance with a NetID, or nil.
func (r *Replica) Lookup(id wire.NetID) *Entity {
	if e := r.Find(id.Slot, id.Born); e != nil && e.Born == id.Born {
		return e
	}
	return nil
}

// Appearances yields the entities that have a sample and are still held, slot by slot.
func (r *Replica) Appearances() iter.Seq[*Entity] {
	return func(yield func(*Entity) bool) {
		for _, latest := range r.slots {
			for e := latest; e != nil; e = e.earlier {
				if len(e.Samples) > 0 && !yield(e) {
					return
				}
			}
		}
	}
}

func (r *Replica) depart(e *Entity, op wire.Op) {
	if e.Left == 0 {
		e.Left, e.leftArrival = r.header.Frame, r.header.Arrival
	}
	e.Left, e.Destroyed = min(e.Left, r.header.Frame), op == wire.Destroyed
	r.Listener.Departed(e)
}

func (r *Replica) readArrivals() {
	for slot, born, ok := r.Arrival(); ok; slot, born, ok = r.Arrival() {
		e := r.appearance(slot, born)
		switch op := r.Op(wire.Arriving); {
		case e != nil && op == wire.Whole:
			r.readWhole(&r.Decoder, e, r.header.Frame)
		case e != nil && (op == wire.Left || op == wire.Destroyed):
			r.depart(e, op)
		default:
			r.Fail()
		}
	}
}

// An exception is a known slot that does not do as expected.
type exception struct {
	slot int
	op   wire.Op
}

func (r *Replica) readKnown(part wire.Known) {
	exceptions, end := r.readExceptions(part)
	for slot := part.From; slot < end && !r.Failed(); slot++ {
		r.prefetchAfter(slot)
		e, base := r.known(slot)
		if len(exceptions) > 0 && exceptions[0].slot == slot {
			r.readSlot(e, base, exceptions[0].op)
			exceptions = exceptions[1:]
		} else if e != nil && r.expects(e, base, part) {
			r.readSlot(e, base, wire.Delta)
		}
	}
}

// readSlot reads the record of a known slot. base is the index of its newest sample that the server knew of.
func (r *Replica) readSlot(e *Entity, base int, op wire.Op) {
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

// prefetchAfter loads the coming slots into the cache in stages: the entity of a far one, the samples of a nearer one.
func (r *Replica) prefetchAfter(slot int) {
	const lookAhead, inFlight = 3, 3
	if slot+2*lookAhead < len(r.slots) {
		prefetch.Value(r.slots[slot+2*lookAhead])
		if e := r.slots[slot+lookAhead]; e != nil {
			e.Prefetch(codec.MaxBasis + inFlight)
		}
	}
}

// readExceptions also returns the slot at which the packet's part ends.
func (r *Replica) readExceptions(part wire.Known) (exceptions []exception, end int) {
	r.exceptions = r.exceptions[:0]
	for {
		slot, ok := r.Exception()
		if !ok {
			return r.exceptions, len(r.slots)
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
			return r.exceptions, slot
		}
		r.exceptions = append(r.exceptions, exception{slot, op})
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
	_, due := acked.Period(h.BasisFrame, h.Frame)
	return due != 0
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
