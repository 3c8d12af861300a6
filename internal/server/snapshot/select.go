package snapshot

import (
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/server/world"
)

// gatherChanges starts the frame's plans, and marks the slots that have changed as stale.
func (s *Sender) gatherChanges(w *Worker) {
	w.plans = slices.Grow(w.plans[:0], len(s.groups))[:len(s.groups)]
	w.records = slices.Grow(w.records[:0], len(s.subjects))[:len(s.subjects)]
	clear(w.plans)
	for n := range s.groups {
		g, p, subjects := &s.groups[n], &w.plans[n], (*[64]subject)(s.subjects[n*64:])
		var all world.Changes
		p.changed, p.resting, all = gatherPublic(w.World.Changes, subjects)
		p.changed, p.resting = p.changed&^g.special, p.resting&^g.special
		for i := range members(0, g.special) {
			changes := w.World.ChangesFor(subjects[i].index(), subjects[i].viewer(), w.Frame)
			p.changed, p.resting = p.changed|uint64(changes&1)<<i, p.resting|oneIf(changes&world.Resting != 0)<<i
		}
		g.stale, g.slowed = g.stale|p.changed, g.slowed&^p.changed
		for i := 0; all >= world.NewRefs && i < len(subjects); i++ {
			changes := w.World.Changes[subjects[i].index()]
			g.slowed |= oneIf(changes&world.Slowed != 0) << i
			if changes&world.NewRefs != 0 {
				s.translateRefs(w, n*64+i)
			}
		}
	}
	s.relink(w)
}

// gatherPublic returns the changes that a stranger sees as sets, and their union. It runs for every slot in every
// frame, so it takes eight at a time.
func gatherPublic(changes []world.Changes, subjects *[64]subject) (changed, resting uint64, all world.Changes) {
	const lowBits, collect = 0x0101010101010101, 0x0102040810204080
	var union uint64
	for first := 0; first < len(subjects); first += 8 {
		s := (*[8]subject)(subjects[first:])
		of := func(i int) uint64 { return uint64(changes[s[i].index()]) << (8 * i) }
		eight := of(0) | of(1) | of(2) | of(3) | of(4) | of(5) | of(6) | of(7)
		changed, union = changed>>8|eight&lowBits*collect&(0xff<<56), union|eight
		resting = resting>>8 | eight/uint64(world.Resting)&lowBits*collect&(0xff<<56)
	}
	union |= union >> 32
	union |= union >> 16
	return changed, resting, world.Changes(union | union>>8)
}

// selectDue works out which slots should have a record, and of which kind.
func (s *Sender) selectDue(w *Worker) {
	for n := range s.groups {
		g, p := &s.groups[n], &w.plans[n]
		for slot := range members(n, g.heartbeat) {
			heartbeat := int64(s.Visible[slot].Entity.Kind.Heartbeat)
			p.whole |= (turns(w.Frame, n, heartbeat) | missedTurns(w.Frame, n, heartbeat, w.Shed.Period)) & (1 << (slot % 64))
		}
		p.due = (g.forced | g.repeating&^p.shed*oneIf(!s.wantsMore) | p.whole) &^ g.pinned
		p.optional = g.stale &^ (p.due | g.pinned)
		p.toEstimate = p.optional * oneIf(s.Tolerance.set())
		s.stopRunning(n, g.relinked&p.toEstimate)
		for slot := range members(n, g.relinked&p.toEstimate) { // no tolerance covers references
			p.toEstimate &^= oneIf(s.refs[slot].changed > s.slots[slot].sent) << (slot % 64)
		}
	}
	if s.Tolerance.set() {
		s.estimateErrors(w)
	}
	factor := w.Policy.factor(s.inView, w.World.Len())
	allPaced := factor > 1 || len(w.Policy.Tiers) > 0
	for n := range s.groups {
		g, p := &s.groups[n], &w.plans[n]
		changed := p.optional
		if s.Tolerance.set() {
			changed &^= s.tolerated(w, n, p.toEstimate)
		}
		p.held = s.outOfTurn(w, n, changed&(g.slowed|-oneIf(allPaced)), factor)
		changed &^= p.held
		starts := g.forced & p.changed &^ g.moving // just as a lost record is resent
		// A predicted entity goes in every frame while it has changes, so after a pause it had none until now.
		p.due, p.onCourse = p.due|changed, (changed|starts|g.predicted)&^(g.waiting|g.sentLast|p.wasDeferred&^p.toEstimate)
	}
}

