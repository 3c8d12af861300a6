package afterimage

import (
	"iter"
	"unsafe"

	"github.com/afterimage/afterimage/internal/server/world"
)

// A Scope is a step's access to the entities of one type. It lets the same code run on the server and on a client.
// Its loops have one order on both: that of spawning.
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

// Simulated yields the entities that the step is to move: those that are awake and, on a client, predicted.
func (s Scope[T]) Simulated() iter.Seq2[Entity, *T] {
	return func(yield func(Entity, *T) bool) {
		if s.table != nil {
			s.table.core().Kind().Simulated(func(e *world.Entity) bool { return yield(Entity(e.ID), (*T)(e.Value)) })
		} else {
			s.view.core().Simulated(func(e uint64, value unsafe.Pointer) bool { return yield(Entity(e), (*T)(value)) })
		}
	}
}

// All yields every entity, for reading, and wakes none. A client has those in view: as predicted if it predicts
// them, and otherwise as drawn, with what its steps have changed. Write through Get: the server sends a write through All
// too, but a client cannot undo every one.
func (s Scope[T]) All() iter.Seq2[Entity, *T] {
	return func(yield func(Entity, *T) bool) {
		if s.table == nil {
			s.view.core().AllInStep(func(e uint64, value unsafe.Pointer) bool { return yield(Entity(e), (*T)(value)) })
			return
		}
		kind := s.table.core().Kind()
		for _, e := range s.table.core().Expose() {
			if e.Dormant {
				kind.Exposed(e.ID) // first, since a panic may end the loop
			}
			if !e.Dead && !yield(Entity(e.ID), (*T)(e.Value)) {
				return
			}
		}
	}
}

// Get returns an entity's value for changing until the step ends, and wakes it. A client shows the change at once, and
// undoes it if the server disagrees. A change to an entity that is [Server.Mirrored] is lost.
func (s Scope[T]) Get(e Entity) (*T, bool) {
	if s.table != nil {
		return pointer[T](s.table.core().InStep(uint64(e)))
	}
	return pointer[T](s.view.core().InStep(uint64(e)))
}

// Peek returns a copy of an entity's value, as All has it, and lets it sleep. See [Table.Peek].
func (s Scope[T]) Peek(e Entity) (value T, ok bool) {
	if s.table != nil {
		return s.table.Peek(e)
	}
	return copied[T](s.view.core().PeekInStep(uint64(e)))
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
