package region

import (
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/server/world"
)

// An entity that is not here may be elsewhere, so a player's Show or Hide must outlast that. This file ends the
// overrides of entities that were destroyed.

// revivalTime is how long they are still kept, because a region that is restored may bring the entity back.
const revivalTime = 30 * time.Second

// A staleOverride is a player's override for an entity that was destroyed in a tick.
type staleOverride struct {
	entity uint64
	tick   int64
}

func (r *Region) watchForDestruction() {
	for _, k := range r.world.Kinds {
		release := k.Release
		k.Release = func(e *world.Entity) {
			release(e)
			if !e.Elsewhere {
				r.destroyed[e.ID] = true
			}
		}
	}
}

// pruneOverrides does its work once a second.
func (r *Region) pruneOverrides() {
	if r.tick()-r.prunedIn < r.ticksIn(time.Second) {
		return
	}
	overBy := r.tick() - r.ticksIn(revivalTime)
	for _, p := range r.present {
		for id := range p.Sender().Overrides() {
			if r.destroyed[id] {
				p.staleOverrides = append(p.staleOverrides, staleOverride{id, r.tick()})
			}
		}
		p.staleOverrides = slices.DeleteFunc(p.staleOverrides, func(o staleOverride) bool {
			if o.tick <= overBy && r.world.Find(o.entity) == nil {
				p.Sender().ClearOverride(o.entity)
			}
			return o.tick <= overBy
		})
	}
	clear(r.destroyed)
	r.prunedIn = r.tick()
}
