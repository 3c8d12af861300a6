package region

import (
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/server/world"
)

// An entity that is not here may be elsewhere, so a player's Show or Hide must outlast that. This file ends those of
// the entities that were destroyed.

// revivalTime is how long they are still kept, because a region that is restored may bring the entity back.
const revivalTime = 30 * time.Second

// A burial is a destroyed entity that a player has an override for.
type burial struct {
	entity uint64
	tick   int64
}

func (ps *players) watchForDestruction() {
	ps.destroyed = map[uint64]bool{}
	for _, k := range ps.world.Kinds {
		release := k.Release
		k.Release = func(e *world.Entity) {
			if release(e); !e.Elsewhere {
				ps.destroyed[e.ID] = true
			}
		}
	}
}

// pruneOverrides does its work once a second.
func (ps *players) pruneOverrides() {
	if ps.tick-ps.prunedIn < ps.mirrors.ticksIn(time.Second) {
		return
	}
	overBy := ps.tick - ps.mirrors.ticksIn(revivalTime)
	for _, p := range ps.present {
		for id := range p.Sender().Overrides() {
			if ps.destroyed[id] {
				p.burials = append(p.burials, burial{id, ps.tick})
			}
		}
		p.burials = slices.DeleteFunc(p.burials, func(b burial) bool {
			if b.tick <= overBy && ps.world.Find(b.entity) == nil {
				p.Sender().ClearOverride(b.entity)
			}
			return b.tick <= overBy
		})
	}
	clear(ps.destroyed)
	ps.prunedIn = ps.tick
}
