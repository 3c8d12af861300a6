package region

import "github.com/afterimage/afterimage/internal/server"

// A transfer is handed over as an entity is, so it is in one region whatever fails. What the game takes from its sender
// and gives to its recipient must be stored together with it. So from a step that sends or takes one until the next
// checkpoint, nothing at all is handed over.

// mayHandOver reports whether a handover would store no half of a transfer.
func (r *Region) mayHandOver() bool { return !r.server.TransfersUnstored() }

// nextRegion returns the other region that should have a transfer, if any.
func (r *Region) nextRegion(t *server.Transfer) (region int, elsewhere bool) {
	if t.Returned && t.Home-1 == r.config.Index {
		t.Home = 0
	}
	region, known := r.regionOf(t.Recipient())
	if !known && t.Returned && t.Home != 0 {
		return t.Home - 1, true // which knows where the sender went
	}
	return region, known && region != r.config.Index
}

func (r neighbours) IsElsewhere(t *server.Transfer) bool {
	_, elsewhere := r.nextRegion(t)
	return elsewhere
}

func (r *Region) routeTransfers() {
	r.server.RemoveTransfers(func(t *server.Transfer) bool {
		to, elsewhere := r.nextRegion(t)
		if !elsewhere || !r.mayHandOver() || !r.cluster.Reachable(to) {
			return false
		}
		t.Crossings++
		out := r.leaving[to]
		out.transfers = append(out.transfers, *t)
		r.leaving[to] = out
		return true
	})
}
