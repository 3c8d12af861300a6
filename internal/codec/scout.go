package codec

import (
	"math"

	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/wide"
)

// A Scout surveys many bases at once, for a reader: a forecast needs nothing of the record. It takes steady ones, of
// MaxBasis evenly spaced samples with no rest or teleport among them, in a layout that HasUsual.
//
// Call Add for each, then Survey, then Read for each, then Reset.
type Scout struct {
	squad   Squad
	lanes   []scoutLane
	members [wide.Size]scoutMember
	count   int
	basis   Basis
	outlook Outlook
}

type scoutMember struct {
	layout *schema.Layout
	rows   []int32
}

// A scoutLane is the forecasts of one lane.
type scoutLane struct {
	guess, spread   wide.Column
	moving, mayHalt wide.Set
}

// Reset empties the scout.
func (s *Scout) Reset() { s.count, s.squad.live = 0, 0 }

// Add takes a basis's rows, end to end and oldest first, and by how many of their gaps the record is ahead of them.
// The rows must stay as they are until Read. It returns the member's number, which must be below wide.Size.
func (s *Scout) Add(l *schema.Layout, rows []int32, gaps int64) (member int) {
	m, squad := uint(s.count)%wide.Size, &s.squad
	s.members[m] = scoutMember{l, rows}
	s.count++
	squad.last[m], squad.gaps[m] = MaxBasis-1, min(gaps, maxAhead/one)*one
	if squad.layout != l {
		if !wide.Supported || squad.live != 0 || l.Width() < 4 {
			return int(m) // Read surveys it alone
		}
		squad.layout = l
		squad.quads = append(squad.quads, make([]quad, max((l.MotionLanes+3)/4-len(squad.quads), 0))...)
		s.lanes = append(s.lanes, make([]scoutLane, max(l.MotionLanes-len(s.lanes), 0))...)
	}
	squad.live |= 1 << m
	width := len(rows) / MaxBasis
	for lane := 0; lane < l.MotionLanes; lane += 4 {
		squad.quads[lane/4].fill(m, MaxBasis, rows, len(rows)-width+squad.firstLane(lane), width)
	}
	return int(m)
}

// Survey works out the forecasts that vector routines can.
func (s *Scout) Survey() {
	squad := &s.squad
	for i := 0; squad.live != 0 && i < len(squad.layout.Motions); i++ {
		m := &squad.layout.Motions[i]
		_, spare := strideOf(m)
		for n := range m.Lanes {
			lane := m.Lane + n
			wideMeasure(squad, &squad.axes[n], &squad.quads[lane/4], lane-squad.firstLane(lane), spare, n > 0)
		}
		widePool(squad)
		for n := 0; n < m.Lanes && squad.live != 0; n++ {
			a, into := &squad.axes[n], &s.lanes[m.Lane+n]
			wideForecast(squad, a)
			into.guess, into.spread, into.moving, into.mayHalt = a.guess, a.spread, a.moving, a.mayHalt
		}
	}
}

// Read is a short cut for reading a member's Delta that is not OnCourse, and ending its phrase. If the record is not
// Usual, it returns false and leaves the decoder where it was.
func (s *Scout) Read(member int, from *entropy.Decoder, row []int32) bool {
	skim := from.Skim().Unset(chanceUnusual).Unset(chanceUnusual / 2)
	if skim.Failed() {
		return false
	}
	at := uint(member) % wide.Size
	l, rows, o := s.members[at].layout, s.members[at].rows, &s.outlook
	var ahead lead // the vector routines have applied it
	if s.squad.live>>at&1 != 0 {
		s.collect(at, l)
	} else {
		ahead = s.surveyAlone(at)
	}
	copy(row, rows[len(rows)-len(rows)/MaxBasis:])
	return readUsual(skim, l, row, o, &ahead).Finish(from)
}

func (s *Scout) collect(member uint, l *schema.Layout) {
	o := &s.outlook
	if len(o.Axes) < l.MotionLanes {
		o.Axes = make([]Axis, l.MotionLanes)
	}
	o.count, o.sparse = MaxBasis, false
	for n := range l.MotionLanes {
		a, lane := &o.Axes[n], &s.lanes[n]
		a.at, a.spread = lane.guess[member], int32(min(lane.spread[member], math.MaxInt32))
		a.moving, a.halted = lane.moving>>member&1 != 0, lane.mayHalt>>member&1 != 0
	}
}

func (s *Scout) surveyAlone(member uint) lead {
	rows, b := s.members[member].rows, &s.basis
	for age := range MaxBasis {
		b.Rows[age], b.Ticks[age] = rows[(MaxBasis-1-age)*(len(rows)/MaxBasis):], int64(-age)
	}
	b.Usable = MaxBasis
	s.squad.coder.Survey(&s.outlook, s.members[member].layout, b)
	return s.outlook.lead(s.squad.gaps[member] / one)
}

// readUsual mirrors Usual, after its first flags. It moves row on from the base.
func readUsual(skim entropy.Skim, l *schema.Layout, row []int32, o *Outlook, ahead *lead) entropy.Skim {
	for i := range l.Motions {
		m := &l.Motions[i]
		_, spare := strideOf(m)
		var s surprise
		var still int
		axes := o.Axes[m.Lane:][:m.Lanes]
		values, lane := row[m.Lane:][:len(axes)], &l.Lanes[m.Lane] // all have its bounds
		for n := range axes {
			a := &axes[n]
			if !a.moving {
				still++
				continue
			}
			guess, spread := a.forecast(ahead)
			widened := s.widen(spread)
			var step int64
			skim, step = skim.Near(guess, widened)
			v := wrap(values[n]+int32(step), spare)
			if a.mayHalt(spread) || isHopeless(widened, lane) || v < lane.Min || v > lane.Max {
				return entropy.Skim{}
			}
			s.note(step<<oneShift-guess, spread)
			values[n] = v
		}
		for range still {
			skim = skim.Unset(o.wakeChance(s))
		}
	}
	return skim
}
