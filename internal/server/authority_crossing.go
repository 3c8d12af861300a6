package server

import (
	"cmp"
	"slices"

	"github.com/afterimage/afterimage/internal/server/world"
)

// A Grant is an entity's delegation, as it crosses a border with its player.
type Grant struct {
	Player uint64
	// Judged is set if the entity had a judge of its own. Overruled is set if its client has yet to be corrected.
	Judged, Overruled bool
}

// GrantOf returns an entity's delegation, or none.
func (r Region) GrantOf(e uint64) Grant {
	g := r.grants[e]
	if g == nil || g.handedOver {
		return Grant{}
	}
	return Grant{g.peer.id, g.judge != nil || g.lacksJudge, g.overruled()}
}

// TakeGrant carries on a delegation, once its entity and its player have been admitted.
func (r Region) TakeGrant(e *world.Entity, granted Grant) {
	t := r.tables[e.Kind.Index]
	if granted.Player == 0 || t.Delegate(e.ID, r.peersByID[granted.Player], nil) != nil {
		return
	}
	g := r.grants[e.ID]
	if g.lacksJudge = granted.Judged && t.judge == nil; g.lacksJudge {
		r.unjudged = append(r.unjudged, g)
	}
	if granted.Overruled {
		g.agreed = nil
	}
}

// reclaimUnjudged follows the step in which the game could have delegated them again.
func (s *Server) reclaimUnjudged() {
	for _, g := range s.unjudged {
		if g.lacksJudge && s.grants[g.entity.ID] == g {
			s.WarnOnce("afterimage: a delegation ends at a border, which its judge cannot cross; use Table.SetJudge",
				"type", g.entity.Kind.Type.Name)
			s.Reclaim(g.entity.ID)
		}
	}
	s.unjudged = nil
}

// Delegated returns the entities that go with a player because they are delegated to it, and have no owner.
func (p *Peer) Delegated() (entities []*world.Entity) {
	for _, g := range p.grants() {
		if g.entity.Access.Owner == 0 {
			entities = append(entities, g.entity)
		}
	}
	slices.SortFunc(entities, func(a, b *world.Entity) int { return cmp.Compare(a.ID, b.ID) })
	return entities
}

// grants returns those whose entities go with the peer.
func (p *Peer) grants() (own []*grant) {
	for _, g := range p.server.grants {
		e := g.entity
		if g.peer == p && !e.Dead && !world.IsSingle(e.ID) && (e.Access.Owner == 0 || p.owns(e)) {
			own = append(own, g)
		}
	}
	return own
}
