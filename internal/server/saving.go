package server

import (
	"math"
	"sync/atomic"
)

// FormerOwner owns the entities whose owner played in an earlier run. No peer has this ID.
const FormerOwner = math.MaxUint64

// Orphans yields the entities of FormerOwner.
func (s *Server) Orphans(yield func(uint64) bool) {
	var orphans []uint64
	for _, k := range s.world.Kinds {
		for _, e := range k.All {
			if e.Access.Owner == FormerOwner {
				orphans = append(orphans, e.ID)
			}
		}
	}
	for _, e := range orphans {
		if s.Exists(e) && !yield(e) {
			return
		}
	}
}

// NextSave returns the slot in which one save leaves memory for the next. Any goroutine may use it.
func (s *Server) NextSave() *atomic.Pointer[any] { return &s.nextSave }

// RunStep runs the game's step, and notes if it does not return.
func (s *Server) RunStep(step func()) {
	before := s.unfinishedTick
	s.unfinishedTick = s.step.Tick
	step()
	s.unfinishedTick = before
}

// Panicked reports whether a panic has left this tick, or the one before it, half done.
func (s *Server) Panicked() bool {
	return s.broken || s.unfinishedTick != 0 && s.step.Tick-s.unfinishedTick <= 1
}

// Closed reports whether Close has begun its last tick.
func (s *Server) Closed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closed != ""
}
