package soak

import "github.com/afterimage/afterimage"

// A screen follows a player's events, as an engine that keeps a scene would.
type screen struct {
	views     []*afterimage.View[state] // by type
	drawn     map[afterimage.Entity]*entity
	clientIDs map[*entity]afterimage.Entity
	lastID    afterimage.Entity
	time      float64
}

func (p *player) openScreen() {
	p.drawn, p.clientIDs = map[afterimage.Entity]*entity{}, map[*entity]afterimage.Entity{}
	for _, k := range p.own.kinds {
		p.views = append(p.views, k.View(p.Client))
	}
}

// checkScreen checks one frame against the guarantee of order.
func (p *player) checkScreen() {
	g := p.game
	if p.Client.RenderTime() < p.time {
		g.fail(Order, "the render time ran backwards")
	}
	p.time = p.Client.RenderTime()
	for _, view := range p.views {
		for e, last := range view.Despawned() {
			p.checkDespawn(e, last.Destroyed)
		}
	}
	newest := p.lastID
	for _, view := range p.views {
		for e, s := range view.Spawned() {
			p.checkSpawn(e, s)
			newest = max(newest, e)
		}
	}
	p.lastID = newest
	count := 0
	for _, view := range p.views {
		count += view.Len()
		p.checkUpdates(view)
	}
	if count != len(p.drawn) {
		g.fail(Order, "%d entities are on screen, and events account for %d", count, len(p.drawn))
	}
}

func (p *player) checkDespawn(e afterimage.Entity, destroyed bool) {
	ent := p.drawn[e]
	if ent == nil {
		p.game.fail(Order, "an entity despawned that was not on screen")
	} else if destroyed && !ent.gone {
		p.game.fail(Order, "entity %d was said to be destroyed, and is alive", ent.latest().Serial)
	}
	delete(p.drawn, e)
	delete(p.clientIDs, ent)
}

func (p *player) checkSpawn(e afterimage.Entity, s *state) {
	g := p.game
	ent := g.entities[s.Serial]
	switch mark := p.own.field(ent.kind, "Mark"); {
	case e <= p.lastID:
		g.fail(Order, "entity %d spawned under an id that is not new", s.Serial)
	case p.clientIDs[ent] != 0:
		g.fail(Order, "entity %d is on screen twice", s.Serial)
	case p.ServerEntity(e) != ent.id, mark.tag != notSent && mark.audience == "" && s.Mark != ent.latest().Mark:
		g.fail(Order, "an entity spawned with incomplete values")
	}
	p.drawn[e], p.clientIDs[ent] = ent, e
	g.stats.Spawns++
}

func (p *player) checkUpdates(view *afterimage.View[state]) {
	g := p.game
	for e, s := range view.All() {
		if p.drawn[e] == nil {
			g.fail(Order, "entity %d is on screen, and never spawned", s.Serial)
		}
		if s.Parent != 0 && p.drawn[s.Parent] == nil || s.Friend != 0 && p.drawn[s.Friend] == nil {
			g.fail(Order, "entity %d names an entity that is not on screen", s.Serial)
		}
	}
	for e, c := range view.Changed() {
		ent := p.drawn[e]
		if ent == nil {
			g.fail(Order, "entity %d changed while it was not on screen", c.New.Serial)
		}
		// A new relation to an entity starts its reliable fields afresh.
		if by := c.New.Stage - c.Old.Stage; by > 1 && !ent.audienceChanged {
			g.fail(Delivery, "a reliable field of entity %d went from %d to %d", c.New.Serial, c.Old.Stage, c.New.Stage)
		}
	}
}
