package codec

import (
	"unsafe"

	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/history"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/wide"
)

// A Squad writes what Delta would for many records at once, where wide.Supported, for a layout that HasUsual. It takes
// entities that are under way: the present and the basis come from one run of frames with no rest or teleport in it.
// Its steps are those of Survey and Coder.vector, with a set of members wherever those have a branch.
//
//nolint:unused // only the assembly reads most columns
type Squad struct {
	// By member: the samples in its basis, less one, and how far ahead of them it is, in gaps.
	last, gaps wide.Column

	// Of the vector in hand: the sums over its axes, what fromStream makes of them, and the surprise so far.
	rough, bend, speed, moving                           wide.Column
	meanRough, meanBend, toLine, toCurve, damping, blend wide.Column
	missed, expected                                     wide.Column
	// Of the symbol in hand.
	value, widened, chance wide.Column

	axes    [4]squadAxis
	phrases entropy.Phrases
	// live are the members that have needed nothing which only Delta can do, and set those that a routine works on.
	live, set wide.Set

	members int
	quads   []quad
	layout  *schema.Layout
	coder   Coder
	row     []int32
}

// A quad is four lanes of each member's samples: the present, and then the basis.
type quad [1 + MaxBasis][wide.Size][4]int32

// A squadAxis is one lane of the vector in hand.
//
//nolint:unused // only the assembly reads most columns
type squadAxis struct {
	step, last, latest            wide.Column // to the present; the past's first and second difference
	rough, bend, curve, at, slope wide.Column // see trend
	guess, spread                 wide.Column
	moving, changed, mayHalt      wide.Set
	_                             [64 - 3*4]byte // keeps the columns on whole cache lines
}

// Reset empties the squad.
func (s *Squad) Reset() { s.members = 0 }

// Len returns the number of members, which may not pass wide.Size.
func (s *Squad) Len() int { return s.members }

// firstLane returns where a lane's quad begins. It keeps within a stored row.
func (s *Squad) firstLane(lane int) int { return min(lane&^3, s.layout.Width()-4) }

var uneventful = entropy.NewDraft().Flag(false, chanceUnusual).Flag(false, chanceUnusual/2)

// Add takes a track's newest version, against a basis of count versions whose newest is age frames older. All the
// members must have one layout.
func (s *Squad) Add(l *schema.Layout, t *history.Track, age, count int, ticksPerFrame int64) {
	if s.layout != l {
		s.layout = l
		s.quads = append(s.quads, make([]quad, max((l.MotionLanes+3)/4-len(s.quads), 0))...)
	}
	m := uint(s.members) % wide.Size
	s.members++
	gaps := int64(age)
	if count == 1 {
		gaps *= ticksPerFrame
	}
	s.last[m], s.gaps[m] = int64(count-1), min(gaps*one, maxAhead)

	ring, width, present, base := t.Ring(age)
	for lane, end := 0, l.MotionLanes; lane < end; lane += 4 {
		q, first := &s.quads[lane>>2], s.firstLane(lane)
		q[0][m] = *quadAt(ring, present+first)
		q.fill(m, count, ring, base+first, width)
	}
	var changes int32
	for lane := l.MotionLanes; lane < len(l.Lanes); lane++ {
		changes |= ring[present+lane] ^ ring[base+lane]
	}
	if changes != 0 {
		s.startEventful(int(m), ring[present:], ring[base:])
	} else {
		s.phrases.Start(int(m), uneventful)
	}
}

// quadAt is cheaper than slicing.
func quadAt(lanes []int32, at int) *[4]int32 {
	_ = lanes[at+3]
	return (*[4]int32)(unsafe.Pointer(&lanes[at]))
}

// fill copies a member's basis from a ring of rows, going backwards.
func (q *quad) fill(member uint, count int, ring []int32, at, width int) {
	// Most are full and do not wrap. Checking each of their rows would double the cost.
	if oldest := at - (MaxBasis-1)*width; count == MaxBasis && oldest >= 0 {
		rows, member := unsafe.Pointer(&ring[oldest]), member%wide.Size
		_ = ring[at+3]
		row := func(n int) *[4]int32 { return (*[4]int32)(unsafe.Add(rows, 4*n*width)) }
		q[1][member] = *row(7)
		q[2][member] = *row(6)
		q[3][member] = *row(5)
		q[4][member] = *row(4)
		q[5][member] = *row(3)
		q[6][member] = *row(2)
		q[7][member] = *row(1)
		q[8][member] = *row(0)
		return
	}
	for i := 1; i <= count; i++ {
		q[i][member] = *quadAt(ring, at)
		if at -= width; at < 0 {
			at += len(ring)
		}
	}
}

