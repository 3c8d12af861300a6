package snapshot

// A final record (a spawn, a rest, a departure) is repeated at once on links that lose this much.
const repeatOnceAtLoss, repeatTwiceAtLoss = 0.03, 0.15

// commit notes what the frame's packets and transfers held. What was due and is in neither waits.
func (s *Sender) commit(w *Worker) {
	loss := s.Path().Loss
	repeats := uint8(oneIf(loss >= repeatOnceAtLoss) + oneIf(loss >= repeatTwiceAtLoss))
	for n := range s.groups {
		g, p := &s.groups[n], &w.plans[n]
		s.planRepeats(w, n, repeats)
		sent := p.written | p.transferred
		s.stopRunning(n, ^sent)
		g.running = sent & g.sentLast
		for slot := range members(n, sent&^g.running) {
			s.slots[slot].setSent(w.Frame)
		}
		waiting := (p.due | p.held) &^ sent
		for slot := range members(n, waiting&^g.waiting) {
			s.slots[slot].dueSince = uint32(w.Frame)
		}
		g.waiting, g.overdue, g.sentLast, g.announced = waiting, p.due&^sent, sent, g.announced|sent
		g.stale, g.forced, g.bulky = g.stale&^sent, g.forced&^sent, g.bulky&^p.written
		g.behind |= g.stale | p.transferred
		if w.firstPacket != nil {
			w.firstPacket.groups[n].behind, g.behind = g.behind, 0
		}
	}
	s.lastFrame, w.firstPacket = w.Frame, nil
}

// noteSkippedFrames is for a region, whose frames can jump. The history then holds what no client was sent.
func (s *Sender) noteSkippedFrames(w *Worker) {
	for n := 0; w.Frame != s.lastFrame+1 && n < len(s.groups); n++ {
		s.stopRunning(n, ^uint64(0))
		s.groups[n].behind, s.groups[n].sentLast = ^uint64(0), 0
	}
}

// planRepeats follows the records of the n-th group. A record with no change is itself a repeat.
func (s *Sender) planRepeats(w *Worker, n int, repeats uint8) {
	g, written := &s.groups[n], w.plans[n].written
	changes := written & (g.stale | g.forced)
	for slot := range members(n, written&g.repeating&^changes) {
		s.slots[slot].repeats--
		g.repeating &^= oneIf(s.slots[slot].repeats == 0) << (slot % 64)
	}
	final := changes & (w.plans[n].resting | g.leaving | ^g.known) * oneIf(repeats > 0)
	g.repeating = g.repeating&^changes | final
	for slot := range members(n, final) {
		s.slots[slot].repeats = repeats
	}
}

// stopRunning brings sent and gap up to date for some of the n-th group.
func (s *Sender) stopRunning(n int, set uint64) {
	g := &s.groups[n]
	for slot := range members(n, set&g.running) {
		s.slots[slot].sent, s.slots[slot].gap = s.lastFrame, s.lastGap
	}
	g.running &^= set
}

func (sl *slot) setSent(frame int64) {
	gap := frame - sl.sent
	if sl.sent == 0 || gap >= gapLost {
		gap = 0
	}
	sl.sent, sl.gap = frame, uint16(gap)
}
