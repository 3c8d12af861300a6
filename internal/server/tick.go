package server

import (
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/clock"
)

// Post has f run at the start of the next tick. Any goroutine may call it.
func (s *Server) Post(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed == "" {
		s.posted = append(s.posted, f)
	}
}

// Tick is BeginTick, step and EndTick. If step panics, the tick still ends, so the server stays whole. A panic in any
// other of the game's functions leaves the tick half done, and then the server can only Close.
func (s *Server) Tick(now time.Time, step func()) {
	if s.broken {
		panic("afterimage: the server has stopped, since a handler, judge, rule or posted function panicked; Close it")
	}
	whole := false
	defer func() {
		if !whole {
			s.broken, s.ticking, s.closing, s.joined = true, false, nil, nil
		}
	}()
	s.BeginTick(now)
	defer func() {
		s.EndTick()
		whole = true
	}()
	step()
}

// BeginTick reads what has arrived. The game then runs its Step, and calls EndTick.
func (s *Server) BeginTick(now time.Time) {
	s.overload.BeginTick(now)
	s.notify(TickBegan)
	s.now, s.ticking = now, true
	s.advance()
	for _, p := range s.peers {
		p.receive(now)
	}
	s.receiveFromDeparted(now)
	s.collectLeft()
}

// Step describes the tick under way, or the last.
func (s *Server) Step() clock.Step { return s.step }

// EndTick sends the result of the step.
func (s *Server) EndTick() {
	s.endStep()
	s.world.FindExposedWrites(s.step.Tick)
	s.world.NoteFieldChanges()
	s.sendFrame(s.now)
	s.pollLingering(s.now)
	s.notify(TickEnded)
	s.overload.EndTick()
	closing := s.closing
	s.ticking, s.closing = false, nil
	if closing != nil {
		closing()
	}
}

// SkipTo makes tick the last that has run.
func (s *Server) SkipTo(tick int64) { s.step.Tick, s.source.Frame = tick, s.source.Cadence.Frame(tick) }

// advance moves to the next tick, and takes in what other goroutines have left for it.
func (s *Server) advance() {
	s.step = s.source.Cadence.Step(s.step.Tick+1, s.paused)
	s.touched.beginTick()
	for i := range s.inboxes {
		s.inboxes[i].Advance()
	}
	s.mu.Lock()
	arrivals, posted := s.arrivals, s.posted
	s.arrivals, s.posted = nil, nil
	s.mu.Unlock()
	for _, a := range arrivals {
		s.admit(a)
	}
	s.peers = append(s.peers, s.joined...)
	s.pipeline.add(s.joined)
	for _, f := range posted {
		f()
	}
}

func (s *Server) collectLeft() {
	s.peers = slices.DeleteFunc(s.peers, func(p *Peer) bool {
		// A peer joins and leaves in different ticks, so the order in which a game handles the two cannot matter.
		leaves := p.err != nil && p.joinedTick < s.step.Tick
		if leaves {
			s.left = append(s.left, p)
		}
		return leaves
	})
}

func (s *Server) endStep() {
	s.notify(Stepped)
	for _, p := range s.left {
		p.cleanUp()
	}
	for _, p := range s.lateOwners {
		p.destroyOwned()
	}
	s.lateOwners = nil
	s.RemoveTransfers(func(*Transfer) bool { return false }) // which drops those that the game has taken
	if len(s.left) > 0 {
		s.pipeline.dropEnded()
	}
	clear(s.joined)
	clear(s.left)
	s.joined, s.left = s.joined[:0], s.left[:0]
}

// sendFrame does nothing in a tick that has no frame.
func (s *Server) sendFrame(now time.Time) {
	s.pace.Tick(s.source.Cadence, now)
	if frame := s.source.Cadence.Frame(s.step.Tick); frame > s.source.Frame {
		s.renewGrants() // while this is still the next frame
		s.source.Frame, s.source.Now = frame, now
		s.pipeline.send()
	}
}

// Close disconnects every peer, and runs one last step in which they have all left.
func (s *Server) Close(reason string, step func()) {
	if s.ticking {
		if s.closing == nil {
			s.closing = func() { s.Close(reason, step) }
		}
		return
	}
	if reason == "" {
		reason = "the server has closed"
	}
	s.mu.Lock()
	closed, waiting := s.closed, s.arrivals
	s.closed, s.arrivals = reason, nil
	s.mu.Unlock()
	if closed != "" {
		return
	}
	for _, a := range waiting {
		s.arrive(a)
	}
	s.advance()
	for _, p := range s.peers {
		p.Kick(reason)
	}
	s.endLingering()
	s.collectLeft()
	step()
	s.endStep()
}
