package input

import "cmp"

// A press grows old in two places. Once it has a tick, that shows how late it runs. Before then it may wait on a client
// that is frozen, or has too many open. It keeps the view time of its own frame meanwhile, so that wait is how much
// further its view time lags its tick than those of the client's other inputs do.
//
// A client that lies about either can only pass an old press off as a new one, which it could have made anyway.

// viewLagNoise is how many ticks the lag varies by itself, since frames and ticks do not line up.
const viewLagNoise = 2

// Age returns by how many ticks an entry is late at a tick.
func (e *Entry) Age(tick int64) int64 { return max(tick-e.Tick, 0) + e.Waited }

func (e *Entry) viewLag() float64 { return float64(e.Tick) - e.View }

// TrackViewLag follows the lag of a type's last input. Call it in each tick in which the client is not silent.
// The lag rises no faster than a view that stands still would make it, so the stale inputs after a freeze barely count.
func (q *Queue) TrackViewLag(kind int) {
	buf := q.buffers[kind]
	if buf.last.Tick == 0 {
		return
	}
	lag := buf.last.viewLag()
	buf.viewLag = min(lag, cmp.Or(buf.viewLag, lag)+1)
}

// Waited returns how many ticks a press spent on its client. likelyLag serves if the type has had no input before it.
func (q *Queue) Waited(kind int, press *Entry, likelyLag float64) int64 {
	waited := press.viewLag() - cmp.Or(q.bufferOf(kind).viewLag, likelyLag)
	if waited < viewLagNoise {
		return 0
	}
	return int64(waited)
}

// DropPresses counts the oldest presses as run for as long as they have expired. Call it before each Take.
func (q *Queue) DropPresses(expired func(kind int, press *Entry) bool) {
	for len(q.presses) > 0 && expired(q.presses[0].kind, &q.presses[0].Entry) {
		q.presses, q.Run = q.presses[1:], q.Run+1
	}
}
