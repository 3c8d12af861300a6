package wire

import (
	"math/bits"

	"github.com/afterimage/afterimage/internal/entropy"
)

// An Op says what a packet holds for one slot.
type Op uint8

// The ops.
const (
	Absent    Op = iota
	Delta        // a state against the basis
	OnCourse     // the same, and the client's picture was good until the frame before
	Whole        // a state on its own
	Left         // out of view
	Destroyed    // gone from the world
	End          // the packet is full
	opCount
)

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
	Unexpected: {OnCourse, Delta, Left, Whole, Destroyed, End, Absent},
	Expected:   {Absent, OnCourse, Left, Whole, Destroyed, End, Delta},
	Arriving:   {Whole, Left, Destroyed, Absent, Delta, OnCourse, End},
}

// Op writes a slot's op.
func (w *Writer) Op(s Situation, op Op) {
	for rank, candidate := range opOrders[s][:opCount-1] {
		if w.Flag(&w.Model.ops[s][rank], candidate == op); candidate == op {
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
	w.Count(&w.Model.slot, uint32(slot))
	w.long(&w.Model.age, uint64(w.Model.Frame-born))
}

// EndArrivals follows the last arrival.
func (w *Writer) EndArrivals() { w.Flag(&w.Model.arrival, false) }

// Arrival reads the next arrival, if there is one.
func (r *Reader) Arrival() (slot int, born int64, ok bool) {
	if !r.Flag(&r.Model.arrival) {
		return 0, 0, false
	}
	index, age := r.Count(&r.Model.slot), r.long(&r.Model.age)
	if index >= MaxSlots || age >= uint64(r.Model.Frame) {
		r.Fail()
	}
	return int(index), r.Model.Frame - int64(age), !r.Failed()
}

// Acked is the frames of one slot that the server knows the client to have.
type Acked struct {
	Newest int64  // or 0
	Frames uint64 // bit i stands for frame Newest-i
}

// Add notes one more frame.
func (a *Acked) Add(frame int64) {
	if frame > a.Newest {
		a.Newest, a.Frames = frame, a.Frames<<uint64(frame-a.Newest)|1
	} else {
		a.Frames |= 1 << uint64(a.Newest-frame)
	}
}

// MaxBeat is the longest gap between updates that counts as a rhythm.
const MaxBeat = 31

// Streams is one guess at whether a slot has a Delta in a packet: it had a record in the basis's frame.
func (a Acked) Streams(basisFrame int64) bool { return a.Newest >= basisFrame }

// Beat returns the gap at which a slot has been updated up to the basis's frame, or 0 if it keeps no rhythm.
func (a Acked) Beat(basisFrame int64) int64 {
	gap := bits.TrailingZeros64(a.Frames>>1) + 1
	if gap > MaxBeat || basisFrame-a.Newest >= int64(gap) || gap > 1 && bits.TrailingZeros64(a.Frames>>(gap+1))+1 != gap {
		return 0
	}
	return int64(gap)
}

// OnBeat is the other guess: the slot keeps a rhythm, and this frame is its turn.
func (a Acked) OnBeat(basisFrame, frame int64) bool {
	beat := a.Beat(basisFrame)
	return beat == 1 || beat > 1 && (frame-a.Newest)%beat == 0
}

// Known describes the part of a packet for the slots that the client is known to have. It lists the surprises, and
// then the records in slot order, so a slot that does as expected costs nothing to name.
type Known struct {
	From int // the first slot
	// ByRhythm says to expect by OnBeat, and not by Streams.
	ByRhythm bool
}

// NoKnown ends a packet that has nothing for the known slots.
func (w *Writer) NoKnown() { w.Flag(&w.Model.known, false) }

// Known starts the part.
func (w *Writer) Known(k Known) {
	w.Flag(&w.Model.known, true)
	w.Flag(&w.Model.rhythm, k.ByRhythm)
	if w.Flag(&w.Model.resumes, k.From > 0); k.From > 0 {
		w.Bits(uint32(k.From), 16)
	}
	w.next, w.any = k.From, false
}

// Known reads the start of the part, if the packet has it.
func (r *Reader) Known() (k Known, ok bool) {
	if !r.Flag(&r.Model.known) {
		return k, false
	}
	if k.ByRhythm = r.Flag(&r.Model.rhythm); r.Flag(&r.Model.resumes) {
		k.From = int(r.Bits(16))
	}
	r.next, r.any = k.From, false
	return k, true
}

// MaxSurpriseBytes bounds what naming a slot and its op can cost.
const MaxSurpriseBytes = (int(1+17+1+opCount-1)*entropy.MaxFlagBits + 16 + 7) / 8

func (m *Model) surpriseOdds(later bool) *entropy.Odds {
	if later {
		return &m.laterSurprise
	}
	return &m.firstSurprise
}

// Surprise names the next slot that does not do as expected. Its Op follows.
func (w *Writer) Surprise(slot int) {
	w.Flag(w.Model.surpriseOdds(w.any), true)
	w.Count(&w.Model.skip, uint32(slot-w.next))
	w.next, w.any = slot+1, true
}

// EndSurprises follows the last surprise, unless that was an End.
func (w *Writer) EndSurprises() { w.Flag(w.Model.surpriseOdds(w.any), false) }

// Surprise reads the next surprising slot, if there is one.
func (r *Reader) Surprise() (slot int, ok bool) {
	if !r.Flag(r.Model.surpriseOdds(r.any)) {
		return 0, false
	}
	slot = r.next + int(min(r.Count(&r.Model.skip), MaxSlots))
	r.next, r.any = slot+1, true
	return slot, !r.Failed()
}
