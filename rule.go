package afterimage

import (
	"unsafe"

	"github.com/afterimage/afterimage/internal/server"
)

// A Rule is the game's own filter on who sees the entities of one type. It puts each peer in a group of type G, such
// as its team, and decides once for the whole group.
type Rule[G comparable] server.Rule[G]

// NewRule adds a rule to a table. trait picks what matters about an entity, such as being a ghost, or its cell on the
// map; it runs once a frame for each entity that is awake, and gets a rider with its place in the world.
// sees runs only for a trait that has changed, or for a group
// that is new or was refreshed. Neither may change the world. A peer starts in the zero group.
func NewRule[T any, G, K comparable](t *Table[T], trait func(*T) K, sees func(group G, trait K) bool) *Rule[G] {
	return (*Rule[G])(server.NewRule(t.core(), func(value unsafe.Pointer) K { return trait((*T)(value)) }, sees))
}

// Assign puts a peer in a group.
func (r *Rule[G]) Assign(p *Peer, name G) { (*server.Rule[G])(r).Assign(p.core(), name) }

// Refresh has a group's answers worked out again, because something else that they depend on has changed, such as
// what its units can see.
func (r *Rule[G]) Refresh(name G) { (*server.Rule[G])(r).Refresh(name) }
