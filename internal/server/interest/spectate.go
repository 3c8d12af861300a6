package interest

import (
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A Spectating is whose views stand in for an observer's own. It sees what is in their slots, so it can learn of
// nothing else, whatever decided for them.
type Spectating struct {
	// Targets must be updated before the spectator in each frame, and must not spectate themselves.
	Targets []*Observer
	// Team is the zone whose fields it receives. Without one it receives those of its one target.
	Team string

	seen RuleResults
}

// Spectate starts that, or with nil ends it.
func (o *Observer) Spectate(s *Spectating) { o.spectating, o.changed = s, true }

func (s *Spectating) viewerOf(e *world.Entity) schema.Viewer {
	switch {
	case s.Team != "" && e.Kind.HasTeam && e.Access.Team == s.Team:
		return schema.Teammate
	case s.Team != "" || len(s.Targets) == 0:
		return schema.Stranger
	}
	if v := s.Targets[0].ViewerOf(e); v != schema.Owner {
		return v.Audience()
	}
	return schema.Spectator
}

// all yields what the targets see. What is private belongs to a player, and not to its team.
func (s *Spectating) all(yield func(*world.Entity) bool) {
	for _, target := range s.Targets {
		for _, visible := range target.Visible {
			if e := visible.Entity; e != nil && (s.Team == "" || !e.Access.Private) && !yield(e) {
				return
			}
		}
	}
}

func (o *Observer) updateAsSpectator(x *Index, delta *ViewDelta) {
	w, s := x.world, o.spectating
	clear(s.seen)
	for e := range s.all {
		s.seen.Set(e.Index, true)
	}
	delta.begin(w)
	o.recheck(w, delta)
	o.considerUnplaced(x, delta)
	for e := range s.all {
		o.consider(w, e, delta)
	}
	o.edge.valid, o.recentExits = false, o.recentExits[:0]
}
