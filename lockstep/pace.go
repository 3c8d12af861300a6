package lockstep

import (
	"math"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/clock"
)

const (
	// A follower takes a sample this often at most, since each costs a sort.
	sampleInterval = 60 * time.Millisecond
	// An update may run this many ticks more than have passed, to catch up.
	catchUpTicks = 16
	// An update after a longer pause than this counts as one after this.
	longestPause = time.Second
)

// pace holds a client's two clocks. One follows the relay's own, so that every player gives a tick's input at the
// same moment, however near or far. The other follows the arrival of decided ticks, so that they play out evenly.
type pace struct {
	cadence          clock.Cadence
	relay, decisions follower
	updated          time.Time
}

type follower struct {
	*clock.Sync
	slew    clock.Slew
	sampled time.Time
}

func newPace(cadence clock.Cadence) pace {
	fresh := func() follower { return follower{Sync: clock.NewSync(cadence), slew: clock.Slew{Cadence: cadence}} }
	return pace{cadence: cadence, relay: fresh(), decisions: fresh()}
}

func (f *follower) observe(tick int64, arrived time.Time) {
	if !f.Ready() || arrived.Sub(f.sampled) >= sampleInterval {
		f.sampled = arrived
		f.Observe(tick, arrived)
	}
}

// present returns the tick on the relay's clock.
func (p *pace) present(now time.Time, roundTrip time.Duration) int64 {
	return int64(p.relay.slew.Advance(now, p.relay.Present(now, roundTrip)))
}

// covered returns the tick that has very likely been heard of by now, or no limit if that is not known yet.
func (p *pace) covered(now time.Time) int64 {
	if !p.decisions.Ready() {
		return math.MaxInt64
	}
	return int64(p.decisions.slew.Advance(now, p.decisions.Covered(now, 0)))
}

// elapse starts an update, and returns the time since the last one.
func (p *pace) elapse(now time.Time) time.Duration {
	elapsed := min(max(now.Sub(p.updated), 0), longestPause)
	p.updated = now
	return elapsed
}
