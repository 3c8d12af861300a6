package wire

import "github.com/afterimage/afterimage/internal/protocol/entropy"

// An Op says what a packet holds for one slot.
type Op uint8

// The ops.
const (
	Absent    Op = iota
	Delta        // a state against the basis
	OnCourse     // the same, and the client's extrapolation was good until the frame before
	Whole        // a state on its own
	Left         // out of view
	Destroyed    // gone from the world
	End          // the packet is full
	// The same as Delta and OnCourse, followed by the references.
	DeltaWithRefs
	OnCourseWithRefs
	opCount
)

// DeltaOp returns the op of a delta record.
func DeltaOp(onCourse, withRefs bool) Op {
	return [...]Op{Delta, OnCourse, DeltaWithRefs, OnCourseWithRefs}[bit(onCourse)+2*bit(withRefs)]
}

// A Situation is what both ends expected of a slot.
type Situation uint8

// The situations.
const (
	Unexpected Situation = iota // known, and expected to be Absent
	Expected                    // known, and expected to have a Delta
	Arriving                    // not known yet
	situations
)

// opOrders lists the ops from likely to unlikely.
var opOrders = [situations][opCount]Op{
	Unexpected: {OnCourse, Delta, Left, Whole, Destroyed, OnCourseWithRefs, DeltaWithRefs, End, Absent},
	Expected:   {Absent, OnCourse, Left, Whole, Destroyed, DeltaWithRefs, OnCourseWithRefs, End, Delta},
	Arriving:   {Whole, Left, Destroyed, Absent, Delta, OnCourse, DeltaWithRefs, OnCourseWithRefs, End},
}

// Op writes a slot's op.
func (w *Writer) Op(s Situation, op Op) {
	for rank, candidate := range opOrders[s][:opCount-1] {
		if w.Flag(&w.Model.ops[s][rank], candidate == op) {
			return
		}
	}
}

// Op reads a slot's op.
func (r *Reader) Op(s Situation) Op {
	for rank, candidate := range opOrders[s][:opCount-1] {
		if r.Flag(&r.Model.ops[s][rank]) {
			return candidate
		}
	}
	return opOrders[s][opCount-1]
}

// Arrival announces a record for a slot that is not known as of the basis. The slot and the frame in which it was
// given out name one appearance of an entity.
func (w *Writer) Arrival(slot int, born int64) {
	w.Flag(&w.Model.arrival, true)
	w.skip(&w.Model.arrivalSkip, slot-w.next)
	w.next = slot + 1
	w.long(&w.Model.age, uint64(w.Model.Frame-born))
}

// EndArrivals follows the last arrival.
func (w *Writer) EndArrivals() { w.Flag(&w.Model.arrival, false) }

// Arrival reads the next arrival, if there is one.
func (r *Reader) Arrival() (slot int, born int64, ok bool) {
	if !r.Flag(&r.Model.arrival) {
		return 0, 0, false
	}
	slot = r.next + r.skip(&r.Model.arrivalSkip)
	age := r.long(&r.Model.age)
	r.next = slot + 1
	if slot >= MaxSlots || age >= uint64(r.Model.Frame) {
		r.Fail()
	}
	return slot, r.Model.Frame - int64(age), !r.Failed()
}

// Known describes the part of a packet for the slots that the client is known to have. It lists the exceptions, and
// then the records in slot order, so a slot that does as expected costs nothing to name.
type Known struct {
	From int // the first slot
	// Periodic says to expect a Delta by Acked.Period, and not of the slots that had a record in the basis's frame.
	Periodic bool
}

// NoKnown ends a packet that has nothing for the known slots.
func (w *Writer) NoKnown() { w.Flag(&w.Model.known, false) }

// Known starts the part.
func (w *Writer) Known(k Known) {
	w.Flag(&w.Model.known, true)
	w.Flag(&w.Model.period, k.Periodic)
	if w.Flag(&w.Model.resumes, k.From > 0) {
		w.Bits(uint32(min(k.From, wideSlots)), 16)
		w.widen(k.From)
	}
	w.next, w.later = k.From, 0
}

// Known reads the start of the part, if the packet has it.
func (r *Reader) Known() (k Known, ok bool) {
	if !r.Flag(&r.Model.known) {
		return k, false
	}
	k.Periodic = r.Flag(&r.Model.period)
	if r.Flag(&r.Model.resumes) {
		k.From = r.widen(r.Bits(16))
	}
	r.next, r.later = k.From, 0
	return k, true
}

// MaxExceptionBytes bounds what naming a slot and its op can cost.
const MaxExceptionBytes = (int(opCount)*entropy.MaxFlagBits + 24 + 7) / 8

// Exception names the next slot that does not do as expected. Its Op follows.
func (w *Writer) Exception(slot int) {
	w.Flag(&w.Model.exception[w.later&1], true)
	w.skip(&w.Model.skip, slot-w.next)
	w.next, w.later = slot+1, 1
}

// EndExceptions follows the last exception, unless that was an End.
func (w *Writer) EndExceptions() { w.Flag(&w.Model.exception[w.later&1], false) }

// Exception reads the next exception's slot, if there is one.
func (r *Reader) Exception() (slot int, ok bool) {
	if !r.Flag(&r.Model.exception[r.later&1]) {
		return 0, false
	}
	slot = r.next + r.skip(&r.Model.skip)
	r.next, r.later = slot+1, 1
	return slot, !r.Failed()
}

// A count of slots takes 16 bits. The greatest says that the count follows in 24, which a playback needs.
const wideSlots = 1<<16 - 1

func (w *Writer) skip(mean *entropy.Mean, slots int) {
	w.Rice(mean, uint32(min(slots, wideSlots)))
	w.widen(slots)
}

func (r *Reader) skip(mean *entropy.Mean) int { return r.widen(r.Rice(mean)) }

func (w *Writer) widen(slots int) {
	if slots >= wideSlots {
		w.Bits(uint32(slots), 24)
	}
}

func (r *Reader) widen(slots uint32) int {
	if slots == wideSlots {
		return int(r.Bits(24))
	}
	return int(slots)
}