// tolerated returns those of a set whose picture on the client is good enough.
func (s *Sender) tolerated(w *Worker, n int, set uint64) (good uint64) {
	t, errors := &s.Tolerance, (*[64]pictureError)(w.errors[n*64:])
	distance, radians := float32(t.Distance), float32(t.Radians)
	if t.GrowsEvery == 0 {
		for i := len(errors) - 1; i >= 0; i-- {
			good = good<<1 | errors[i].within(distance, radians)
		}
		return good & set
	}
	s.Distances2(w.World, n*64, set, &w.distances2)
	for i := range members(0, set) {
		scale := t.scaleAt(w.distances2[i])
		good |= errors[i].within(distance*scale, radians*scale) << i
	}
	return good
}

// outOfTurn returns those of a set that must wait for their interval.
func (s *Sender) outOfTurn(w *Worker, n int, set uint64, factor int32) (held uint64) {
	g, tiers := &s.groups[n], w.Policy.Tiers
	set &^= g.overdue
	if set == 0 {
		return 0
	}
	if len(tiers) > 0 {
		s.Distances2(w.World, n*64, set, &w.distances2)
	}
	for i := range members(0, set&g.slowed) {
		interval := w.Policy.interval(w.World.CullInfo[s.subjects[n*64+i].index()].Interval, w.distances2[i])
		held |= s.hold(w, n, 1<<i, int64(interval)*int64(factor))
	}
	set &^= g.slowed
	for _, t := range tiers {
		beyond := set & beyond(&w.distances2, t.Beyond2)
		held, set = held|s.hold(w, n, beyond, int64(t.Interval)*int64(factor)), set&^beyond
	}
	return held | s.hold(w, n, set, int64(factor))
}

// hold is outOfTurn for one interval. A slot whose interval keeps changing could miss every turn, so waits count too.
func (s *Sender) hold(w *Worker, n int, set uint64, interval int64) (held uint64) {
	held = set &^ turns(w.Frame, n, interval)
	if w.Shed.Level > 0 {
		held &^= missedTurns(w.Frame, n, interval, w.Shed.Period)
		held &^= missedTurns(w.Frame, n, interval, w.Shed.FullPeriod) & s.groups[n].far
	}
	for i := range members(0, held&s.groups[n].waiting) {
		held &^= oneIf(s.waited(n*64+i, w.Frame) >= interval) << i
	}
	return held
}

func beyond(distances2 *[64]float32, bound float32) (set uint64) {
	for i := len(distances2) - 1; i >= 0; i-- { // floats that are not negative compare as their bits do
		set = set<<1 | uint64((math.Float32bits(bound)-math.Float32bits(distances2[i]))>>31)
	}
	return set
}

// waited returns for how many frames before one a slot has been waiting.
func (s *Sender) waited(slot int, frame int64) int64 {
	return int64(uint32(frame)-s.slots[slot].dueSince) * int64(s.groups[slot>>6].waiting>>(slot&63)&1)
}

// LongestWait returns the most frames for which an entity in view has now been due an update without getting one.
func (s *Sender) LongestWait() (frames int) {
	for n := range s.groups {
		for slot := range members(n, s.groups[n].waiting&^s.groups[n].leaving) {
			frames = max(frames, int(s.waited(slot, s.lastFrame+1)))
		}
	}
	return frames
}
