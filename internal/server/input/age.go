package input

// A press grows old in two places. Once it has a tick, that shows how late it runs. Before then it may wait on a client
// that is frozen, or has too many open, and the client says for how long. The view time cannot tell that: it also stands
// still while no frames arrive.
//
// A client that lies about either can only pass an old press off as a new one, which it could have made anyway.

// Age returns by how many ticks an entry is late at a tick.
func (e *Entry) Age(tick int64) int64 { return max(tick-e.Tick+e.Waited, 0) }

// DropPresses counts the oldest presses as run for as long as they have expired. Call it before each Take.
func (q *Queue) DropPresses(expired func(kind int, press *Entry) bool) {
	for len(q.presses) > 0 && expired(q.presses[0].kind, &q.presses[0].Entry) {
		q.presses, q.Run = q.presses[1:], q.Run+1
	}
}
