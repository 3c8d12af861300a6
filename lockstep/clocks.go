package lockstep

import (
	"math"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/clock"
)

const (
	// A remoteClock takes a sample this often at most, since each costs a sort.
	sampleInterval = 60 * time.Millisecond
	// An update may run this many ticks more than have passed, to catch up.
	catchUpTicks = 16
	// A longer time between two updates counts as this long.
	longestPause = time.Second
)

// clocks are a client's two clocks. One follows the relay's own, so that every player gives a tick's input at the
// same moment, however near or far. The other follows the arrival of decided ticks, so that they play out evenly.
type clocks struct {
	relay, decisions remoteClock
	updated          time.Time
}

type remoteClock struct {
	*clock.Sync
	slew    clock.Slew
	sampled time.Time
}

func newClocks(cadence clock.Cadence) clocks {
	fresh := func() remoteClock {
		return remoteClock{Sync: clock.NewSync(cadence), slew: clock.Slew{Cadence: cadence}}
	}
	return clocks{relay: fresh(), decisions: fresh()}
}

func (r *remoteClock) observe(tick int64, arrived time.Time) {
	if !r.Ready() || arrived.Sub(r.sampled) >= sampleInterval {
		r.sampled = arrived
		r.Observe(tick, arrived)
	}
}

// present returns the tick on the relay's clock.
func (c *clocks) present(now time.Time, roundTrip time.Duration) int64 {
	return int64(c.relay.slew.Advance(now, c.relay.Present(now, roundTrip)))
}

// covered returns the tick that has very likely arrived by now, or no limit if that is not known yet.
func (c *clocks) covered(now time.Time) int64 {
	if !c.decisions.Ready() {
		return math.MaxInt64
	}
	return int64(c.decisions.slew.Advance(now, c.decisions.Covered(now, 0)))
}

// elapse starts an update, and returns the time since the last one.
func (c *clocks) elapse(now time.Time) time.Duration {
	elapsed := min(max(now.Sub(c.updated), 0), longestPause)
	c.updated = now
	return elapsed
}
