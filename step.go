package afterimage

import (
	"iter"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/clock"
)

// A Step describes the tick that the game's step function is to run, on the server or in a client's prediction.
type Step struct {
	// Tick counts from 1.
	Tick int64
	// Dt is the length of a tick in seconds, or 0 while the server is paused.
	Dt     float32
	Paused bool
	// Replay is set when a client runs a tick that it has run before, or will run again. Play no sounds then.
	Replay bool

	server *Server
	client *Client
}

func (s *Step) set(to clock.Step) *Step {
	s.Tick, s.Dt, s.Paused, s.Replay = to.Tick, to.Dt, to.Paused, to.Replay
	return s
}

// Server returns the server that runs the step, or nil in a prediction.
func (s *Step) Server() *Server { return s.server }

// Teleport is [Server.Teleport] for a step that clients predict too, so that they also draw the move as one jump.
func (s *Step) Teleport(e Entity) {
	if s.client != nil {
		s.client.core().Teleport(uint64(e))
	} else {
		s.server.Teleport(e)
	}
}

// A Scope is a step's access to the entities of one type. It lets the same code run on the server and on a client.
type Scope[T any] struct {
	table *Table[T]
	view  *View[T]
}

// In returns the type's entities as a step sees them.
func (t EntityType[T]) In(step *Step) Scope[T] {
	if step.client != nil {
		return Scope[T]{view: t.View(step.client)}
	}
	return Scope[T]{table: t.Table(step.server)}
}

// Simulated yields the entities that the step is to move: on the server all that are awake, and on a client those
// that it predicts.
func (s Scope[T]) Simulated() iter.Seq2[Entity, *T] {
	return func(yield func(Entity, *T) bool) {
		if s.table != nil {
			s.table.All()(yield)
		} else if set := s.view.core().Predicted(); set != nil {
			for _, m := range set.Members {
				if m.Active() && !yield(Entity(m.ID), (*T)(m.Sim)) {
					return
				}
			}
		}
	}
}

// All yields every entity, for reading, and wakes none. A client has those in view: as predicted if it predicts
// them, and otherwise as drawn.
func (s Scope[T]) All() iter.Seq2[Entity, *T] {
	return func(yield func(Entity, *T) bool) {
		if s.table != nil {
			for _, e := range s.table.core().Kind().All {
				if !yield(Entity(e.ID), (*T)(e.Value)) {
					return
				}
			}
			return
		}
		for e := range s.view.All() {
			if value, ok := s.Get(e); ok && !yield(e, value) {
				return
			}
		}
	}
}

// Get returns one entity, as All would. On the server it may be changed, unless it is [Server.Mirrored].
func (s Scope[T]) Get(e Entity) (*T, bool) {
	if s.table != nil {
		return pointer[T](s.table.core().InStep(uint64(e)))
	}
	return pointer[T](s.view.core().InStep(uint64(e)))
}

// Spawn adds an entity for the owner of another, as a gun does a rocket. If that owner predicts the type, it shows
// the entity at once; this then merges with the server's, or vanishes if the server spawned none. Spawn returns zero
// when a client leaves it to the server.
func (s Scope[T]) Spawn(by Entity, value T) Entity {
	if s.table != nil {
		return Entity(s.table.core().SpawnBy(uint64(by), s.table.newValue(value)))
	}
	return Entity(s.view.core().SpawnBy(uint64(by), func(place unsafe.Pointer) { *(*T)(place) = value }))
}
