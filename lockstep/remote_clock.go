package lockstep

import (
	"time"

	"github.com/afterimage/afterimage/internal/protocol/clock"
)

// sampleInterval limits a remoteClock's samples, since each costs a pass over the latest.
const sampleInterval = 60 * time.Millisecond

// A remoteClock estimates a count of ticks from the packets that tell it, and follows the estimate smoothly.
type remoteClock struct {
	*clock.Sync
	clock.Slew
	sampled time.Time
}

func newRemoteClock(cadence clock.Cadence) remoteClock {
	return remoteClock{Sync: clock.NewSync(cadence), Slew: clock.Slew{Cadence: cadence}}
}

func (r *remoteClock) sample(tick int64, arrived time.Time) {
	if !r.Ready() || arrived.Sub(r.sampled) >= sampleInterval {
		r.sampled = arrived
		r.Observe(tick, arrived)
	}
}
