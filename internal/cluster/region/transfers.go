package region

import "github.com/afterimage/afterimage/internal/server"

// A transfer is handed over as an entity is, so it is in one region whatever fails. What the game takes from its sender
// and gives to its recipient must be stored together with it. So from a step that sends or takes one until the next
// checkpoint, nothing at all is handed over.

// mayHandOver reports whether a handover would store no half of a transfer.
func (r *Region) mayHandOver() bool { return !r.server.TransfersUnstored() }

// nextRegion returns the other region that should have a transfer, if any. That this one has lost sight of the recipient
// proves nothing, so only the region that last had it may turn the transfer back.
func (r *Region) nextRegion(t *server.Transfer) (region int, elsewhere bool) {
	if t.Returned && t.Home-1 == r.config.Index {
		t.Home = 0
	}
	if region, known := r.regionOf(t.Recipient()); known {
		t.Toward = region + 1
	} else if t.Returned && t.Home != 0 {
		t.Toward = t.Home // which knows where the sender went
	}
	return t.Toward - 1, t.Toward != 0 && t.Toward-1 != r.config.Index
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
