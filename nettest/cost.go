package nettest

import (
	"time"

	"github.com/afterimage/afterimage/internal/unwrap"
)

// cost is the virtual time that a server has spent in its ticks. Real time never counts.
type cost struct {
	perUpdate time.Duration
	spent     time.Duration
}

// SetUpdateTime has each update of one entity for one player take the server a while. A server that overruns for that
// reason sheds work, as a real one does. SetTickTime stands for the game's own step, which shedding cannot shorten.
func (n *Network) SetUpdateTime(d time.Duration) { n.cost.perUpdate = max(d, 0) }

// stopwatch is what the server times its ticks with. It first pays for what has been sent since it was last read.
func (n *Network) stopwatch() time.Time {
	frame := unwrap.Server(n.server).Source().Frame
	for _, p := range n.players {
		if n.cost.perUpdate == 0 || p.peer == nil || p.paidFrame == frame {
			continue
		}
		if updates := unwrap.Peer(p.peer).Sender().Records(frame); updates > 0 {
			took := time.Duration(updates) * n.cost.perUpdate
			p.paidFrame, n.cost.spent, n.busyUntil = frame, n.cost.spent+took, n.busyUntil.Add(took)
		}
	}
	return epoch.Add(n.cost.spent)
}
