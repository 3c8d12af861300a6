package snapshot

// commit notes what the frame's packets and transfers held. What was due and is in neither waits.
func (s *Sender) commit(w *Worker) {
	s.planRepeats(w)
	for n := range s.groups {
		g, p := &s.groups[n], &w.plans[n]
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
