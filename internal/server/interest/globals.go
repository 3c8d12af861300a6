package interest

import (
	"maps"

	"github.com/afterimage/afterimage/internal/server/world"
)

// globals sorts entities that are seen from anywhere by who might see them, so that an observer does not go over
// every other player's inventory, or every other dungeon's scoreboard.
type globals struct {
	byZone map[string][]*world.Entity // under "" if every observer must consider them
	count  int                        // of those that were sorted
}

func (g *globals) sort(w *world.World, all []*world.Entity) {
	for zone, list := range g.byZone {
		g.byZone[zone] = list[:0]
	}
	for _, e := range all {
		switch {
		case e.Parent() != nil: // it is seen only with its root
		case w.IsRegion() || !e.Access.Private && len(e.Access.Zones) == 0:
			// In a region, an entity can arrive long after the Show that lets an observer see it.
			g.byZone[""] = append(g.byZone[""], e)
		case !e.Access.Private:
			for _, zone := range e.Access.Zones {
				g.byZone[zone] = append(g.byZone[zone], e)
			}
		}
	}
	maps.DeleteFunc(g.byZone, func(zone string, list []*world.Entity) bool { return zone != "" && len(list) == 0 })
	g.count = len(all)
}

// considerGlobals leaves out those that the observer sees only as their owner, or by an override.
func (o *Observer) considerGlobals(w *world.World, from *globals, delta *ViewDelta) {
	if from.count == 0 {
		return
	}
	considerZone := func(zone string) {
		for _, e := range from.byZone[zone] {
			o.consider(w, e, delta)
		}
	}
	considerZone("")
	for _, zone := range o.zones {
		considerZone(zone)
	}
}
