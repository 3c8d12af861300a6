package snapshot

import "math"

// Repairing a loss takes a round trip. That goes unseen while later records follow, so the last of a run is repeated.

// A final record (a spawn, a change at rest, a departure) is repeated on links that lose this much.
const repeatOnceAtLoss, repeatTwiceAtLoss = 0.03, 0.15

// A client that misses a stop or a sharp turn carries on through the wall, so those are repeated on any link.
const (
	// A turn is sharp if the error has jumped to this many times the tolerance.
	sharpTurn = 2
	// They are repeated twice on a link that has lately lost a packet.
	recentLoss = 0.001
	// They may take a share of what is sent, which grows with the loss, and a few bytes a second for a small view.
	// Unused bytes are saved up to a limit.
	repeatShare, repeatSharePerLoss = 0.01, 3
	repeatBytesPerSecond            = 64
	maxRepeatCredit                 = 256
	standsOut                       = 3 // times the usual urgency
	repeatOverhead                  = 3 // bytes to name its slot, and then that it has no record
)

// A repeatBudget says whether all turns can be repeated. In a crowd they cannot, and then only those that stand out are.
// Repeating some of the rest would cost much time, and promise nothing.
type repeatBudget struct {
	demand       float64 // bytes, less those earned
	bytesSent    int64   // as of the last frame
	usualUrgency float32
}

func (b *repeatBudget) allows(bytes int, urgency float32) bool {
	b.demand += float64(bytes)
	b.usualUrgency += (urgency - b.usualUrgency) / 16
	return b.demand <= maxRepeatCredit || urgency > standsOut*b.usualUrgency
}

// planRepeats follows the frame's records.
func (s *Sender) planRepeats(w *Worker) {
	loss, b := s.Path().Loss, &s.repeatBudget
	earned := float64(s.BytesSent-b.bytesSent)*(repeatShare+repeatSharePerLoss*loss) + repeatBytesPerSecond/float64(w.Cadence.SendRate)
	b.demand, b.bytesSent = min(max(b.demand-earned, 0), 2*maxRepeatCredit), s.BytesSent

	for n := range s.groups {
		g, p := &s.groups[n], &w.plans[n]
		changes := p.written & (g.stale | g.forced)
		// A record with no change is a repeat, and so is one that goes on moving after a turn.
		anew := changes & (p.resting | g.leaving | ^g.known)
		for slot := range members(n, p.written&g.repeating&^anew) {
			s.slots[slot].repeats--
			g.repeating &^= oneIf(s.slots[slot].repeats == 0) << (slot % 64)
		}
		final := anew * oneIf(loss >= repeatOnceAtLoss)
		for slot := range members(n, final) {
			s.slots[slot].repeats = uint8(1 + oneIf(loss >= repeatTwiceAtLoss))
		}
		turns := (changes&g.moving&p.resting | s.sharpTurns(w, n, changes)) &^ g.leaving
		g.repeating, g.moving = g.repeating&^anew|final, g.moving&^p.written|p.written&g.announced&^p.resting
		for slot := range members(n, turns*oneIf(!s.wantsMore)) {
			s.repeatTurn(w, slot, uint8(1+oneIf(loss >= recentLoss)))
		}
	}
}

// sharpTurns returns those of a set whose position on the client has gone far beyond the tolerance in one frame.
func (s *Sender) sharpTurns(w *Worker, n int, set uint64) (sharp uint64) {
	t := &s.Tolerance
	if !t.set() {
		return 0
	}
	g, errors, bound := &s.groups[n], (*[64]pictureError)(w.errors[n*64:]), float32(sharpTurn*t.Distance)
	for i := range members(0, set&w.plans[n].estimated&g.known&^(g.waiting|g.forced)) {
		sharp |= oneIf(errors[i].distance > bound) << i
	}
	if t.GrowsEvery > 0 && sharp != 0 {
		s.Distances2(w.World, n*64, sharp, &w.distances2)
		for i := range members(0, sharp) {
			sharp &^= oneIf(errors[i].distance <= bound*t.scaleAt(w.distances2[i])) << i
		}
	}
	return sharp
}

// repeatTurn plans a slot's repeats, if the budget allows them.
func (s *Sender) repeatTurn(w *Worker, slot int, repeats uint8) {
	info, half := &w.World.CullInfo[s.subjects[slot].index()], s.halfImportanceAt()
	nearness := half / (half + float32(math.Sqrt(float64(s.Distance2(w.World, s.Visible[slot].Entity)))))
	bytes := int(repeats) * (bytesOf(w.costOf(slot)) + repeatOverhead)
	if !s.repeatBudget.allows(bytes, (info.LastMove()+baseWeight)*info.Priority*nearness) {
		return
	}
	g, bit := s.groupOf(slot)
	g.repeating |= bit
	s.slots[slot].repeats = repeats + uint8(oneIf(g.moving&bit != 0)) // a velocity takes two samples
}
