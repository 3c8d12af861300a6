package afterimage

import (
	"slices"

	"github.com/afterimage/afterimage/internal/server/interest"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A Rule is the game's own filter on who sees the entities of one type. It puts each peer in a group of type G, such
// as its team, and decides once for the whole group.
type Rule[G comparable] struct {
	server *Server
	kind   *world.Kind
	index  int

	groups []*group[G]
	byName map[G]*group[G]
	byPeer map[*Peer]*group[G]
	// read notes an entity's trait and reports whether it is new; allows asks the game about the noted trait.
	read   func(*world.Entity) bool
	allows func(G, *world.Entity) bool
}

type group[G comparable] struct {
	name     G
	verdicts interest.RuleResults
	peers    int
	stale    bool
}

type anyRule interface {
	admit(*Peer)
	dismiss(*Peer)
	// groupOf returns a pointer to a peer's group, and join has read fill in another to put it in.
	groupOf(*Peer) any
	join(p *Peer, read func(group any) error) error
	evaluate()
}

// NewRule adds a rule to a table. trait picks what matters about an entity, such as being a ghost, or its cell on the
// map; it runs once a frame for each entity that is awake. sees runs only for a trait that has changed, or for a group
// that is new or was refreshed. Neither may change the world. A peer starts in the zero group.
func NewRule[T any, G, K comparable](t *Table[T], trait func(*T) K, sees func(group G, trait K) bool) *Rule[G] {
	type noted struct {
		id    uint64
		trait K
	}
	var traits []noted // by entity index
	s := t.server
	r := &Rule[G]{server: s, kind: t.kind, index: len(s.rules), byName: map[G]*group[G]{}, byPeer: map[*Peer]*group[G]{}}
	r.read = func(e *world.Entity) bool {
		if missing := int(e.Index) + 1 - len(traits); missing > 0 {
			traits = append(traits, make([]noted, missing)...)
		}
		was, now := traits[e.Index], noted{e.ID, trait(valueOf[T](e))}
		traits[e.Index] = now
		return now != was || !e.Public.IsOpen() // a mirrored entity can come back
	}
	r.allows = func(name G, e *world.Entity) bool { return sees(name, traits[e.Index].trait) }

	s.rules, t.kind.Rules = append(s.rules, r), append(t.kind.Rules, r.index)
	for _, e := range t.kind.All {
		r.read(e)
	}
	for _, p := range s.peers {
		r.admit(p)
	}
	return r
}

// Assign puts a peer in a group.
func (r *Rule[G]) Assign(p *Peer, name G) {
	if g := r.byPeer[p]; p.Err() != nil || g != nil && g.name == name {
		return
	}
	r.dismiss(p)
	g := r.byName[name]
	if g == nil {
		g = &group[G]{name: name, stale: true}
		r.groups, r.byName[name] = append(r.groups, g), g
	}
	g.peers++
	r.byPeer[p] = g
	p.sender.SetRule(r.index, &g.verdicts)
}

// Refresh has a group's answers worked out again, because something else that they depend on has changed, such as
// what its units can see.
func (r *Rule[G]) Refresh(name G) {
	if g := r.byName[name]; g != nil {
		g.stale = true
	}
}

func (r *Rule[G]) admit(p *Peer) {
	var zero G
	r.Assign(p, zero)
}

func (r *Rule[G]) groupOf(p *Peer) any {
	if g := r.byPeer[p]; g != nil {
		return new(g.name)
	}
	return new(G)
}

func (r *Rule[G]) join(p *Peer, read func(group any) error) error {
	var name G
	err := read(&name)
	r.dismiss(p)
	r.Assign(p, name)
	return err
}

func (r *Rule[G]) dismiss(p *Peer) {
	if g := r.byPeer[p]; g != nil {
		g.peers--
		delete(r.byPeer, p)
	}
}

func (r *Rule[G]) evaluate() {
	r.groups = slices.DeleteFunc(r.groups, func(g *group[G]) bool {
		if g.peers == 0 {
			delete(r.byName, g.name)
		}
		return g.peers == 0
	})
	for _, e := range r.kind.Awake {
		if e.Dead || !r.read(e) {
			continue
		}
		for _, g := range r.groups {
			if !g.stale {
				r.decide(g, e)
			}
		}
	}
	for _, g := range r.groups {
		if g.stale {
			g.stale = false
			for _, e := range r.kind.All {
				r.decide(g, e)
			}
		}
	}
}

func (r *Rule[G]) decide(g *group[G], e *world.Entity) {
	if g.verdicts.Set(e.Index, r.allows(g.name, e)) {
		r.server.world.Invalidate(e)
	}
}
