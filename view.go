package afterimage

import (
	"iter"
	"reflect"
	"unsafe"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/schema"
)

// A View holds a client's entities of one type, as they are at the render time. A value stays at one address for as
// long as its entity is in view. Its fields that do not travel are the game's to use; leave the others alone.
//
// Spawned, Changed, Moved and Despawned tell what the last [Client.Update] did.
type View[T any] struct {
	client  *Client
	of      *entityType
	cast    *interpolate.TypeView
	changes []change[T]
}

type change[T any] struct {
	entity   Entity
	old, new T
}

// A Change is an entity's value just before and just after an update to fields that do not blend.
type Change[T any] struct{ Old, New *T }

// A Despawn is the last of an entity.
type Despawn[T any] struct {
	Value *T
	// Destroyed is false if the entity only left the view.
	Destroyed bool
}

// All yields the entities in the order in which they appeared.
func (v *View[T]) All() iter.Seq2[Entity, *T] { return each[T](&v.cast.All) }

// Spawned yields the entities that have just appeared, with complete values.
func (v *View[T]) Spawned() iter.Seq2[Entity, *T] { return each[T](&v.cast.Spawned) }

// Moved yields, once each, the entities that have just appeared or whose blending fields have changed, and all
// that ride on them.
func (v *View[T]) Moved() iter.Seq2[Entity, *T] { return each[T](&v.cast.Moved) }

func each[T any](actors *[]*interpolate.RenderedEntity) iter.Seq2[Entity, *T] {
	return func(yield func(Entity, *T) bool) {
		for _, a := range *actors {
			if !yield(Entity(a.ID), (*T)(a.Value)) {
				return
			}
		}
	}
}

// Changed yields the changes to fields that do not blend, each entity's in order. [Differences] finds which elements
// of an array they were.
func (v *View[T]) Changed() iter.Seq2[Entity, Change[T]] {
	return func(yield func(Entity, Change[T]) bool) {
		for i := range v.changes {
			if c := &v.changes[i]; !yield(c.entity, Change[T]{&c.old, &c.new}) {
				return
			}
		}
	}
}

// Despawned yields the entities that have just gone. One that comes back into view is a new Entity.
func (v *View[T]) Despawned() iter.Seq2[Entity, Despawn[T]] {
	return func(yield func(Entity, Despawn[T]) bool) {
		for _, a := range v.cast.Despawned {
			if !yield(Entity(a.ID), Despawn[T]{(*T)(a.Value), a.Destroyed}) {
				return
			}
		}
	}
}

// Owned yields the entities that this client owns.
func (v *View[T]) Owned() iter.Seq2[Entity, *T] {
	return func(yield func(Entity, *T) bool) {
		for _, a := range v.cast.All {
			if a.Shown.Viewer == schema.Owner && !yield(Entity(a.ID), (*T)(a.Value)) {
				return
			}
		}
	}
}

// Get returns an entity's value. It fails for an entity that is not in view or is of another type.
func (v *View[T]) Get(e Entity) (*T, bool) {
	if a := v.find(e); a != nil {
		return (*T)(a.Value), true
	}
	return nil, false
}

func (v *View[T]) find(e Entity) *interpolate.RenderedEntity {
	if a := v.client.stage.Find(uint64(e)); a != nil && a.Type.Index == v.of.index {
		return a
	}
	return nil
}

// Single returns the type's one entity, once it has arrived. See [Table.Single].
func (v *View[T]) Single() (*T, bool) {
	if len(v.cast.All) == 0 {
		return nil, false
	}
	return (*T)(v.cast.All[0].Value), true
}

// Newest returns the latest state that has arrived for an entity, with no smoothing or delay, and its tick.
func (v *View[T]) Newest(e Entity) (value T, tick int64, ok bool) {
	if a := v.find(e); a != nil && len(a.Samples) > 0 {
		tick, err := v.client.stage.Newest(a, unsafe.Pointer(&value))
		return value, tick, err == nil
	}
	return value, 0, false
}

// Len counts the entities in view.
func (v *View[T]) Len() int { return len(v.cast.All) }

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

// viewValues keeps the methods that playback calls out of the View's API.
type viewValues[T any] struct{ *View[T] }

func newView[T any](c *Client, of *entityType, cast *interpolate.TypeView) interpolate.Values {
	return viewValues[T]{&View[T]{client: c, of: of, cast: cast}}
}

func (viewValues[T]) New() unsafe.Pointer { return unsafe.Pointer(new(T)) }

func (viewValues[T]) Copy(to, from unsafe.Pointer) { *(*T)(to) = *(*T)(from) }

func (v viewValues[T]) Zero(a *interpolate.RenderedEntity) {
	value := reflect.ValueOf((*T)(a.Value)).Elem()
	for _, field := range v.cast.Binding.Type.Fields {
		zeroTravelling(value, field)
	}
}

// zeroTravelling zeroes one described field of a struct, and spares any local fields within it.
func zeroTravelling(parent reflect.Value, field schema.Field) {
	value := parent.FieldByName(field.Name)
	if field.Kind != schema.KindStruct {
		value.SetZero()
	}
	for _, inner := range field.Fields {
		zeroTravelling(value, inner)
	}
}

func (v viewValues[T]) Changing(a *interpolate.RenderedEntity) {
	v.changes = append(v.changes, change[T]{entity: Entity(a.ID), old: *(*T)(a.Value)})
}

func (v viewValues[T]) Changed(a *interpolate.RenderedEntity) {
	v.changes[len(v.changes)-1].new = *(*T)(a.Value)
}

func (v viewValues[T]) Forget() {
	clear(v.changes)
	v.changes = v.changes[:0]
}
