package afterimage

import (
	"iter"
	"slices"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/internal/server/world"
)

// A Table holds a server's entities of one type. Change them through the pointers that it gives out, which hold
// until the tick ends. Spawning and destroying while iterating is safe.
type Table[T any] struct {
	server *Server
	kind   *world.Kind
	// Values are cut from blocks, so they never move and neighbours share cache lines.
	block []T
	free  []*T
	past  T // scratch space for At
}

func newTable[T any](s *Server, kind *world.Kind) any {
	t := &Table[T]{server: s, kind: kind}
	kind.NewValue = func() unsafe.Pointer { return unsafe.Pointer(t.take()) }
	kind.Release = func(e *world.Entity) {
		var zero T
		*valueOf[T](e) = zero
		t.free = append(t.free, valueOf[T](e))
	}
	return t
}

func valueOf[T any](e *world.Entity) *T { return (*T)(e.Value) }

// Spawn adds an entity with no owner.
func (t *Table[T]) Spawn(value T) Entity {
	place := t.take()
	*place = value
	id := t.server.world.Spawn(t.kind, unsafe.Pointer(place)).ID
	t.server.touched.add(id)
	return Entity(id)
}

func (t *Table[T]) take() (place *T) {
	if last := len(t.free) - 1; last >= 0 {
		place, t.free = t.free[last], t.free[:last]
		return place
	}
	if len(t.block) == 0 {
		t.block = make([]T, 1+min(t.Len()/2, 255))
	}
	place, t.block = &t.block[0], t.block[1:]
	return place
}

// SpawnFor adds an entity that a peer owns.
func (t *Table[T]) SpawnFor(p *Peer, value T) Entity {
	e := t.Spawn(value)
	t.server.SetOwner(e, p)
	return e
}

// Single returns the type's one entity, such as a scoreboard, and spawns it if there is none.
func (t *Table[T]) Single() *T {
	if t.Len() == 0 {
		var zero T
		t.Spawn(zero)
	}
	first := slices.IndexFunc(t.kind.All, func(e *world.Entity) bool { return !e.Mirrored })
	value, _ := t.Get(Entity(t.kind.All[first].ID))
	return value
}

// Get returns an entity's value for changing, and wakes it. It fails for an entity that is gone, of another type,
// or [Server.Mirrored].
func (t *Table[T]) Get(e Entity) (*T, bool) {
	found := t.server.find(e)
	if found == nil || found.Kind != t.kind {
		return nil, false
	}
	t.server.world.Wake(found)
	return valueOf[T](found), true
}

// Peek returns a copy of an entity's value, and lets it sleep.
func (t *Table[T]) Peek(e Entity) (value T, ok bool) {
	found := t.server.world.Find(uint64(e))
	if found == nil || found.Kind != t.kind {
		return value, false
	}
	return *valueOf[T](found), true
}

// All yields the entities that are awake, in the order in which they were spawned or woken. Those added during the
// loop wait for the next one.
func (t *Table[T]) All() iter.Seq2[Entity, *T] {
	return func(yield func(Entity, *T) bool) {
		for _, e := range t.kind.Awake {
			if !e.Dead && !e.Asleep && !yield(Entity(e.ID), valueOf[T](e)) {
				return
			}
		}
	}
}

// Sleeping yields the entities that All skips.
func (t *Table[T]) Sleeping() iter.Seq[Entity] {
	return func(yield func(Entity) bool) {
		var asleep []Entity
		for _, e := range t.kind.All {
			if e.Asleep && !e.Mirrored {
				asleep = append(asleep, Entity(e.ID))
			}
		}
		for _, e := range asleep {
			if t.server.Exists(e) && !yield(e) {
				return
			}
		}
	}
}

// Len counts the entities, sleeping ones too.
func (t *Table[T]) Len() int { return len(t.kind.All) - t.kind.Mirrored }

// SetInterval replaces [EntityConfig.Interval] for all entities of the type, present and future.
func (t *Table[T]) SetInterval(interval time.Duration) {
	t.kind.Interval = t.server.source.Cadence.Frames(interval)
	for _, e := range t.kind.All {
		t.server.world.SetPacing(e, t.kind.Interval, e.Priority)
	}
}
