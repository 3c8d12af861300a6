package rooms

import "time"

// MaxCatchUp is how far behind its schedule a tick loop may run. Ticks that were due earlier are dropped.
const MaxCatchUp = 250 * time.Millisecond

// A TickRate is in ticks a second. Its methods treat whole seconds apart, so they neither drift nor overflow.
type TickRate int64

// Due returns how long after tick 0 a tick is due.
func (r TickRate) Due(tick int64) time.Duration {
	return time.Duration(tick/int64(r))*time.Second + time.Duration(tick%int64(r))*time.Second/time.Duration(r)
}

// TickAt returns the last tick that was due by a time after tick 0.
func (r TickRate) TickAt(elapsed time.Duration) int64 {
	return int64(elapsed/time.Second)*int64(r) + int64(elapsed%time.Second)*int64(r)/int64(time.Second)
}
