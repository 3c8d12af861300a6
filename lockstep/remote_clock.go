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

// follow advances the clock towards a target, but eases it to a stop once that is past a limit. The relay may have
// stalled, and inputs that were given for ticks far ahead could not be taken back.
func (r *remoteClock) follow(now time.Time, target, limit float64) int64 {
	const easeTime = 250 * time.Millisecond
	target -= r.Overdue()
	lost, speed := clock.EaseOut(target-limit, r.Ticks(easeTime))
	return int64(r.Advance(now, target-lost, speed))
}
