package soak

import (
	"github.com/afterimage/afterimage"
)

// A screen follows a player's events, as an engine that keeps a scene would.
type screen struct {
	casts    []*afterimage.View[state] // by kind
	drawn    map[afterimage.Entity]*thing
	names    map[*thing]afterimage.Entity
	lastName afterimage.Entity
	time     float64
}

func (p *player) openScreen() {
	p.drawn, p.names = map[afterimage.Entity]*thing{}, map[*thing]afterimage.Entity{}
	for _, k := range p.game.kinds {
		p.casts = append(p.casts, k.View(p.Client))
	}
}

// checkScreen holds one frame to the guarantee of order.
func (p *player) checkScreen() {
	g := p.game
	if p.Client.RenderTime() < p.time {
		g.fail(Order, "the render time ran backwards")
	}
	p.time = p.Client.RenderTime()
	for _, cast := range p.casts {
		for e, last := range cast.Despawned() {
			p.checkDespawn(e, last.Destroyed)
		}
	}
	newest := p.lastName
	for _, cast := range p.casts {
		for e, s := range cast.Spawned() {
			p.checkSpawn(e, s)
			newest = max(newest, e)
		}
	}
	p.lastName = newest
	count := 0
	for _, cast := range p.casts {
		count += cast.Len()
		p.checkUpdates(cast)
	}
	if count != len(p.drawn) {
		g.fail(Order, "%d things are on screen, and events account for %d", count, len(p.drawn))
	}
}

func (p *player) checkDespawn(e afterimage.Entity, destroyed bool) {
	t := p.drawn[e]
	if t == nil {
		p.game.fail(Order, "an entity despawned that was not on screen")
	} else if destroyed && !t.gone {
		p.game.fail(Order, "thing %d was said to be destroyed, and is alive", t.now().Serial)
	}
	delete(p.drawn, e)
	delete(p.names, t)
}

func (p *player) checkSpawn(e afterimage.Entity, s *state) {
	g := p.game
	t := g.things[s.Serial]
	switch mark := t.kind.field("Mark"); {
	case e <= p.lastName:
		g.fail(Order, "thing %d spawned under a name that is not new", s.Serial)
	case p.names[t] != 0:
		g.fail(Order, "thing %d is on screen twice", s.Serial)
	case p.ServerEntity(e) != t.id, mark.tag != absent && mark.audience == "" && s.Mark != t.now().Mark:
		g.fail(Order, "an entity spawned with incomplete values")
	}
	p.drawn[e], p.names[t] = t, e
	g.tally.Spawns++
}

func (p *player) checkUpdates(cast *afterimage.View[state]) {
	g := p.game
	for e, s := range cast.All() {
		if p.drawn[e] == nil {
			g.fail(Order, "thing %d is on screen, and never spawned", s.Serial)
		}
		if s.Parent != 0 && p.drawn[s.Parent] == nil || s.Friend != 0 && p.drawn[s.Friend] == nil {
			g.fail(Order, "thing %d names an entity that is not on screen", s.Serial)
		}
	}
	for e, c := range cast.Changed() {
		t := p.drawn[e]
		if t == nil {
			g.fail(Order, "thing %d changed while it was not on screen", c.New.Serial)
		}
		// A new relation to an entity starts its reliable fields afresh.
		if by := c.New.Stage - c.Old.Stage; by > 1 && !t.regraded {
			g.fail(Delivery, "a reliable field of thing %d went from %d to %d", c.New.Serial, c.Old.Stage, c.New.Stage)
		}
	}
}
