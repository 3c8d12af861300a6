package region

import (
	"fmt"
	"maps"
	"slices"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/cluster/partition"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/checkpoint"
	"github.com/afterimage/afterimage/internal/server/world"
)

// An outbound is what leaves for one region in this tick.
type outbound struct {
	players   []*player
	entities  []*world.Entity
	transfers []server.Transfer
}

// leave adds an entity to what leaves for a region.
func (r *Region) leave(e *world.Entity, to int) {
	out := r.leaving[to]
	out.entities = append(out.entities, e)
	r.leaving[to] = out
}

// considerLeaving is for an entity that goes by itself. What a player owns or controls goes with the player, and any
// other child with its parent.
func (r *Region) considerLeaving(e *world.Entity, at partition.Point, beyond float64) {
	to := r.config.Index
	switch parent := r.world.ParentOf(e); {
	case r.isOwned(e):
	case parent == nil && beyond > r.slack():
		to = r.config.Map.Find(at)
	case parent != nil && parent.Mirrored:
		to = r.infoOf(parent).keeper
	}
	switch {
	case to == r.config.Index:
	case r.mirrorsDueIn == 0 && r.mayHandOver() && r.cluster.Reachable(to) && r.takes(to, e):
		r.leave(e, to)
	default:
		r.stranded = append(r.stranded, e.ID)
	}
}

// isOwned includes what has no owner, and is delegated.
func (r *Region) isOwned(e *world.Entity) bool {
	return e.Access.Owner != 0 && r.server.Owner(e.ID) != nil || e.Access.Owner == 0 && r.server.Authority(e.ID) != nil
}

// goesWithParent is for a child of an entity that leaves.
func (r *Region) goesWithParent(child, parent *world.Entity) bool {
	return !child.Mirrored && !r.isOwned(child) && !world.IsSingle(child.ID) && r.world.ParentOf(child) == parent
}

// takes reports whether the build that holds a region can take an entity, and all that goes with it.
func (r *Region) takes(region int, e *world.Entity) bool {
	return r.cluster.Takes(region, e.Kind.Type.Name) && !slices.ContainsFunc(e.Children(), func(child *world.Entity) bool {
		return r.goesWithParent(child, e) && !r.takes(region, child)
	})
}

// handOver ends this region's authority over what is leaving. The other's begins only once the bundle is stored.
func (r *Region) handOver() error {
	defer clear(r.leaving)
	for _, to := range slices.Sorted(maps.Keys(r.leaving)) {
		out := r.leaving[to]
		for i := 0; i < len(out.entities); i++ {
			for _, child := range out.entities[i].Children() {
				if r.goesWithParent(child, out.entities[i]) {
					out.entities = append(out.entities, child)
				}
			}
		}
		var subjects []uint64
		for _, e := range out.entities {
			r.infoOf(e).epoch++
			subjects = append(subjects, e.ID)
		}
		for _, p := range out.players {
			p.handovers++
			subjects = append(subjects, p.id)
		}
		compress, err := r.pack(checkpoint.Manifest{Transfers: out.transfers}, out, r.routingFor(to, subjects), true)
		if err != nil {
			return fmt.Errorf("handing over: %w", err)
		}
		r.cluster.SendHandover(to, compress)
		for _, p := range out.players {
			r.depart(p)
			r.Crossings.Departed = append(r.Crossings.Departed, (*afterimage.Peer)(p.Peer))
		}
		for _, e := range out.entities {
			r.demote(e, to)
			r.Crossings.Exited = append(r.Crossings.Exited, afterimage.Entity(e.ID))
		}
	}
	return nil
}
