package afterimage

import (
	"iter"
	"unsafe"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/client"
	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/schema"
)

// A View holds a client's entities of one type, as they are at the render time. A value stays at one address for as
// long as its entity is in view. Its fields that do not travel are the game's to use; leave the others alone.
//
// Spawned, Changed, Moved and Despawned tell what the last [Client.Update] did.
type View[T any] client.View

func (v *View[T]) core() *client.View { return (*client.View)(v) }

// A Change is an entity's value just before and just after an update to fields that do not blend.
type Change[T any] struct{ Old, New *T }

// A Despawn is the last of an entity.
type Despawn[T any] struct {
	Value *T
	// Destroyed is false if the entity only left the view.
	Destroyed bool
}

// All yields the entities in the order in which they appeared.
func (v *View[T]) All() iter.Seq2[Entity, *T] {
	return func(yield func(Entity, *T) bool) { each(v.core().Drawn().All, yield) }
}

// Spawned yields the entities that have just appeared, with complete values.
func (v *View[T]) Spawned() iter.Seq2[Entity, *T] {
	return func(yield func(Entity, *T) bool) { each(v.core().Drawn().Spawned, yield) }
}

// Moved yields, once each, the entities that have just appeared or whose blending fields have changed, and all
// that ride on them.
func (v *View[T]) Moved() iter.Seq2[Entity, *T] {
	return func(yield func(Entity, *T) bool) { each(v.core().Drawn().Moved, yield) }
}

func each[T any](list []*interpolate.RenderedEntity, yield func(Entity, *T) bool) {
	for _, e := range list {
		if !yield(Entity(e.ID), (*T)(e.Value)) {
			return
		}
	}
}

// Changed yields the changes to fields that do not blend, each entity's in order. [Differences] finds which elements
// of an array they were.
func (v *View[T]) Changed() iter.Seq2[Entity, Change[T]] {
	return func(yield func(Entity, Change[T]) bool) {
		for _, c := range v.core().Drawn().Changes {
			if !yield(Entity(c.ID), Change[T]{(*T)(c.Old), (*T)(c.New)}) {
				return
			}
		}
	}
}

// Despawned yields the entities that have just gone. One that comes back into view is a new Entity, but one
// that was wrongly predicted to be destroyed spawns again as the same.
func (v *View[T]) Despawned() iter.Seq2[Entity, Despawn[T]] {
	return func(yield func(Entity, Despawn[T]) bool) {
		for _, e := range v.core().Drawn().Despawned {
			if !yield(Entity(e.ID), Despawn[T]{(*T)(e.Value), e.Destroyed || e.Hidden()}) {
				return
			}
		}
	}
}

// Owned yields the entities that this client owns.
func (v *View[T]) Owned() iter.Seq2[Entity, *T] {
	return func(yield func(Entity, *T) bool) {
		for _, e := range v.core().Drawn().All {
			if e.Shown.Viewer == schema.Owner && !yield(Entity(e.ID), (*T)(e.Value)) {
				return
			}
		}
	}
}

// Delegated yields the entities that the server has handed to this client. Change their values; Update sends them.
// If the server corrects one, Update overwrites it.
func (v *View[T]) Delegated() iter.Seq2[Entity, *T] {
	return func(yield func(Entity, *T) bool) {
		v.core().Delegated(func(e uint64, value unsafe.Pointer) bool { return yield(Entity(e), (*T)(value)) })
	}
}

// Get returns an entity's value. It fails for an entity that is not in view or is of another type.
func (v *View[T]) Get(e Entity) (*T, bool) { return pointer[T](v.core().Get(uint64(e))) }

// Single returns the type's one entity, once it has arrived. See [Table.Single].
func (v *View[T]) Single() (*T, bool) {
	if v.Len() == 0 {
		return nil, false
	}
	return (*T)(v.core().Drawn().All[0].Value), true
}

// Newest returns the latest state that has arrived for an entity, with no smoothing or delay, and its tick.
func (v *View[T]) Newest(e Entity) (value T, tick int64, ok bool) {
	tick, ok = v.core().Newest(uint64(e), unsafe.Pointer(&value))
	return value, tick, ok
}

// Transform returns an entity's position and orientation in the world, as drawn. Its fields hold them within its parent.
// For an entity that is not in view, it returns the origin.
func (v *View[T]) Transform(e Entity) geom.Transform { return v.core().Transform(uint64(e)) }

// Len counts the entities in view.
func (v *View[T]) Len() int { return len(v.core().Drawn().All) }

// Differences yields the indexes at which two slices differ, those that only one of them has included.
func Differences[E comparable](before, after []E) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range max(len(before), len(after)) {
			if (i >= min(len(before), len(after)) || before[i] != after[i]) && !yield(i) {
				return
			}
		}
	}
}
