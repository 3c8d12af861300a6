package afterimage

import (
	"iter"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/internal/server"
)

// A Table holds a server's entities of one type. Change them through the pointers that it gives out, which hold
// until the tick ends. Spawning and destroying while iterating is safe.
type Table[T any] server.Table

func (t *Table[T]) core() *server.Table { return (*server.Table)(t) }

func (t *Table[T]) newValue(value T) unsafe.Pointer {
	place := t.core().NewValue()
	*(*T)(place) = value
	return place
}

// pointer and copied take a value from the core, which gives nil for none.
func pointer[T any](p unsafe.Pointer) (*T, bool) { return (*T)(p), p != nil }

func copied[T any](p unsafe.Pointer) (value T, ok bool) {
	if p == nil {
		return value, false
	}
	return *(*T)(p), true
}

// Spawn adds an entity with no owner.
func (t *Table[T]) Spawn(value T) Entity { return Entity(t.core().Spawn(t.newValue(value))) }

// SpawnFor adds an entity that a peer owns. If the peer has left, the entity is destroyed when the step ends.
func (t *Table[T]) SpawnFor(p *Peer, value T) Entity {
	return Entity(t.core().SpawnFor(p.core(), t.newValue(value)))
}

// Single returns the type's one entity, such as a scoreboard, and spawns it if there is none.
func (t *Table[T]) Single() *T { return (*T)(t.core().Single()) }

// WorldSingle returns the type's one entity in a whole world of several servers, such as a clock or a score. One server
// keeps it, and spawns it if there is none; all others have a mirror. So Get succeeds on one, Peek on all, and a message
// to [Server.KeeperOf] reaches it from anywhere. On a lone server it is the entity of Single.
func (t *Table[T]) WorldSingle() Entity { return Entity(t.core().WorldSingle()) }

// Get returns an entity's value for changing, and wakes it. It fails for an entity that is gone, of another type,
// or [Server.Mirrored].
func (t *Table[T]) Get(e Entity) (*T, bool) { return pointer[T](t.core().Get(uint64(e))) }

// Peek returns a copy of an entity's value, with slices and maps of its own, and lets it sleep. What a local field
// points to is not copied.
func (t *Table[T]) Peek(e Entity) (value T, ok bool) { return copied[T](t.core().Peek(uint64(e))) }

// Has reports whether an entity is alive and of this type.
func (t *Table[T]) Has(e Entity) bool { return t.core().Has(uint64(e)) }

// All yields the entities that are awake, in the order in which they were spawned or woken. Those added during the
// loop wait for the next one.
func (t *Table[T]) All() iter.Seq2[Entity, *T] {
	return func(yield func(Entity, *T) bool) {
		for _, e := range t.core().Kind().Awake {
			if !e.Dead && !e.Asleep && !yield(Entity(e.ID), (*T)(e.Value)) {
				return
			}
		}
	}
}

// Sleeping yields the entities that All skips.
func (t *Table[T]) Sleeping() iter.Seq[Entity] {
	return func(yield func(Entity) bool) { t.core().Sleeping(entities(yield)) }
}

// Len counts the entities, sleeping ones too.
func (t *Table[T]) Len() int { return t.core().Len() }

// SetInterval replaces [EntityConfig.Interval] for all entities of the type, present and future.
func (t *Table[T]) SetInterval(interval time.Duration) { t.core().SetInterval(interval) }

// Delegate hands an entity's state to a peer, until [Server.Reclaim] or the peer leaves. The client then changes it
// through [View.Delegated]. Before each step, the state for that tick, if any, goes to judge: return false to reject it, or
// change proposed to correct it. The client is told of either, and of any change that the server makes itself. It can
// propose every field that it receives, but for references and reliable ones. A nil judge stands for that of [Table.SetJudge].
// It fails for a type too large for one datagram, and if the entity or the peer is gone.
func (t *Table[T]) Delegate(e Entity, p *Peer, judge func(current, proposed *T) bool) error {
	return t.core().Delegate(uint64(e), p.core(), untypedJudge(judge))
}

// SetJudge sets the judge of the type's entities that are delegated with none. By default it accepts everything. In a
// world of several servers it also judges those that cross a border, since a function cannot.
func (t *Table[T]) SetJudge(judge func(current, proposed *T) bool) {
	t.core().SetJudge(untypedJudge(judge))
}

func untypedJudge[T any](judge func(current, proposed *T) bool) func(current, proposed unsafe.Pointer) bool {
	if judge == nil {
		return nil
	}
	return func(current, proposed unsafe.Pointer) bool { return judge((*T)(current), (*T)(proposed)) }
}
