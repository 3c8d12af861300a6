// Package wire is the packet format, as docs/protocol.md describes it. Each part's writer stands beside its reader.
package wire

import (
	"math/bits"

	"github.com/afterimage/afterimage/internal/entropy"
)

// Version changes with anything that a peer could notice in the format or its models.
const Version = 1

// MaxSlots is the most entities that one client can see at once.
const MaxSlots = 1 << 16

// A Model is the state that a packet is coded with. Each packet starts from the Model that its basis ended with,
// which both ends have whatever was lost. It learns only from this client's own packets, so it can leak nothing.
type Model struct {
	Frame  int64
	Status Status

	ops                       [contexts][commonOps]entropy.Odds
	rareOps                   [len(opOrders[0]) - 1 - commonOps]entropy.Odds
	seq, frame, slot, age, id entropy.Tally
	extras, segment, arrival  entropy.Odds
	known, resumes            entropy.Odds
}

// NewModel returns the Model of packet 0.
func NewModel() Model {
	const seldom, mostly = entropy.Even / 8, entropy.Even / 8 * 15
	tally := entropy.NewTally()
	m := Model{
		seq: tally, frame: tally, slot: tally, age: tally, id: tally,
		extras: seldom, segment: seldom, arrival: seldom, known: mostly, resumes: seldom,
	}
	for c := range m.ops {
		m.ops[c] = [...]entropy.Odds{mostly, entropy.Even, entropy.Even}
	}
	for i := range m.rareOps {
		m.rareOps[i] = entropy.Even
	}
	return m
}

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
)

// A Context groups the slots whose ops are alike.
type Context uint8

const (
	commonOps = 3
	ageGroups = 9
	rhythms   = 3
	// Streaming is the Context of a slot that was in the basis frame and the one before.
	Streaming Context = 0
	// Arriving is the Context of a slot that is not known yet.
	Arriving Context = ageGroups * rhythms
	contexts         = Arriving + 1
)

// opOrders lists the ops from likely to unlikely: for Streaming, for other known slots, and for Arriving.
var opOrders = [3][7]Op{
	{Delta, Absent, OnCourse, Whole, Left, Destroyed, End},
	{Absent, OnCourse, Delta, Whole, Left, Destroyed, End},
	{Whole, Left, Destroyed, Absent, Delta, OnCourse, End},
}

// ContextOf places a known slot by its newest acknowledged frame and the gap before that, 64 if there is none.
func ContextOf(frame, basisFrame, newest, gap int64) Context {
	age := Context(min(bits.Len64(uint64(max(basisFrame-newest, 0))), ageGroups-1))
	switch {
	case gap == 1:
		return age * rhythms
	case gap < 64 && age < ageGroups-1 && uint32(frame-newest)%uint32(gap) == 0:
		return age*rhythms + 1
	}
	return age*rhythms + 2
}

func (m *Model) opOdds(c Context, rank int) *entropy.Odds {
	if rank < commonOps {
		return &m.ops[c][rank]
	}
	return &m.rareOps[rank-commonOps]
}

func orderOf(c Context) *[7]Op {
	switch c {
	case Streaming:
		return &opOrders[0]
	case Arriving:
		return &opOrders[2]
	}
	return &opOrders[1]
}

// A Writer writes a server's packet. The order is Header, Extras, segments, arrivals, then the known slots.
type Writer struct {
	entropy.Encoder
	Model *Model
}

// A Reader reads what a Writer wrote.
type Reader struct {
	entropy.Decoder
	Model *Model
}

// Op writes a slot's op.
func (w *Writer) Op(c Context, op Op) {
	order := orderOf(c)
	for rank := range len(order) - 1 {
		if w.Flag(w.Model.opOdds(c, rank), order[rank] == op); order[rank] == op {
			return
		}
	}
}

// Op reads a slot's op.
func (r *Reader) Op(c Context) Op {
	order := orderOf(c)
	for rank := range len(order) - 1 {
		if r.Flag(r.Model.opOdds(c, rank)) {
			return order[rank]
		}
	}
	return End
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

// Known says whether ops follow for the known slots, and from which slot on.
func (w *Writer) Known(follow bool, from int) {
	if w.Flag(&w.Model.known, follow); !follow {
		return
	}
	if w.Flag(&w.Model.resumes, from > 0); from > 0 {
		w.Bits(uint32(from), 16)
	}
}

// Known reads what Writer.Known wrote.
func (r *Reader) Known() (from int, follow bool) {
	if follow = r.Flag(&r.Model.known); follow && r.Flag(&r.Model.resumes) {
		from = int(r.Bits(16))
	}
	return from, follow
}

// longCount is the Count that says a 62-bit number follows, in two halves.
const longCount = 1<<31 - 1

func (w *Writer) long(t *entropy.Tally, v uint64) {
	if w.Count(t, uint32(min(v, longCount))); v >= longCount {
		w.Count(t, uint32(v>>31))
		w.Count(t, uint32(v&longCount))
	}
}

func (r *Reader) long(t *entropy.Tally) uint64 {
	if v := r.Count(t); v != longCount {
		return uint64(v)
	}
	return uint64(r.Count(t)&longCount)<<31 | uint64(r.Count(t)&longCount)
}
