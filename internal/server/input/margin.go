package input

import (
	"time"

	"github.com/afterimage/afterimage/internal/protocol/clock"
)

// The margin rises quickly while inputs come late, and falls slowly. It settles where about one in two hundred does.
const (
	marginRise = 15 * time.Millisecond
	marginFall = 200 // ticks to undo one rise
	maxMargin  = 250 * time.Millisecond
	// A large margin is left over from a spell of bunched packets once none has been late for calmTime.
	largeMargin = 4 * marginRise
	calmTime    = 12 * time.Second
	calmFall    = 0.05 // ticks a tick
)

// AdjustMargin runs once a tick. A rise takes a round trip to have any effect, so it waits that long before the next.
func (q *Queue) AdjustMargin(cadence clock.Cadence, tick int64, late bool, roundTrip time.Duration) {
	rise := cadence.Ticks(marginRise)
	q.Margin = max(q.Margin-rise/marginFall, 0)
	if q.Margin > cadence.Ticks(largeMargin) && float64(tick-q.raisedAt) > cadence.Ticks(calmTime) {
		q.Margin -= calmFall
	}
	if late && float64(tick-q.raisedAt) > cadence.Ticks(roundTrip) {
		q.Margin, q.raisedAt = min(q.Margin+rise, cadence.Ticks(maxMargin)), tick
	}
}