func (s *Squad) startEventful(member int, row, base []int32) {
	c := &s.coder
	s.row = append(s.row[:0], row[:s.layout.Width()]...)
	s.phrases.Start(member, entropy.NewDraft().Flag(true, chanceUnusual))
	s.phrases.Lend(member, &c.Phrase)
	c.optional(0) // samples forgotten
	c.optional(0) // teleports
	c.discretes(s.layout, s.row, base)
	c.Flag(false, chanceEven/2) // resting
	s.phrases.TakeBack(member, &c.Phrase)
}

// EndsAtGap reports whether a forecast looks no further than count samples one frame apart, if the next comes after a
// gap of so many frames. See window.frame.
func EndsAtGap(count, gap int) bool { return count > 2 && gap > 3 }

// Code works out the members' records.
func (s *Squad) Code() {
	s.live = 1<<s.members - 1
	for i := 0; s.live != 0 && i < len(s.layout.Motions); i++ {
		s.vector(&s.layout.Motions[i])
	}
}

// Record follows Code. It appends a member's record to words, or returns false if that takes Delta.
func (s *Squad) Record(member int, words []entropy.Word) ([]entropy.Word, bool) {
	if s.live>>member&1 == 0 {
		return words, false
	}
	return s.phrases.End(member, words), true
}

// Word is a short cut for Record, if the record is one word.
func (s *Squad) Word(member int) (entropy.Word, bool) {
	word, ok := s.phrases.Word(member)
	return word, ok && s.live>>uint(member%wide.Size)&1 != 0
}

func (s *Squad) vector(m *schema.Motion) {
	_, spare := strideOf(m)
	axes, span := s.axes[:m.Lanes], int64(spanOf(s.layout.Lanes[m.Lane]))
	for n := range axes {
		lane := m.Lane + n
		wideMeasure(s, &axes[n], &s.quads[lane/4], lane-s.firstLane(lane), spare, n > 0)
	}
	widePool(s)
	for n := 0; n < len(axes) && s.live != 0; n++ {
		a := &axes[n]
		wideForecast(s, a)
		if a.mayHalt &= a.moving & s.live; a.mayHalt != 0 {
			s.phrases.Flag(a.mayHalt, &a.changed, &chanceToGoOn)
		}
		s.axis(a, a.moving&^(a.mayHalt&^a.changed), spare, span)
	}
	for n := range axes {
		a := &axes[n]
		if still := s.live &^ a.moving; still != 0 {
			wideWakeChance(s)
			s.phrases.Flag(still, &a.changed, &s.chance)
			s.axis(a, still&a.changed, spare, span)
		}
	}
}

func (s *Squad) axis(a *squadAxis, members wide.Set, spare uint, span int64) {
	if s.set = members & s.live; s.set != 0 {
		wideSurprise(s, a, spare, span)
	}
	if members &= s.live; members != 0 {
		s.phrases.Near(members, &s.value, &a.guess, &s.widened)
	}
}

var chanceToGoOn = func() (all wide.Column) {
	for m := range all {
		all[m] = chanceEven * 5 / 4
	}
	return all
}()

// A squadTable holds, for the vector routines, what depends on the number of samples, less one, or of moving axes.
//
//nolint:unused // only the assembly reads it
type squadTable struct {
	lag, perRough, perBend, perCurve, perCount, perMoment [MaxBasis]int64
	doubt, spread, wakeChance, perAxis                    [MaxBasis]int64
}

//nolint:unused // only the assembly reads it
var squadTables = func() (t squadTable) {
	for i, shape := range windowShapes[1:] {
		t.lag[i], t.perRough[i], t.perBend[i] = int64(shape.lag), shape.perRough, shape.perBend
		t.perCurve[i], t.perCount[i], t.perMoment[i] = shape.perCurve, shape.perCount, shape.perMoment
		t.doubt[i], t.spread[i], t.wakeChance[i] = shape.doubt, 3*one/16, int64(wakeChances[i+1])
	}
	t.spread[0] = spreadFresh
	copy(t.perAxis[:], perAxis[:])
	return t
}()
