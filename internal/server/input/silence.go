package input

import (
	"math"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/clock"
)

// Repeating the last input hides a short gap, but a player who has gone must not walk on. Lateness cannot tell the two
// apart: a client at four frames a second may be late with every input, and play on. So silence counts from the last
// arrival, and allows for how often this client sends.

const (
	defaultRepeat      = 250 * time.Millisecond
	leastDefaultRepeat = 2 // ticks
	// A client sends at least once a second, so a gap well over that was an outage, and says nothing of its rate.
	longestUsualGap = 1500 * time.Millisecond
)

// Arrivals says when a client's new inputs of one type have come. It is stored by the names of its fields.
type Arrivals struct {
	// Last is the tick that was about to run when one last came.
	Last int64
	// Gaps has the ticks between the latest arrivals.
	Gaps [4]int64
}

// Hear notes that a wanted input has come, with next as the tick about to run.
func (q *Queue) Hear(kind int, next int64) {
	a := &q.bufferOf(kind).heard
	if a.Last != 0 && next > a.Last {
		a.Gaps = [...]int64{next - a.Last, a.Gaps[0], a.Gaps[1], a.Gaps[2]}
	}
	a.Last = next
}

// Silent reports whether a type's last input has been repeated for long enough by a tick. A repeat of 0 is the default.
func (q *Queue) Silent(kind int, tick int64, cadence clock.Cadence, repeat time.Duration) bool {
	ticks := math.Ceil(cadence.Ticks(repeat))
	if repeat == 0 {
		ticks = max(math.Round(cadence.Ticks(defaultRepeat)), leastDefaultRepeat)
	}
	buf := q.bufferOf(kind)
	// The packet after the next is waited for too, so that one loss stops nobody.
	overdueFrom := buf.heard.Last + 2*(buf.heard.usualGap(cadence)-1)
	return float64(tick-max(buf.newestTick, overdueFrom)) > ticks
}

func (a *Arrivals) usualGap(cadence clock.Cadence) int64 {
	// The second longest, since one hitch says nothing of the client's rate.
	longest, usual := int64(1), int64(1)
	for _, gap := range a.Gaps {
		if float64(gap) <= cadence.Ticks(longestUsualGap) {
			longest, usual = max(longest, gap), max(usual, min(longest, gap))
		}
	}
	return usual
}
