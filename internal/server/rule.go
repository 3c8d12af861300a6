package server

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/server/interest"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A Rule filters who sees the entities of one type, once for each group of peers. G is any type that names a group.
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
	name    G
	results interest.RuleResults
	peers   int
	stale   bool
}

type anyRule interface {
	add(*Peer)
	remove(*Peer)
	// These carry a peer's group to another server.
	typeName() string
	marshalGroup(*Peer) ([]byte, error)
	unmarshalGroup(*Peer, []byte) error
	evaluate()
}

// NewRule asks sees again only when the trait of an entity's value has changed, or a group is new or refreshed.
func NewRule[G, K comparable](t *Table, trait func(value unsafe.Pointer) K, sees func(G, K) bool) *Rule[G] {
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
		was, now := traits[e.Index], noted{e.ID, trait(t.inWorld(e))}
		traits[e.Index] = now
		return now != was || !e.Public.IsOpen() // a mirrored entity can come back
	}
	r.allows = func(name G, e *world.Entity) bool { return sees(name, traits[e.Index].trait) }

	s.rules, t.kind.Rules = append(s.rules, r), append(t.kind.Rules, r.index)
	for _, e := range t.kind.All {
		r.read(e)
	}
	for _, p := range s.peers {
		r.add(p)
	}
	return r
}

// Assign puts a peer in a group.
func (r *Rule[G]) Assign(p *Peer, name G) {
	if g := r.byPeer[p]; p.Err() != nil || g != nil && g.name == name {
		return
	}
	r.remove(p)
	g := r.byName[name]
	if g == nil {
		g = &group[G]{name: name, stale: true}
		r.groups, r.byName[name] = append(r.groups, g), g
	}
	g.peers++
	r.byPeer[p] = g
	p.sender.SetRule(r.index, &g.results)
}

// Refresh has a group's results worked out again.
func (r *Rule[G]) Refresh(name G) {
	if g := r.byName[name]; g != nil {
		g.stale = true
	}
}

func (r *Rule[G]) add(p *Peer) {
	var zero G
	r.Assign(p, zero)
}

func (r *Rule[G]) typeName() string { return r.kind.Type.Name }

// restoreGroups matches rules by their entity type, and then by order. A player may have been stored without the types.
func (p *Peer) restoreGroups(groups [][]byte, types []string) {
	unmatched := slices.Clone(p.server.rules)
	for i, group := range groups {
		at := slices.IndexFunc(unmatched, func(r anyRule) bool { return i >= len(types) || r.typeName() == types[i] })
		if at < 0 {
			continue
		}
		if err := unmatched[at].unmarshalGroup(p, group); err != nil {
			p.Kick("the game's rules have changed; join again")
		}
		unmatched = slices.Delete(unmatched, at, at+1)
	}
}

func (r *Rule[G]) marshalGroup(p *Peer) ([]byte, error) {
	if g := r.byPeer[p]; g != nil {
		return persist.Marshal(&g.name)
	}
	return persist.Marshal(new(G))
}

func (r *Rule[G]) unmarshalGroup(p *Peer, data []byte) error {
	var name G
	reader := persist.NewReader(data)
	reader.KeepAppended = true
	err := reader.Get(reflect.ValueOf(&name).Elem())
	r.remove(p)
	r.Assign(p, name)
	return err
}

func (r *Rule[G]) remove(p *Peer) {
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
	if g.results.Set(e.Index, r.allows(g.name, e)) {
		r.server.world.Invalidate(e)
	}
}
