package ledger

import (
	"sync/atomic"
	"time"
)

// A clock tells the time since the world began. It runs on the monotonic clock, and is set forwards to any later time
// that another server reports. So all servers agree on it, and no step of a wall clock moves it.
type clock struct {
	zero atomic.Pointer[time.Time]
}

func (c *clock) now() time.Duration { return time.Since(*c.zero.Load()) }

// reach sets the clock forwards, unless it has passed a time already.
func (c *clock) reach(t time.Duration) {
	for {
		was, zero := c.zero.Load(), time.Now().Add(-t)
		if was != nil && !zero.Before(*was) || c.zero.CompareAndSwap(was, &zero) {
			return
		}
	}
}

// Now returns the time since the world began. It never goes back.
func (l *Ledger) Now() time.Duration { return l.clock.now() }
